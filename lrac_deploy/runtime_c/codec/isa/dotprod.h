/* AArch64 with SDOT, which multiplies bytes: 4 inputs to 4 outputs. An operand keeps each 8 values as their high
 * bytes, then their low bytes less 128, and the bias makes up for that. Two SDOTs are exact, at twice NEON's rate. */
#include "neon_vector.h"

#define LRAC_KERNELS "dotprod"

#define LRAC_BLOCK LRAC_BY_QUADS
#define LRAC_BLOCK_PARTS 1
#define LRAC_SUM_CHANNELS 8
#define LRAC_UNROLLED_VECTORS 10
#define LRAC_TILE_ROWS 5
#define LRAC_TILE_GROUPS(rows) (6 / ((rows) + 1))
#define LRAC_UNROLLED_BLOCKS 10
#define LRAC_BIAS(bias, weight_sum) bias + 128 * weight_sum

typedef int8x16_t lrac_operand;
typedef struct {
    int8x16_t quad[2][2]; /* [inputs][outputs] */
} lrac_weights;
typedef struct {
    int32x4_t high[2], low[2];
} lrac_sum;

LRAC_INLINE void lrac_store_operand(int16_t *to, lrac_vector x)
{
    static const uint8_t order[16] = {1, 3, 5, 7, 9, 11, 13, 15, 0, 2, 4, 6, 8, 10, 12, 14};
    const int8x16_t bytes = vreinterpretq_s8_s16(veorq_s16(x, vdupq_n_s16(0x80)));
    vst1q_s16(to, vreinterpretq_s16_s8(vqtbl1q_s8(bytes, vld1q_u8(order))));
}

LRAC_INLINE lrac_sum lrac_start_sum(const int32_t *bias)
{
    lrac_sum sum = {.high = {vdupq_n_s32(0), vdupq_n_s32(0)}};
    /* A load can issue beside a multiply. Compilers would keep the bias in scarce registers, and copy it. */
    __asm__ volatile("ldp %q0, %q1, [%2]" : "=w"(sum.low[0]), "=w"(sum.low[1]) : "r"(bias));
    return sum;
}

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    block += part;
    return (lrac_weights){{{vld1q_s8(block), vld1q_s8(block + 16)}, {vld1q_s8(block + 32), vld1q_s8(block + 48)}}};
}

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part)
{
    return vreinterpretq_s8_s16(vld1q_s16(x + part));
}

/* With the intrinsic, GCC copies each sum from register to register. */
#if defined(__clang__)
#define LRAC_SDOT(sum, weights, x, lane) sum = vdotq_laneq_s32(sum, weights, x, lane)
#else
#define LRAC_SDOT(sum, weights, x, lane) \
    __asm__("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sum) : "w"(weights), "w"(x))
#endif

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    LRAC_UNROLL for (int i = 0; i < 2; i++) {
        LRAC_SDOT(sum.high[i], weights.quad[0][i], x, 0);
        LRAC_SDOT(sum.low[i], weights.quad[0][i], x, 2);
    }
    LRAC_UNROLL for (int i = 0; i < 2; i++) {
        LRAC_SDOT(sum.high[i], weights.quad[1][i], x, 1);
        LRAC_SDOT(sum.low[i], weights.quad[1][i], x, 3);
    }
    return sum;
}

LRAC_INLINE void lrac_store_sum(int32_t *to, lrac_sum sum)
{
    int32x4_t radix = vdupq_n_s32(256);
    __asm__("" : "+w"(radix)); /* Or one multiply-add becomes a shift and an add. */
    LRAC_UNROLL for (int i = 0; i < 2; i++)
        vst1q_s32(to + 4 * i, vmlaq_s32(sum.low[i], sum.high[i], radix));
}

/* What NEON without dot products has in common, in 32 and 64 bits: sums of 8 channels, and weights by column. */
#include "neon_vector.h"

#define LRAC_0(a, ...) a
#define LRAC_1(a, b, ...) b
#define LRAC_2(a, b, c, ...) c
#define LRAC_3(a, b, c, d, ...) d
#define LRAC_4(a, b, c, d, e, ...) e
#define LRAC_5(a, b, c, d, e, f, ...) f
#define LRAC_6(a, b, c, d, e, f, g, h) g
#define LRAC_7(a, b, c, d, e, f, g, h) h
#define LRAC_BLOCK(...) \
    LRAC_EACH_ROW(LRAC_0, __VA_ARGS__), LRAC_EACH_ROW(LRAC_1, __VA_ARGS__), LRAC_EACH_ROW(LRAC_2, __VA_ARGS__), \
    LRAC_EACH_ROW(LRAC_3, __VA_ARGS__), LRAC_EACH_ROW(LRAC_4, __VA_ARGS__), LRAC_EACH_ROW(LRAC_5, __VA_ARGS__), \
    LRAC_EACH_ROW(LRAC_6, __VA_ARGS__), LRAC_EACH_ROW(LRAC_7, __VA_ARGS__)

#define LRAC_SUM_CHANNELS 8
#define LRAC_PART_COLUMNS (8 / LRAC_BLOCK_PARTS)

typedef struct {
    int16x8_t column[LRAC_PART_COLUMNS];
} lrac_weights;

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    lrac_weights weights;
    LRAC_UNROLL for (int i = 0; i < LRAC_PART_COLUMNS; i += 2) {
        const int8x16_t columns = vld1q_s8(block + 8 * (LRAC_PART_COLUMNS * part + i));
        weights.column[i] = vmovl_s8(vget_low_s8(columns));
        weights.column[i + 1] = vmovl_s8(vget_high_s8(columns));
    }
    return weights;
}

typedef struct {
    int32x4_t val[2];
} lrac_sum;

LRAC_INLINE lrac_sum lrac_start_sum(const int32_t *bias)
{
    return (lrac_sum){{vld1q_s32(bias), vld1q_s32(bias + 4)}};
}

LRAC_INLINE void lrac_store_sum(int32_t *to, lrac_sum sum)
{
    vst1q_s32(to, sum.val[0]);
    vst1q_s32(to + 4, sum.val[1]);
}

/* Cortex-M with the DSP extension. SMLAD adds two 16-bit products to a sum. */
#include "scalar_vector.h"
#include "thumb.h"

#define LRAC_KERNELS "dsp"

/* SXTB16 widens a word's even bytes, or its odd ones, so each 4 weights are stored with the middle two swapped. */
#define LRAC_SWAPPED(a, b, c, d, e, f, g, h) a, c, b, d, e, g, f, h
#define LRAC_BLOCK(...) LRAC_EACH_ROW(LRAC_SWAPPED, __VA_ARGS__)
#define LRAC_BLOCK_PARTS 2
#define LRAC_SUM_CHANNELS 1
#define LRAC_UNROLLED_BLOCKS 10
#define LRAC_TILE_ROWS 6
#define LRAC_TILE_GROUPS(rows) ((rows) <= 2 ? 2 : 1)

typedef int32_t lrac_sum;
typedef struct {
    int32_t low, high;
} lrac_weights, lrac_operand;
typedef uint32_t __attribute__((may_alias, aligned(1))) lrac_bytes;
typedef uint64_t __attribute__((may_alias, aligned(4))) lrac_pairs;

LRAC_INLINE lrac_sum lrac_start_sum(const int32_t *bias) { return *bias; }
LRAC_INLINE void lrac_store_sum(int32_t *to, lrac_sum sum) { *to = sum; }

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    lrac_weights weights;
    __asm__ volatile("sxtb16 %0, %2\n sxtb16 %1, %2, ror #8"
                     : "=&r"(weights.low), "=r"(weights.high) : "r"(((const lrac_bytes *)block)[part]) : "memory");
    return weights;
}

/* One LDRD. Clang makes it from C, and GCC only finds its offset for an assembly operand. */
LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part)
{
    const lrac_pairs *both = (const lrac_pairs *)x + part;
#ifdef __clang__
    return (lrac_operand){(int32_t)*both, (int32_t)(*both >> 32)};
#else
    lrac_operand operand;
    __asm__ volatile("ldrd %0, %1, %2" : "=r"(operand.low), "=r"(operand.high) : "o"(*both));
    return operand;
#endif
}

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    __asm__ volatile("smlad %0, %1, %2, %0\n smlad %0, %3, %4, %0"
                     : "+r"(sum) : "r"(weights.low), "r"(x.low), "r"(weights.high), "r"(x.high) : "memory");
    return sum;
}

#define LRAC_REPEATS 5
#define lrac_none_negative(x) ((x) >= 0)

LRAC_INLINE lrac_vector lrac_saturate(int32_t x)
{
    __asm__("ssat %0, #16, %1" : "=r"(x) : "r"(x));
    return x;
}

LRAC_INLINE lrac_vector lrac_add_saturating(lrac_vector a, lrac_vector b) { return lrac_saturate(a + b); }

LRAC_INLINE lrac_vector lrac_multiply_q15(lrac_vector a, lrac_vector b)
{
    __asm__("smlabb %0, %1, %2, %3" : "=r"(a) : "r"(a), "r"(b), "r"(16384));
    return a >> 15;
}

LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    int32_t high;
    __asm__("smmul %0, %1, %2" : "=r"(high) : "r"(*sums), "r"(*multipliers));
    return lrac_saturate(high);
}

LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias,
                            int32_t *restrict sums)
{
    LRAC_UNROLL for (int first = 0; first < 16; first += 8) {
        const lrac_pair *weights = (const lrac_pair *)panel + first;
        int32_t rows[8];
        LRAC_UNROLL for (int row = 0; row < 8; row++)
            rows[row] = bias[first + row];
        LRAC_UNROLL for (int pair = 0; pair < pairs; pair++, weights += 16) {
            const int32_t inputs = ((const lrac_pair *)x)[pair];
            LRAC_UNROLL for (int row = 0; row < 8; row++)
                __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(rows[row]) : "r"(weights[row]), "r"(inputs) : "memory");
        }
        LRAC_UNROLL for (int row = 0; row < 8; row++)
            sums[first + row] = rows[row];
    }
}

LRAC_INLINE void lrac_keep_greatest(int32_t *restrict greatest, const int32_t *scores)
{
    LRAC_UNROLL for (int i = 0; i < 16; i++)
        if (scores[i] > greatest[i])
            greatest[i] = scores[i];
}

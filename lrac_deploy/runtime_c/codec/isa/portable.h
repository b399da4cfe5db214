/* Plain C99, and the meaning of what every instruction set supplies. It assumes only that >> of a negative number
 * keeps its sign. */
#define LRAC_KERNELS "portable"

/* Convolution. A sum accumulates LRAC_SUM_CHANNELS outputs (1 or 8) of one step. A block of weights is multiplied
 * in LRAC_BLOCK_PARTS parts. A tile has up to LRAC_TILE_ROWS steps and LRAC_TILE_GROUPS sums for each; with one
 * channel to a sum, that number must divide 8. */
#define LRAC_BLOCK(...) LRAC_EACH_ROW(LRAC_ALL, __VA_ARGS__)
#define LRAC_BLOCK_PARTS 1
#define LRAC_SUM_CHANNELS 1
#define LRAC_TILE_ROWS 2
#define LRAC_TILE_GROUPS(rows) 2

typedef int32_t lrac_sum;
typedef const int8_t *lrac_weights;
typedef const int16_t *lrac_operand;

LRAC_INLINE lrac_sum lrac_start_sum(const int32_t *bias) { return *bias; }
LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part) { return block + part; }
LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part) { return x + part; }
LRAC_INLINE void lrac_store_sum(int32_t *to, lrac_sum sum) { *to = sum; }

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    for (int i = 0; i < 8; i++)
        sum += (int32_t)weights[i] * x[i];
    return sum;
}

/* Vectors of LRAC_LANES int16 values. Only lrac_add_saturating is ever given values that could overflow. */
#include "scalar_vector.h"

LRAC_INLINE lrac_vector lrac_multiply_q15(lrac_vector a, lrac_vector b) { return (a * b + 16384) >> 15; }

LRAC_INLINE lrac_vector lrac_add_saturating(lrac_vector a, lrac_vector b)
{
    return lrac_clamp(a + b, INT16_MIN, INT16_MAX);
}

/* The high half of each product, saturated. Multipliers are even and not negative. */
LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    return lrac_clamp((int32_t)((int64_t)*sums * *multipliers >> 32), INT16_MIN, INT16_MAX);
}

/* The quantizer. 16 rows of an int16 matrix, stored as [pairs][16][2], times `x`, plus the bias. */
LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias,
                            int32_t *restrict sums)
{
    for (int row = 0; row < 16; row++)
        sums[row] = bias[row];
    for (int pair = 0; pair < pairs; pair++, panel += 32, x += 2)
        for (int row = 0; row < 16; row++)
            sums[row] += (int32_t)panel[2 * row] * x[0] + (int32_t)panel[2 * row + 1] * x[1];
}

/* Raises each of 16 values to its score. */
LRAC_INLINE void lrac_keep_greatest(int32_t *restrict greatest, const int32_t *scores)
{
    for (int i = 0; i < 16; i++)
        greatest[i] = scores[i] > greatest[i] ? scores[i] : greatest[i];
}

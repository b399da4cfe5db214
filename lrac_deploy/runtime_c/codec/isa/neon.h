/* Any AArch64 core. One multiply takes one lane of the input to 4 outputs. */
#include "neon_sum.h"

#define LRAC_KERNELS "neon"

#define LRAC_BLOCK LRAC_BY_COLUMNS
#define LRAC_BLOCK_PARTS 1
#define LRAC_SUM_CHANNELS 8
#define LRAC_UNROLLED_BLOCKS 2
#define LRAC_TILE_ROWS 8
#define LRAC_TILE_GROUPS(rows) ((rows) == 1 ? 2 : 1)

typedef int16x8_t lrac_operand;
typedef struct {
    int16x8_t column[8];
} lrac_weights;

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    lrac_weights weights;
    LRAC_UNROLL for (int i = 0; i < 8; i += 2) {
        const int8x16_t columns = vld1q_s8(block + 8 * i + part);
        weights.column[i] = vmovl_s8(vget_low_s8(columns));
        weights.column[i + 1] = vmovl_high_s8(columns);
    }
    return weights;
}

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part) { return vld1q_s16(x + part); }

#define LRAC_COLUMN(i) \
    sum.val[0] = vmlal_laneq_s16(sum.val[0], vget_low_s16(weights.column[i]), x, i), \
    sum.val[1] = vmlal_high_laneq_s16(sum.val[1], weights.column[i], x, i)

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    LRAC_COLUMN(0), LRAC_COLUMN(1), LRAC_COLUMN(2), LRAC_COLUMN(3);
    LRAC_COLUMN(4), LRAC_COLUMN(5), LRAC_COLUMN(6), LRAC_COLUMN(7);
    return sum;
}

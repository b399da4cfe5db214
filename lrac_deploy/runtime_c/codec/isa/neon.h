/* Any AArch64 core. One multiply takes one lane of the input to 4 outputs. */
#define LRAC_BLOCK_PARTS 1
#include "neon_sum.h"

#define LRAC_KERNELS "neon"

#define LRAC_UNROLLED_BLOCKS 2
#define LRAC_UNROLLED_VECTORS 5
#define LRAC_TILE_ROWS 8
#define LRAC_TILE_GROUPS(rows) ((rows) == 1 ? 2 : 1)

typedef int16x8_t lrac_operand;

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

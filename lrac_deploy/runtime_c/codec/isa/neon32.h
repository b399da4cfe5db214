/* 32-bit Arm with NEON. As neon.h, but with half the registers, so a block is multiplied 4 inputs at a time. */
#include "neon_sum.h"

#define LRAC_KERNELS "neon32"

#define LRAC_BLOCK LRAC_BY_COLUMNS
#define LRAC_BLOCK_PARTS 2
#define LRAC_SUM_CHANNELS 8
#define LRAC_UNROLLED_BLOCKS 2
#define LRAC_TILE_ROWS 5
#define LRAC_TILE_GROUPS(rows) ((rows) == 1 ? 2 : 1)

typedef int16x4_t lrac_operand;
typedef struct {
    int16x8_t column[4];
} lrac_weights;

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    lrac_weights weights;
    LRAC_UNROLL for (int i = 0; i < 4; i += 2) {
        const int8x16_t columns = vld1q_s8(block + 32 * part + 8 * i);
        weights.column[i] = vmovl_s8(vget_low_s8(columns));
        weights.column[i + 1] = vmovl_s8(vget_high_s8(columns));
    }
    return weights;
}

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part) { return vld1_s16(x + 4 * part); }

#define LRAC_COLUMN(i) \
    sum.val[0] = vmlal_lane_s16(sum.val[0], vget_low_s16(weights.column[i]), x, i), \
    sum.val[1] = vmlal_lane_s16(sum.val[1], vget_high_s16(weights.column[i]), x, i)

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    LRAC_COLUMN(0), LRAC_COLUMN(1), LRAC_COLUMN(2), LRAC_COLUMN(3);
    return sum;
}

/* 32-bit Arm with NEON. As neon.h, but with half the registers, so a block is multiplied 4 inputs at a time. */
#define LRAC_BLOCK_PARTS 2
#include "neon_sum.h"

#define LRAC_KERNELS "neon32"

#define LRAC_UNROLLED_BLOCKS 4
#define LRAC_UNROLLED_VECTORS 2
#define LRAC_TILE_ROWS 5
#define LRAC_TILE_GROUPS(rows) 1

typedef int16x4_t lrac_operand;

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part) { return vld1_s16(x + 4 * part); }

/* In assembly, or compilers widen the next weights early and spill them. */
#define LRAC_COLUMN(lane, n) "vmlal.s16 %q0, %e" #n ", %P2[" #lane "]\n vmlal.s16 %q1, %f" #n ", %P2[" #lane "]\n"

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    __asm__ volatile(LRAC_COLUMN(0, 3) LRAC_COLUMN(1, 4) LRAC_COLUMN(2, 5) LRAC_COLUMN(3, 6)
                     : "+w"(sum.val[0]), "+w"(sum.val[1])
                     : "x"(x), "w"(weights.column[0]), "w"(weights.column[1]), "w"(weights.column[2]),
                       "w"(weights.column[3])
                     : "memory");
    return sum;
}

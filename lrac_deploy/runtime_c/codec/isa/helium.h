/* Armv8.1-M with Helium (MVE). One instruction adds 8 products to a scalar. */
#include <arm_mve.h>

#include "arm_vector.h"
#include "thumb.h"

#define LRAC_KERNELS "helium"

/* Only the 8 even registers ("Te") can hold such a sum, so a tile is 2 steps by 4 channels. A load and a multiply
 * each take two cycles, but overlap if they alternate. */
#define LRAC_BLOCK(...) LRAC_EACH_ROW(LRAC_ALL, __VA_ARGS__)
#define LRAC_OWN_TILE
#define LRAC_SUM_CHANNELS 1
#define LRAC_UNROLLED_BLOCKS 20
#define LRAC_TILE_ROWS 2
#define LRAC_TILE_GROUPS(rows) 4

typedef int32_t lrac_tile[2][4];

#define LRAC_SUMS(mode, row) mode(tile[row][0]), mode(tile[row][1]), mode(tile[row][2]), mode(tile[row][3])

LRAC_INLINE void lrac_start_tile(lrac_tile tile, int rows, int groups, const int32_t *bias)
{
    (void)groups;
    LRAC_UNROLL for (int row = 0; row < rows; row++)
        __asm__ volatile("ldrd %0, %1, [%4]\n ldrd %2, %3, [%4, #8]" : LRAC_SUMS("=&r", row) : "r"(bias));
}

LRAC_INLINE const int8_t *lrac_multiply_block(lrac_tile tile, int rows, int groups, const int8_t *block, int group_size,
                                              const int16_t *x, int first, int row_size)
{
    (void)groups, (void)group_size;
    if (rows == 2) {
        /* Named, since GCC cannot always find 8 even registers by itself. */
        register int32_t a0 __asm__("r0") = tile[0][0], a1 __asm__("r2") = tile[0][1];
        register int32_t a2 __asm__("r4") = tile[0][2], a3 __asm__("r6") = tile[0][3];
        register int32_t b0 __asm__("r8") = tile[1][0], b1 __asm__("r10") = tile[1][1];
        register int32_t b2 __asm__("r12") = tile[1][2], b3 __asm__("lr") = tile[1][3];
        __asm__ volatile("vldrh.u16 q0, [%9, %10]\n"
                         "vldrb.s16 q2, [%8], #8\n   vmladava.s16 %0, q0, q2\n"
                         "vldrh.u16 q1, [%11, %12]\n vmladava.s16 %4, q1, q2\n"
                         "vldrb.s16 q3, [%8], #8\n   vmladava.s16 %1, q0, q3\n"
                         "vldrb.s16 q2, [%8], #8\n   vmladava.s16 %5, q1, q3\n vmladava.s16 %2, q0, q2\n"
                         "vldrb.s16 q3, [%8], #40\n  vmladava.s16 %6, q1, q2\n vmladava.s16 %3, q0, q3\n"
                         "vmladava.s16 %7, q1, q3"
                         : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(b0), "+r"(b1), "+r"(b2), "+r"(b3), "+l"(block)
                         : LRAC_ADDRESS(x, 2 * first, 256), LRAC_ADDRESS(x, 2 * (first + row_size), 256)
                         : "q0", "q1", "q2", "q3", "memory");
        tile[0][0] = a0, tile[0][1] = a1, tile[0][2] = a2, tile[0][3] = a3;
        tile[1][0] = b0, tile[1][1] = b1, tile[1][2] = b2, tile[1][3] = b3;
    } else {
        __asm__ volatile("vldrh.u16 q0, [%5, %6]\n"
                         "vldrb.s16 q1, [%4], #8\n  vmladava.s16 %0, q0, q1\n"
                         "vldrb.s16 q2, [%4], #8\n  vmladava.s16 %1, q0, q2\n"
                         "vldrb.s16 q1, [%4], #8\n  vmladava.s16 %2, q0, q1\n"
                         "vldrb.s16 q2, [%4], #40\n vmladava.s16 %3, q0, q2"
                         : LRAC_SUMS("+Te", 0), "+l"(block)
                         : LRAC_ADDRESS(x, 2 * first, 256)
                         : "q0", "q1", "q2", "memory");
    }
    return block;
}

LRAC_INLINE void lrac_store_tile(lrac_tile tile, int rows, int groups, int32_t *sums, int row_size)
{
    (void)groups;
    LRAC_UNROLL for (int row = 0; row < rows; row++)
        __asm__ volatile("strd %0, %1, [%4, %5]\n strd %2, %3, [%4, %5 + 8]"
                         :: LRAC_SUMS("r", row), LRAC_ADDRESS(sums, 4 * row * row_size, 1024) : "memory");
}

/* Narrowing interleaves its two halves, so the loads part the even channels from the odd. */
LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    const int32x4x2_t x = vld2q_s32(sums), scale = vld2q_s32(multipliers);
    const int32x4_t even = vmulhq_s32(x.val[0], scale.val[0]), odd = vmulhq_s32(x.val[1], scale.val[1]);
    return vqmovntq_s32(vqmovnbq_s32(vreinterpretq_s16_s32(even), even), odd);
}

LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias, int32_t *sums)
{
    int32x4_t rows[4];
    LRAC_UNROLL for (int i = 0; i < 4; i++)
        rows[i] = vldrwq_s32(bias + 4 * i);
    LRAC_UNROLL for (int pair = 0; pair < pairs; pair++, x += 2) {
        const int16x8_t inputs = vreinterpretq_s16_s32(vdupq_n_s32(*(const volatile lrac_pair *)x));
        LRAC_UNROLL for (int i = 0; i < 4; i++)
            __asm__ volatile("vldrh.u16 q0, [%1], #16\n"
                             "vmullb.s16 q1, q0, %q2\n vadd.i32 %q0, %q0, q1\n"
                             "vmullt.s16 q1, q0, %q2\n vadd.i32 %q0, %q0, q1"
                             : "+w"(rows[i]), "+r"(panel) : "w"(inputs) : "q0", "q1", "memory");
    }
    LRAC_UNROLL for (int i = 0; i < 4; i++)
        vstrwq_s32(sums + 4 * i, rows[i]);
}

LRAC_INLINE void lrac_keep_greatest(int32_t *greatest, const int32_t *scores)
{
    LRAC_UNROLL for (int i = 0; i < 16; i += 4)
        vstrwq_s32(greatest + i, vmaxq_s32(vldrwq_s32(greatest + i), vldrwq_s32(scores + i)));
}

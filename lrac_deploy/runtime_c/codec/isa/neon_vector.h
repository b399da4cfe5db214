/* All of NEON but the convolution, which depends on the core. */
#include <arm_neon.h>

#include "arm_vector.h"

LRAC_INLINE int16x4_t lrac_high_products(const int32_t *sums, const int32_t *multipliers)
{
    return vqmovn_s32(vqdmulhq_s32(vld1q_s32(sums), vshrq_n_s32(vld1q_s32(multipliers), 1)));
}

LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    return vcombine_s16(lrac_high_products(sums, multipliers), lrac_high_products(sums + 4, multipliers + 4));
}

LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias, int32_t *sums)
{
    int32x4_t rows[4];
    LRAC_UNROLL for (int i = 0; i < 4; i++)
        rows[i] = vld1q_s32(bias + 4 * i);
    LRAC_UNROLL for (int pair = 0; pair < pairs; pair++, x += 2) {
        LRAC_UNROLL for (int i = 0; i < 4; i += 2, panel += 16) {
            LRAC_OPAQUE(panel);
            const int16x8x2_t columns = vld2q_s16(panel);
            LRAC_UNROLL for (int j = 0; j < 2; j++) {
                rows[i] = vmlal_n_s16(rows[i], vget_low_s16(columns.val[j]), x[j]);
                rows[i + 1] = vmlal_n_s16(rows[i + 1], vget_high_s16(columns.val[j]), x[j]);
            }
        }
    }
    LRAC_UNROLL for (int i = 0; i < 4; i++)
        vst1q_s32(sums + 4 * i, rows[i]);
}

LRAC_INLINE void lrac_keep_greatest(int32_t *greatest, const int32_t *scores)
{
    LRAC_UNROLL for (int i = 0; i < 16; i += 4)
        vst1q_s32(greatest + i, vmaxq_s32(vld1q_s32(greatest + i), vld1q_s32(scores + i)));
}

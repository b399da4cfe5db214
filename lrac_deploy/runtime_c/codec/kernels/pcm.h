/* The two ends of the codec. A layer with one channel would waste the kernels, so the first and the last see PCM
 * as steps of 8 channels, of which LRAC_PHASES hold consecutive samples. */
#ifndef LRAC_PCM_H
#define LRAC_PCM_H

#include "../lrac.h"
#include "finish.h"

#define LRAC_PHASES LRAC_MIN(LRAC_FRAME_SAMPLES & -LRAC_FRAME_SAMPLES, 8)
#define LRAC_CURVE_SEGMENTS 512
#define LRAC_CURVE_FRACTION_BITS 10

typedef struct {
    int32_t multiplier;
    int shift;
    const int32_t *curve; /* PCM at the ends of the segments. */
    lrac_port pcm;
} lrac_output;

/* As sums that requantize exactly, by a quarter. */
LRAC_INLINE void lrac_take_pcm(const int16_t *restrict pcm, int32_t *restrict sums)
{
    for (int i = 0; i < LRAC_FRAME_SAMPLES / LRAC_PHASES * 8; i++)
        sums[i] = i % 8 < LRAC_PHASES ? 4 * pcm[LRAC_PHASES == 8 ? i : i / 8 * LRAC_PHASES + i % 8] : 0;
}

/* The final activation, by interpolation, straight from the sums: quiet speech needs all 16 bits. */
LRAC_INLINE void lrac_give_pcm(const lrac_output *output, const int32_t *restrict sums, int16_t *restrict arena,
                               int frame)
{
    const int32_t one = 1 << LRAC_CURVE_FRACTION_BITS, middle = LRAC_CURVE_SEGMENTS / 2 * one;
    for (int i = 0; i < LRAC_FRAME_SAMPLES; i++) {
        const int32_t sum = sums[LRAC_PHASES == 8 ? i : i / LRAC_PHASES * 8 + i % LRAC_PHASES];
        const int64_t scaled = (int64_t)sum * output->multiplier >> output->shift;
        const int32_t position = middle + (int32_t)(scaled < -middle ? -middle : LRAC_MIN(scaled, middle - 1));
        const int32_t *ends = output->curve + (position >> LRAC_CURVE_FRACTION_BITS);
        const int32_t rise = ((ends[1] - ends[0]) * (position & (one - 1)) + one / 2) >> LRAC_CURVE_FRACTION_BITS;
        arena[output->pcm.offset + i] = (int16_t)lrac_clamp(ends[0] + rise, INT16_MIN, INT16_MAX);
    }
    lrac_mask(&output->pcm, LRAC_FRAME_SAMPLES, 0, arena, frame);
}

#endif

/* A polyphase filter: in effect `up` - 1 zeros after each sample, a low-pass, then every `down`th sample. */
#include "lrac.h"

#include "model/lowpass.h"

#define MAX_FACTOR 3

/* Lays out each phase's weights in a row, oldest sample first. */
static void choose_weights(lrac_resampler *resampler)
{
    const int32_t up = resampler->up, factor = up > resampler->down ? up : resampler->down;
    const int32_t taps = resampler->taps = 2 * LRAC_RESAMPLER_DELAY * factor / up;
    for (int32_t phase = 0; phase < up; phase++)
        for (int32_t age = 0; age < taps; age++) {
            const int32_t place = (age * up + phase - LRAC_RESAMPLER_DELAY * factor) * (LOWPASS_STEPS / factor);
            const int32_t weight = lowpass[place < 0 ? -place : place] * up / factor;
            resampler->weights[phase * taps + taps - 1 - age] = (int16_t)((weight + 128) >> 8);
        }
}

int lrac_resampler_reset(lrac_resampler *resampler, int32_t from_hz, int32_t to_hz)
{
    for (int i = 0; i < 12 * LRAC_RESAMPLER_DELAY; i++)
        resampler->past[i] = 0;
    resampler->phase = resampler->oldest = resampler->taps = 0;
    for (resampler->up = 1; resampler->up <= MAX_FACTOR; resampler->up++)
        for (resampler->down = 1; resampler->down <= MAX_FACTOR; resampler->down++)
            if (from_hz > 0 && (int64_t)from_hz * resampler->up == (int64_t)to_hz * resampler->down) {
                choose_weights(resampler);
                return LRAC_OK;
            }
    return LRAC_BAD_RATES;
}

static int16_t filter(const int16_t *weights, const int16_t *samples, int32_t taps)
{
    int32_t sum = 1 << 13;
    for (int32_t i = 0; i < (taps & -16); i++) /* The mask tells the compiler that vectors leave no remainder. */
        sum += (int32_t)weights[i] * samples[i];
    sum >>= 14;
    return (int16_t)(sum < INT16_MIN ? INT16_MIN : sum > INT16_MAX ? INT16_MAX : sum);
}

int32_t lrac_resample(lrac_resampler *resampler, const int16_t *input, int32_t count, int16_t *output)
{
    const int32_t up = resampler->up, down = resampler->down, taps = resampler->taps;
    int32_t written = 0, phase = resampler->phase, oldest = resampler->oldest;
    for (int32_t i = 0; taps && i < count; i++, phase -= up) {
        /* The ring is stored twice, so that its last `taps` samples always lie in a row. */
        resampler->past[oldest] = resampler->past[oldest + taps] = input[i];
        oldest = oldest + 1 < taps ? oldest + 1 : 0;
        for (; phase < up; phase += down)
            output[written++] =
                up == down ? input[i] : filter(resampler->weights + phase * taps, resampler->past + oldest, taps);
    }
    resampler->phase = phase;
    resampler->oldest = oldest;
    return written;
}

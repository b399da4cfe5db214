/* What the decoder does about lost frames. The network goes on with the last codes, and its output is blended with
 * the last pitch period, the more so the more voiced the sound was. In a long gap the network is given silence, so
 * that nothing stale sounds afterwards, and the output fades.
 *
 * Bit n of `losses` is set if the frame n calls ago was lost. A loss is heard LAG_FRAMES later. */
#ifndef LRAC_CONCEALMENT_H
#define LRAC_CONCEALMENT_H

#include "kernels/history.h"
#include "lrac.h"
#include "model/concealment.h"

#define UNITY 32768
#define PAST_SAMPLES (LONGEST_PERIOD + WINDOW)

static void start_concealment(lrac_decoder *decoder)
{
    lrac_clear(decoder->past, LRAC_COUNT(decoder->past), 0);
    for (int stage = 0; stage < LRAC_MAX_STAGES; stage++)
        decoder->held_codes[stage] = 0;
    decoder->losses = 0;
    decoder->held_stages = decoder->voicing = decoder->blend = 0;
    decoder->period = LONGEST_PERIOD;
    decoder->gain = UNITY;
}

static int is_long_gap(uint32_t losses)
{
    return !(~losses & ((2u << HELD_FRAMES) - 1));
}

/* Sets the codes that the network decodes next. */
static void hold(lrac_decoder *decoder, const uint16_t *codes, int stages)
{
    decoder->losses = decoder->losses << 1 | !codes;
    if (!codes && !decoder->held_stages) { /* Nothing has been received yet. */
        decoder->losses = UINT32_MAX;
        decoder->gain = 0;
    }
    if (is_long_gap(decoder->losses)) {
        codes = silence;
        stages = LRAC_MAX_STAGES;
    }
    if (codes) {
        for (int stage = 0; stage < stages; stage++)
            decoder->held_codes[stage] = codes[stage];
        decoder->held_stages = stages;
    }
}

static int32_t magnitude(int32_t x)
{
    return x < 0 ? -x : x;
}

/* The shortest of the periods at which the last WINDOW samples differ least from earlier ones. */
static void find_pitch(lrac_decoder *decoder)
{
    const int16_t *window = decoder->past + LONGEST_PERIOD;
    int32_t least = INT32_MAX, total = 0;
    for (int period = SHORTEST_PERIOD; period <= LONGEST_PERIOD; period++) {
        int32_t difference = 0;
        for (int i = 0; i < WINDOW; i += WINDOW_STRIDE)
            difference += magnitude((int32_t)window[i] - window[i - period]);
        if (difference < least) {
            least = difference;
            decoder->period = period;
        }
    }
    for (int i = 0; i < WINDOW; i += WINDOW_STRIDE)
        total += magnitude(window[i]) + magnitude(window[i - decoder->period]);
    decoder->voicing = LRAC_MIN((total - least) / (total / 256 + 1) * 128 + VOICING_BONUS, MAX_VOICING);
}

/* Turns the network's output into the decoder's. Away from a loss, it is a copy. */
static void conceal(lrac_decoder *decoder, const int16_t *decoded, int16_t *pcm)
{
    const uint32_t heard = decoder->losses >> LAG_FRAMES;
    const int32_t blend_step = heard & 1 ? BLEND_IN : -BLEND_OUT;
    const int32_t gain_step = is_long_gap(heard) ? -FADE_OUT : heard & 1 ? 0 : FADE_IN;
    int16_t *frame = decoder->past + PAST_SAMPLES;

    if ((heard & 3) == 1)
        find_pitch(decoder);
    lrac_copy(frame, decoded, LRAC_FRAME_SAMPLES);
    for (int i = 0; i < LRAC_FRAME_SAMPLES && (heard & 1 || decoder->blend || decoder->gain < UNITY); i++) {
        const int32_t blend = decoder->blend = lrac_clamp(decoder->blend + blend_step, 0, decoder->voicing);
        const int32_t gain = decoder->gain = lrac_clamp(decoder->gain + gain_step, 0, UNITY);
        const int32_t blended = (frame[i - decoder->period] * blend + frame[i] * (UNITY - blend) + UNITY / 2) >> 15;
        frame[i] = (int16_t)((blended * gain + UNITY / 2) >> 15);
    }
    lrac_copy(pcm, frame, LRAC_FRAME_SAMPLES);
    lrac_copy(decoder->past, decoder->past + LRAC_FRAME_SAMPLES, PAST_SAMPLES);
}

#endif

#include "lrac.h"

#include "model/decoder.h"

#define UNITY_GAIN 32768
#define HELD_FRAMES 3 /* Lost in a row before the fade begins. */
#define FADE_OUT_FRAMES 5

void lrac_decoder_reset(lrac_decoder *decoder)
{
    lrac_clear_histories(histories, LRAC_COUNT(histories), decoder->arena, LRAC_COUNT(decoder->arena));
    decoder->frame = 0;
    decoder->gain = UNITY_GAIN;
    decoder->lost_frames = 0;
    decoder->held_stages = 0;
    for (int stage = 0; stage < LRAC_MAX_STAGES; stage++)
        decoder->held_codes[stage] = 0;
}

static int check(const uint16_t *codes, int stages)
{
    if (!lrac_usable(stages))
        return LRAC_BAD_STAGES;
    for (int stage = 0; stage < stages; stage++)
        if (codes[stage] >= LRAC_CODEBOOK_SIZE)
            return LRAC_BAD_CODE;
    return LRAC_OK;
}

/* A long gap fades out, and the next good frame fades back in. */
static void fade(lrac_decoder *decoder, const int16_t *decoded, int16_t *pcm)
{
    int32_t gain = decoder->gain, step = 0;
    if (decoder->lost_frames > HELD_FRAMES)
        step = -(UNITY_GAIN / (FADE_OUT_FRAMES * LRAC_FRAME_SAMPLES) + 1);
    else if (!decoder->lost_frames)
        step = UNITY_GAIN / LRAC_FRAME_SAMPLES + 1;
    if (gain == UNITY_GAIN && step >= 0) {
        lrac_copy(pcm, decoded, LRAC_FRAME_SAMPLES);
        return;
    }
    for (int i = 0; i < LRAC_FRAME_SAMPLES; i++) {
        gain = lrac_clamp(gain + step, 0, UNITY_GAIN);
        pcm[i] = (int16_t)((decoded[i] * gain + UNITY_GAIN / 2) >> 15);
    }
    decoder->gain = gain;
}

LRAC_CODE_SECTION int lrac_decode(lrac_decoder *decoder, const uint16_t *codes, int stages, int16_t *pcm)
{
    const int status = codes ? check(codes, stages) : LRAC_OK;
    if (codes && status == LRAC_OK) {
        for (int stage = 0; stage < stages; stage++)
            decoder->held_codes[stage] = codes[stage];
        decoder->held_stages = stages;
        decoder->lost_frames = 0;
    } else {
        decoder->lost_frames += decoder->lost_frames <= HELD_FRAMES;
        if (!decoder->held_stages) /* There is nothing to repeat yet. */
            decoder->gain = 0;
    }
    lrac_look_up(&lookup, decoder->held_codes, decoder->held_stages ? decoder->held_stages : 1, decoder->sums);
    run_layers(decoder->sums, decoder->arena, decoder->frame);
    fade(decoder, decoder->arena + OUTPUT, pcm);
    lrac_shift_histories(histories, LRAC_COUNT(histories), decoder->arena);
    decoder->frame += decoder->frame < STARTUP_FRAMES;
    return status;
}

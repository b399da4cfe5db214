/* What binding.py calls. It checks and converts here, since each NumPy call would cost a tenth of a frame's time. */
#include <stddef.h>

#include "lrac.h"

#define ABSENT (-1)
#define NOT_FINITE (-100)

size_t binding_encoder_size(void) { return sizeof(lrac_encoder); }
size_t binding_decoder_size(void) { return sizeof(lrac_decoder); }
void binding_encoder_reset(lrac_encoder *encoder) { lrac_encoder_reset(encoder); }
void binding_decoder_reset(lrac_decoder *decoder) { lrac_decoder_reset(decoder); }
const char *binding_kernels(void) { return lrac_kernels(); }

static int all_finite(const float *samples, size_t count)
{
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= __builtin_isfinite(samples[i]);
    return finite;
}

static void to_pcm(const float *samples, int16_t *pcm)
{
    for (int i = 0; i < LRAC_FRAME_SAMPLES; i++) {
        const float scaled = samples[i] * 32768;
        pcm[i] = (int16_t)__builtin_rintf(scaled < INT16_MIN ? INT16_MIN : scaled > INT16_MAX ? INT16_MAX : scaled);
    }
}

/* Both directions refuse bad input before they change the state. */
int binding_encode(lrac_encoder *encoder, const void *samples, int are_floats, int frames, int stages, uint16_t *codes)
{
    int16_t pcm[LRAC_FRAME_SAMPLES];
    if (!LRAC_IS_USABLE(stages))
        return LRAC_BAD_STAGES;
    if (are_floats && !all_finite(samples, (size_t)frames * LRAC_FRAME_SAMPLES))
        return NOT_FINITE;
    for (size_t frame = 0; frame < (size_t)frames; frame++) {
        const size_t start = frame * LRAC_FRAME_SAMPLES;
        if (are_floats)
            to_pcm((const float *)samples + start, pcm);
        lrac_encode(encoder, are_floats ? pcm : (const int16_t *)samples + start, stages, codes + frame * stages);
    }
    return LRAC_OK;
}

/* The number of codes before the absent ones, or an error. */
static int stages_sent(const int16_t *codes, int width)
{
    while (width && codes[width - 1] == ABSENT)
        width--;
    for (int stage = 0; stage < width; stage++)
        if ((uint16_t)codes[stage] >= LRAC_CODEBOOK_SIZE)
            return LRAC_BAD_CODE;
    return !width || LRAC_IS_USABLE(width) ? width : LRAC_BAD_STAGES;
}

int binding_decode(lrac_decoder *decoder, const int16_t *codes, int frames, int width, int as_floats, void *samples)
{
    int16_t pcm[LRAC_FRAME_SAMPLES];
    for (size_t frame = 0; frame < (size_t)frames; frame++) {
        const int stages = stages_sent(codes + frame * width, width);
        if (stages < 0)
            return stages;
    }
    for (size_t frame = 0; frame < (size_t)frames; frame++, codes += width) {
        const size_t start = frame * LRAC_FRAME_SAMPLES;
        const int stages = stages_sent(codes, width);
        lrac_decode(decoder, stages ? (const uint16_t *)codes : NULL, stages,
                    as_floats ? pcm : (int16_t *)samples + start);
        for (int i = 0; as_floats && i < LRAC_FRAME_SAMPLES; i++)
            ((float *)samples)[start + i] = pcm[i] / 32768.0f;
    }
    return LRAC_OK;
}

/* The codec behind a double-buffered audio driver, such as I2S with circular DMA: what the microphone hears is
 * encoded, decoded and played. The driver fills and plays one half of each buffer while the codec has the other.
 *
 * Here standard input and output stand in for the driver:  lrac-audio-callback < in.raw > out.raw
 */
#include <stdio.h>

#include "lrac.h"

#ifndef DEVICE_RATE
#define DEVICE_RATE (2 * LRAC_SAMPLE_RATE)
#endif
#define HALF_SAMPLES ((int)((int64_t)LRAC_FRAME_SAMPLES * DEVICE_RATE / LRAC_SAMPLE_RATE)) /* It must be whole. */

static int16_t microphone[2][HALF_SAMPLES], speaker[2][HALF_SAMPLES];
static volatile unsigned halves_filled; /* The interrupt writes this, and nothing else. */
static unsigned halves_coded, overruns;

static lrac_encoder encoder;
static lrac_decoder decoder;
static lrac_resampler to_codec, to_device;
static int stages = LRAC_MAX_STAGES;

/* The driver calls this at each half of the buffers. Coding takes milliseconds, so it is not done here. */
static void on_half_complete(void)
{
    halves_filled++;
}

/* The main loop, or an audio thread, calls this when it wakes. It must finish within a frame's time. */
static void code_free_half(void)
{
    const unsigned filled = halves_filled, half = (filled - 1) % 2;
    int16_t pcm[LRAC_FRAME_SAMPLES];
    uint16_t codes[LRAC_MAX_STAGES];
    if (filled == halves_coded)
        return;
    overruns += filled - halves_coded - 1;
    halves_coded = filled;

    lrac_resample(&to_codec, microphone[half], HALF_SAMPLES, pcm);
    lrac_encode(&encoder, pcm, stages, codes);
    /* A radio goes here: send these codes, and decode the other end's, or NULL if they have not come. */
    lrac_decode(&decoder, codes, stages, pcm);
    lrac_resample(&to_device, pcm, LRAC_FRAME_SAMPLES, speaker[half]);
}

static int start(void)
{
    while (!LRAC_IS_USABLE(stages))
        stages--;
    lrac_encoder_reset(&encoder);
    lrac_decoder_reset(&decoder);
    return lrac_resampler_reset(&to_codec, DEVICE_RATE, LRAC_SAMPLE_RATE) == LRAC_OK &&
           lrac_resampler_reset(&to_device, LRAC_SAMPLE_RATE, DEVICE_RATE) == LRAC_OK;
}

int main(void)
{
    if (!start()) {
        fputs("error: the resampler does not convert DEVICE_RATE\n", stderr);
        return 2;
    }
    for (int half = 0; fread(microphone[half], sizeof microphone[half], 1, stdin); half = !half) {
        fwrite(speaker[half], sizeof speaker[half], 1, stdout);
        on_half_complete();
        code_free_half();
    }
    return overruns || fflush(stdout) || ferror(stdout);
}

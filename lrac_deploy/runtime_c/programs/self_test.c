/* Checks this build of the library against the bundle's conformance vectors, bit for bit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

static lrac_encoder encoder;
static lrac_decoder decoder;

static FILE *open_vector(const char *folder, const char *name)
{
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/%s.i16", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    return file;
}

/* The files are little-endian, whatever this machine is. */
static int read_values(FILE *file, int16_t *values, int count)
{
    for (int i = 0; i < count; i++) {
        const int low = getc(file), high = getc(file);
        if (high == EOF)
            return 0;
        values[i] = (int16_t)(low + 256L * (high < 128 ? high : high - 256));
    }
    return 1;
}

static int fail(const char *what, int frame)
{
    printf("FAIL: %s at frame %d, with the %s kernels\n", what, frame, lrac_kernels());
    return 1;
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : "vectors";
    FILE *inputs = open_vector(folder, "input"), *codes = open_vector(folder, "codes");
    FILE *received = open_vector(folder, "received"), *outputs = open_vector(folder, "output");
    int16_t pcm[LRAC_FRAME_SAMPLES], wanted_pcm[LRAC_FRAME_SAMPLES];
    int16_t record[LRAC_MAX_STAGES], wanted_record[LRAC_MAX_STAGES];
    int frame = 0;

    lrac_encoder_reset(&encoder);
    lrac_decoder_reset(&decoder);
    for (; read_values(inputs, pcm, LRAC_FRAME_SAMPLES); frame++) {
        if (!read_values(codes, wanted_record, LRAC_MAX_STAGES))
            return fail("the vectors end", frame);
        lrac_encode_frames(&encoder, pcm, 1, lrac_stages_sent(wanted_record), record);
        if (memcmp(record, wanted_record, sizeof record))
            return fail("the encoder's codes differ", frame);

        if (!read_values(received, record, LRAC_MAX_STAGES) || !read_values(outputs, wanted_pcm, LRAC_FRAME_SAMPLES))
            return fail("the vectors end", frame);
        lrac_decode_frames(&decoder, record, 1, pcm);
        if (memcmp(pcm, wanted_pcm, sizeof pcm))
            return fail("the decoder's samples differ", frame);
    }
    if (!frame || getc(outputs) != EOF)
        return fail("the vectors end", frame);
    printf("PASS: %d frames, with the %s kernels, build %s\n", frame, lrac_kernels(), LRAC_BUILD_FINGERPRINT);
    return 0;
}

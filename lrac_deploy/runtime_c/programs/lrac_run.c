/* The codec as a program for a board with an operating system. Run it with no arguments for its usage. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"

static lrac_encoder encoder;
static lrac_decoder decoder;
static int16_t pcm[LRAC_FRAME_SAMPLES], record[LRAC_MAX_STAGES];

static int fail(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    return 2;
}

static int refuse(int status)
{
    if (status == LRAC_BAD_CODE)
        return fail("a code is out of range");
    fputs("error: this model's usable numbers of stages are", stderr);
    for (int stages = 1; stages <= LRAC_MAX_STAGES; stages++)
        if (LRAC_IS_USABLE(stages))
            fprintf(stderr, " %d", stages);
    fputs("\n", stderr);
    return 2;
}

/* Silence completes the last frame. */
static int read_frame(void)
{
    memset(pcm, 0, sizeof pcm);
    return fread(pcm, 1, sizeof pcm, stdin) > 0;
}

static int encode(int stages)
{
    while (read_frame()) {
        const int status = lrac_encode_frames(&encoder, pcm, 1, stages, record);
        if (status != LRAC_OK)
            return refuse(status);
        fwrite(record, sizeof record, 1, stdout);
    }
    return 0;
}

static int decode(void)
{
    size_t bytes;
    while ((bytes = fread(record, 1, sizeof record, stdin)) == sizeof record) {
        const int status = lrac_decode_frames(&decoder, record, 1, pcm);
        if (status != LRAC_OK)
            return refuse(status);
        fwrite(pcm, sizeof pcm, 1, stdout);
    }
    return bytes ? fail("the input ends inside a frame") : 0;
}

static int time_frames(int stages)
{
    int64_t marks[3];
    while (read_frame()) {
        const int status = lrac_time_frames(&encoder, &decoder, pcm, 1, stages, marks);
        if (status != LRAC_OK)
            return refuse(status);
        printf("%ld %ld\n", (long)(marks[1] - marks[0]), (long)(marks[2] - marks[1]));
    }
    return 0;
}

static int identify(void)
{
    printf("model %s\nbuild %s\nkernels %s\nencoder_bytes %lu\ndecoder_bytes %lu\n", LRAC_MODEL_FINGERPRINT,
           LRAC_BUILD_FINGERPRINT, lrac_kernels(), (unsigned long)sizeof encoder, (unsigned long)sizeof decoder);
    return 0;
}

static int usage(const char *name)
{
    fprintf(stderr,
            "usage: %s encode [STAGES] < PCM > CODES\n"
            "       %s decode < CODES > PCM\n"
            "       %s time [STAGES] < PCM    (each frame's nanoseconds to encode and to decode)\n"
            "       %s identify\n"
            "PCM is raw mono int16 at %d Hz. CODES has %d int16 a frame, with -1 for a stage that is not sent.\n",
            name, name, name, name, LRAC_SAMPLE_RATE, LRAC_MAX_STAGES);
    return 2;
}

int main(int argc, char **argv)
{
    const char *command = argc == 2 || argc == 3 ? argv[1] : "";
    int stages = LRAC_MAX_STAGES;
    while (!LRAC_IS_USABLE(stages))
        stages--;
    if (argc == 3)
        stages = atoi(argv[2]);

    lrac_encoder_reset(&encoder);
    lrac_decoder_reset(&decoder);
    const int status = !strcmp(command, "encode")     ? encode(stages)
                       : !strcmp(command, "decode")   ? decode()
                       : !strcmp(command, "time")     ? time_frames(stages)
                       : !strcmp(command, "identify") ? identify()
                                                      : usage(argv[0]);
    return fflush(stdout) || ferror(stdout) || ferror(stdin) ? fail("reading or writing failed") : status;
}

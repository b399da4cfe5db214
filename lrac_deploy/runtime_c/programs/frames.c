#define _POSIX_C_SOURCE 199309L

#include "frames.h"

#include <time.h>

int lrac_stages_sent(const int16_t *record)
{
    int stages = 0;
    while (stages < LRAC_MAX_STAGES && record[stages] != -1)
        stages++;
    return stages;
}

int lrac_encode_frames(lrac_encoder *encoder, const int16_t *pcm, size_t frames, int stages, int16_t *records)
{
    for (; frames--; pcm += LRAC_FRAME_SAMPLES, records += LRAC_MAX_STAGES) {
        for (int stage = 0; stage < LRAC_MAX_STAGES; stage++)
            records[stage] = -1;
        const int status = lrac_encode(encoder, pcm, stages, (uint16_t *)records);
        if (status != LRAC_OK)
            return status;
    }
    return LRAC_OK;
}

int lrac_decode_frames(lrac_decoder *decoder, const int16_t *records, size_t frames, int16_t *pcm)
{
    for (; frames--; pcm += LRAC_FRAME_SAMPLES, records += LRAC_MAX_STAGES) {
        const int stages = lrac_stages_sent(records);
        const int status = lrac_decode(decoder, stages ? (const uint16_t *)records : NULL, stages, pcm);
        if (status != LRAC_OK)
            return status;
    }
    return LRAC_OK;
}

static int64_t *next_mark;

void lrac_mark(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *next_mark++ = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int lrac_time_frames(lrac_encoder *encoder, lrac_decoder *decoder, const int16_t *pcm, size_t frames, int stages,
                     int64_t *marks)
{
    uint16_t codes[LRAC_MAX_STAGES];
    int16_t output[LRAC_FRAME_SAMPLES];
    for (next_mark = marks; frames--; pcm += LRAC_FRAME_SAMPLES) {
        lrac_mark();
        const int status = lrac_encode(encoder, pcm, stages, codes);
        if (status != LRAC_OK)
            return status;
        lrac_mark();
        lrac_decode(decoder, codes, stages, output);
        lrac_mark();
    }
    return LRAC_OK;
}

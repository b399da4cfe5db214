/* Runs of frames, for programs. Coded frames are records of LRAC_MAX_STAGES int16 codes, with -1 for
 * each stage that was not sent; a frame with none was lost. */
#ifndef LRAC_FRAMES_H
#define LRAC_FRAMES_H

#include <stddef.h>

#include "lrac.h"

int lrac_stages_sent(const int16_t *record);

/* Each returns LRAC_OK or the first error. */
int lrac_encode_frames(lrac_encoder *encoder, const int16_t *pcm, size_t frames, int stages, int16_t *records);
int lrac_decode_frames(lrac_decoder *decoder, const int16_t *records, size_t frames, int16_t *pcm);

/* Encodes and decodes each frame, and reads the clock, in nanoseconds, before, between and after. So does each call
 * of lrac_mark meanwhile, which lets a profiler time the layers. Only one thread may do this at a time. */
int lrac_time_frames(lrac_encoder *encoder, lrac_decoder *decoder, const int16_t *pcm, size_t frames, int stages,
                     int64_t *marks);
void lrac_mark(void);

#endif

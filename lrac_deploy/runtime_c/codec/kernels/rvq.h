/* The residual vector quantizer. Its matrices are int16, in panels of 16 rows: [rows / 16][pairs][16][2]. The
 * includer defines LRAC_DIM, the length of a codeword, rounded up to even. */
#ifndef LRAC_RVQ_H
#define LRAC_RVQ_H

#include "../lrac.h"
#include "isa.h"

#define LRAC_PANELS(rows) LRAC_CEIL(rows, 16)
#define LRAC_BINS (16 * LRAC_PANELS(LRAC_CODEBOOK_SIZE))

extern const int16_t lrac_codebooks[LRAC_MAX_STAGES * LRAC_BINS * LRAC_DIM];

typedef struct {
    int dim;              /* Before rounding up. */
    const int16_t *cross; /* For each stage, from the earlier codewords and its own input to its target. */
    const int32_t *shifts, *limits;
    const int32_t *penalties; /* Added to each codeword's dot product with the target. */
} lrac_search_tables;

typedef struct {
    int channels;
    const int16_t *weights;
    const int32_t *biases; /* One for each number of stages. */
} lrac_lookup_tables;

LRAC_INLINE void lrac_fetch_codeword(int stage, int code, int16_t *codeword)
{
    const int16_t *row = lrac_codebooks + (stage * LRAC_BINS + code / 16 * 16) * LRAC_DIM + code % 16 * 2;
    for (int i = 0; i < LRAC_DIM; i++)
        codeword[i] = row[i / 2 * 32 + i % 2];
}

/* The first of the best. Each of 16 lanes keeps its own best, so only the winning lanes are searched again. */
LRAC_INLINE int lrac_nearest(const int16_t *codebook, const int32_t *penalties, const int16_t *restrict target,
                             int32_t *restrict scores)
{
    int32_t lanes[16], best = INT32_MIN;
    int nearest = LRAC_BINS;
    for (int lane = 0; lane < 16; lane++)
        lanes[lane] = INT32_MIN;
    LRAC_ROLLED for (int code = 0; code < LRAC_BINS; code += 16) {
        lrac_panel(codebook + code * LRAC_DIM, target, LRAC_DIM / 2, penalties + code, scores + code);
        lrac_keep_greatest(lanes, scores + code);
    }
    for (int lane = 0; lane < 16; lane++)
        best = lanes[lane] > best ? lanes[lane] : best;
    LRAC_ROLLED for (int lane = 0; lane < 16; lane++)
        for (int code = lane; lanes[lane] == best && code < nearest; code += 16)
            if (scores[code] == best)
                nearest = code;
    return nearest;
}

LRAC_INLINE void lrac_search(const lrac_search_tables *search, const int16_t *inputs, int stages, int32_t *sums,
                             uint16_t *codes)
{
    static const int32_t no_bias[16] = {0};
    const int16_t *cross = search->cross;
    int16_t known[LRAC_MAX_STAGES * LRAC_DIM], target[LRAC_DIM];

    LRAC_ROLLED for (int stage = 0; stage < stages; stage++) {
        const int columns = (stage + 1) * LRAC_DIM;
        const int32_t shift = search->shifts[stage], limit = search->limits[stage];
        int16_t *own = known + stage * LRAC_DIM;
        for (int i = 0; i < LRAC_DIM; i++)
            own[i] = i < search->dim ? inputs[stage * search->dim + i] : 0;
        for (int row = 0; row < LRAC_DIM; row += 16, cross += 16 * columns)
            lrac_panel(cross, known, columns / 2, no_bias, sums + row);
        for (int i = 0; i < LRAC_DIM; i++)
            target[i] = (int16_t)lrac_clamp((sums[i] + ((int32_t)1 << (shift - 1))) >> shift, -limit, limit);
        codes[stage] = (uint16_t)lrac_nearest(lrac_codebooks + stage * LRAC_BINS * LRAC_DIM,
                                              search->penalties + stage * LRAC_BINS, target, sums);
        lrac_fetch_codeword(stage, codes[stage], own);
    }
}

LRAC_INLINE void lrac_look_up(const lrac_lookup_tables *lookup, const uint16_t *codes, int stages, int32_t *sums)
{
    const int32_t *bias = lookup->biases + (stages - 1) * 16 * LRAC_PANELS(lookup->channels);
    int16_t codewords[LRAC_MAX_STAGES * LRAC_DIM] = {0};

    LRAC_ROLLED for (int stage = 0; stage < stages; stage++)
        lrac_fetch_codeword(stage, codes[stage], codewords + stage * LRAC_DIM);
    LRAC_ROLLED for (int row = 0; row < lookup->channels; row += 16)
        lrac_panel(lookup->weights + row * LRAC_MAX_STAGES * LRAC_DIM, codewords, LRAC_COUNT(codewords) / 2,
                   bias + row, sums + row);
}

#endif

/* The first half of a layer: multiplies and accumulates a whole frame into 32-bit sums. */
#ifndef LRAC_CONVOLVE_H
#define LRAC_CONVOLVE_H

#include "tile.h"

typedef struct {
    int steps;           /* Outputs in time. */
    int inputs, outputs; /* Channels, each a multiple of 8. */
    int taps, stride, dilation;
    const int8_t *weights; /* [outputs / 8][taps][inputs / 8] blocks */
    const int32_t *bias;
} lrac_conv;

LRAC_INLINE void lrac_convolve_tile(const lrac_conv *conv, int rows, int groups, int channel, const int16_t *x,
                                    int32_t *sums)
{
    /* Undilated taps are adjacent in memory, so they make one run of blocks. */
    const int runs = conv->dilation == 1 ? 1 : conv->taps, run_step = conv->dilation * conv->inputs;
    const int blocks = conv->taps / runs * conv->inputs / 8;
    const int blocks_at_once = lrac_divisor(blocks, LRAC_UNROLLED_BLOCKS);
    const int runs_at_once = lrac_divisor(runs, LRAC_UNROLLED_BLOCKS / blocks);
    const int group_size = LRAC_SUM_CHANNELS == 8 ? 8 * conv->taps * conv->inputs : 8;
    const int8_t *block = conv->weights + channel / 8 * 8 * conv->taps * conv->inputs + channel % 8 * 8;
    lrac_tile tile;

    lrac_start_tile(tile, rows, groups, conv->bias + channel);
    LRAC_ROLLED for (int run = 0; run < runs; run += runs_at_once) {
        const int16_t *from = x + run * run_step;
        LRAC_ROLLED for (int done = 0; done < blocks; done += blocks_at_once) {
            LRAC_OPAQUE(from);
            LRAC_OPAQUE(block);
            LRAC_UNROLL for (int r = 0; r < runs_at_once; r++)
                LRAC_UNROLL for (int b = 0; b < blocks_at_once; b++) {
                    if (b % 2 == 0 && b + r)
                        LRAC_FENCE();
                    block = lrac_multiply_block(tile, rows, groups, block, group_size, from, r * run_step + 8 * b,
                                                conv->stride * conv->inputs);
                }
            from += 8 * blocks_at_once;
        }
    }
    lrac_store_tile(tile, rows, groups, sums + channel, conv->outputs);
}

/* A size, up to `most`, for equal pieces that cover `total`: one that fits evenly, unless that would be small. */
LRAC_INLINE int lrac_piece(int total, int most)
{
    const int even = lrac_divisor(total, most);
    return 2 * even > most ? even : LRAC_CEIL(total, LRAC_CEIL(total, most));
}

/* `x` is the history followed by the frame. Where tiles do not fit evenly, the last overlaps the one before;
 * tiles of scalars, which take little code, end with a shorter one instead. */
LRAC_INLINE void lrac_convolve(const lrac_conv *conv, const int16_t *restrict x, int32_t *restrict sums)
{
    const int rows = lrac_piece(conv->steps, LRAC_TILE_ROWS);
    const int groups = lrac_piece(conv->outputs / LRAC_SUM_CHANNELS, LRAC_TILE_GROUPS(rows));
    const int width = groups * LRAC_SUM_CHANNELS, row_size = conv->stride * conv->inputs;
    const int last_rows = LRAC_SUM_CHANNELS == 1 ? conv->steps % rows : 0, steps = conv->steps - last_rows;

    LRAC_ROLLED for (int channel = 0; channel < conv->outputs; channel += width) {
        const int lowest = conv->outputs % width ? LRAC_MIN(channel, conv->outputs - width) : channel;
        LRAC_ROLLED for (int step = 0; step < steps; step += rows) {
            const int first = steps % rows ? LRAC_MIN(step, steps - rows) : step;
            lrac_convolve_tile(conv, rows, groups, lowest, x + first * row_size, sums + first * conv->outputs);
        }
        if (last_rows)
            lrac_convolve_tile(conv, last_rows, groups, lowest, x + steps * row_size, sums + steps * conv->outputs);
    }
}

#endif

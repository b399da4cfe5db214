/* The first half of a layer: multiplies and accumulates a whole frame into 32-bit sums. */
#ifndef LRAC_CONVOLVE_H
#define LRAC_CONVOLVE_H

#include "isa.h"

typedef struct {
    int steps;           /* Outputs in time. */
    int inputs, outputs; /* Channels, each a multiple of 8. */
    int taps, stride, dilation;
    const int8_t *weights; /* [outputs / 8][taps][inputs / 8] blocks */
    const int32_t *bias;
} lrac_conv;

/* Sums held in registers while their weights go by once. */
typedef lrac_sum lrac_tile[LRAC_TILE_ROWS][LRAC_TILE_GROUPS(1)];

/* Adds 8 inputs of each row, times one block of weights for each group. */
LRAC_INLINE void lrac_multiply_block(const lrac_conv *conv, lrac_tile tile, int rows, int groups, const int8_t *block,
                                     const int16_t *x)
{
    const int group_size = LRAC_SUM_CHANNELS == 8 ? 8 * conv->taps * conv->inputs : 8;
    LRAC_UNROLL for (int part = 0; part < LRAC_BLOCK_PARTS; part++) {
        lrac_weights weights[LRAC_TILE_GROUPS(1)];
        LRAC_UNROLL for (int group = 0; group < groups; group++)
            weights[group] = lrac_load_weights(block + group * group_size, part);
        LRAC_UNROLL for (int row = 0; row < rows; row++) {
            const lrac_operand operand = lrac_load_operand(x + row * conv->stride * conv->inputs, part);
            LRAC_UNROLL for (int group = 0; group < groups; group++)
                tile[row][group] = lrac_accumulate(tile[row][group], weights[group], operand);
        }
    }
}

LRAC_INLINE void lrac_convolve_tile(const lrac_conv *conv, int rows, int groups, int channel, const int16_t *x,
                                    int32_t *sums)
{
    /* Undilated taps are adjacent in memory, so they make one run of blocks. */
    const int runs = conv->dilation == 1 ? 1 : conv->taps, run_step = conv->dilation * conv->inputs;
    const int blocks = conv->taps / runs * conv->inputs / 8;
    const int blocks_at_once = lrac_divisor(blocks, LRAC_UNROLLED_BLOCKS);
    const int runs_at_once = lrac_divisor(runs, LRAC_UNROLLED_BLOCKS / blocks);
    const int8_t *block = conv->weights + channel / 8 * 8 * conv->taps * conv->inputs + channel % 8 * 8;
    lrac_tile tile;

    LRAC_UNROLL for (int row = 0; row < rows; row++)
        LRAC_UNROLL for (int group = 0; group < groups; group++)
            tile[row][group] = lrac_start_sum(conv->bias + channel + group * LRAC_SUM_CHANNELS);

    LRAC_ROLLED for (int run = 0; run < runs; run += runs_at_once) {
        const int16_t *from = x + run * run_step;
        LRAC_ROLLED for (int done = 0; done < blocks; done += blocks_at_once) {
            LRAC_OPAQUE(from);
            LRAC_OPAQUE(block);
            LRAC_UNROLL for (int r = 0; r < runs_at_once; r++)
                LRAC_UNROLL for (int b = 0; b < blocks_at_once; b++, block += 64) {
                    if (b % 2 == 0 && b + r)
                        LRAC_FENCE();
                    lrac_multiply_block(conv, tile, rows, groups, block, from + r * run_step + 8 * b);
                }
            from += 8 * blocks_at_once;
        }
    }

    LRAC_UNROLL for (int row = 0; row < rows; row++)
        LRAC_UNROLL for (int group = 0; group < groups; group++)
            lrac_store_sum(sums + row * conv->outputs + channel + group * LRAC_SUM_CHANNELS, tile[row][group]);
}

/* A size, up to `most`, for equal pieces that cover `total`: one that fits evenly, unless that would be small. */
LRAC_INLINE int lrac_piece(int total, int most)
{
    const int even = lrac_divisor(total, most);
    return 2 * even > most ? even : LRAC_CEIL(total, LRAC_CEIL(total, most));
}

/* `x` is the history followed by the frame. Where tiles do not fit evenly, the last overlaps the one before. */
LRAC_INLINE void lrac_convolve(const lrac_conv *conv, const int16_t *restrict x, int32_t *restrict sums)
{
    const int rows = lrac_piece(conv->steps, LRAC_TILE_ROWS);
    const int groups = lrac_piece(conv->outputs / LRAC_SUM_CHANNELS, LRAC_TILE_GROUPS(rows));
    const int width = groups * LRAC_SUM_CHANNELS;

    LRAC_ROLLED for (int channel = 0; channel < conv->outputs; channel += width) {
        LRAC_ROLLED for (int step = 0; step < conv->steps; step += rows) {
            const int first = conv->steps % rows ? LRAC_MIN(step, conv->steps - rows) : step;
            const int lowest = conv->outputs % width ? LRAC_MIN(channel, conv->outputs - width) : channel;
            lrac_convolve_tile(conv, rows, groups, lowest, x + first * conv->stride * conv->inputs,
                               sums + first * conv->outputs);
        }
    }
}

#endif

/* A tile is `rows` steps by `groups` sums, held in registers while their weights go by once. These three operations
 * on it are built from an instruction set's sums, unless it defines LRAC_OWN_TILE and supplies them whole. */
#ifndef LRAC_TILE_H
#define LRAC_TILE_H

#include "isa.h"

#ifndef LRAC_OWN_TILE

typedef lrac_sum lrac_tile[LRAC_TILE_ROWS][LRAC_TILE_GROUPS(1)];

LRAC_INLINE void lrac_start_tile(lrac_tile tile, int rows, int groups, const int32_t *bias)
{
    LRAC_UNROLL for (int row = 0; row < rows; row++)
        LRAC_UNROLL for (int group = 0; group < groups; group++)
            tile[row][group] = lrac_start_sum(bias + group * LRAC_SUM_CHANNELS);
}

/* Adds 8 inputs of each row, from x[first] on, times one block of weights for each group. Returns the next block. */
LRAC_INLINE const int8_t *lrac_multiply_block(lrac_tile tile, int rows, int groups, const int8_t *block, int group_size,
                                              const int16_t *x, int first, int row_size)
{
    LRAC_UNROLL for (int part = 0; part < LRAC_BLOCK_PARTS; part++) {
        lrac_weights weights[LRAC_TILE_GROUPS(1)];
        LRAC_UNROLL for (int group = 0; group < groups; group++)
            weights[group] = lrac_load_weights(block + group * group_size, part);
        LRAC_UNROLL for (int row = 0; row < rows; row++) {
            const lrac_operand operand = lrac_load_operand(x + first + row * row_size, part);
            LRAC_UNROLL for (int group = 0; group < groups; group++)
                tile[row][group] = lrac_accumulate(tile[row][group], weights[group], operand);
        }
    }
    return block + 64;
}

/* With LRAC_PAIRED_SUMS, two sums that are neighbours in memory, in a row or across rows, are stored at once. */
LRAC_INLINE void lrac_store_tile(lrac_tile tile, int rows, int groups, int32_t *sums, int row_size)
{
    LRAC_UNROLL for (int i = 0; i < rows * groups; i++) {
        int32_t *to = sums + i / groups * row_size + i % groups * LRAC_SUM_CHANNELS;
        const lrac_sum sum = tile[i / groups][i % groups];
#ifdef LRAC_PAIRED_SUMS
        const int neighbours = row_size == groups * LRAC_SUM_CHANNELS ? rows * groups : groups;
        if (i % neighbours % 2)
            lrac_store_sums(to - LRAC_SUM_CHANNELS, tile[(i - 1) / groups][(i - 1) % groups], sum);
        else if (i % neighbours == neighbours - 1)
#endif
            lrac_store_sum(to, sum);
    }
}

#endif
#endif

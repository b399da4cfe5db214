/* What a stream keeps between frames. Each history lies in the arena just below where its next frame is written. */
#ifndef LRAC_HISTORY_H
#define LRAC_HISTORY_H

#include "isa.h"

typedef struct {
    int32_t offset, length, frame_length, is_operand;
} lrac_history;

/* An operand in a form of its own is always whole vectors. */
LRAC_FUNCTION void lrac_clear(int16_t *values, int count, int is_operand)
{
    int i = 0;
    for (; is_operand && i <= count - LRAC_LANES; i += LRAC_LANES)
        lrac_store_operand(values + i, lrac_splat(0));
    for (; i < count; i++)
        values[i] = 0;
}

/* The two may overlap if `to` is the lower. */
LRAC_FUNCTION void lrac_copy(int16_t *to, const int16_t *from, int count)
{
    const int16_t *const end = from + count;
    const int16_t *const end_of_vectors = end - (unsigned)count % LRAC_LANES;
    const int16_t *const end_of_eights = end - (unsigned)count % (8 * LRAC_LANES);
    LRAC_ROLLED for (; from != end_of_eights; from += 8 * LRAC_LANES, to += 8 * LRAC_LANES) {
        lrac_vector vectors[8];
        LRAC_UNROLL for (int i = 0; i < 8; i++)
            vectors[i] = lrac_load(from + i * LRAC_LANES);
        LRAC_UNROLL for (int i = 0; i < 8; i++)
            lrac_store(to + i * LRAC_LANES, vectors[i]);
    }
    LRAC_ROLLED for (; from != end_of_vectors; from += LRAC_LANES, to += LRAC_LANES)
        lrac_store(to, lrac_load(from));
    LRAC_ROLLED while (from != end)
        *to++ = *from++;
}

LRAC_INLINE void lrac_clear_histories(const lrac_history *histories, int count, int16_t *arena, int arena_length)
{
    lrac_clear(arena, arena_length, 0);
    for (const lrac_history *history = histories; history < histories + count; history++)
        lrac_clear(arena + history->offset, history->length, history->is_operand);
}

/* Drops each history's oldest frame. They are listed lowest first, so none lands on one that has yet to move. */
LRAC_INLINE void lrac_shift_histories(const lrac_history *histories, int count, int16_t *arena)
{
    LRAC_ROLLED for (const lrac_history *history = histories; history < histories + count; history++)
        lrac_copy(arena + history->offset, arena + history->offset + history->frame_length, history->length);
}

#endif

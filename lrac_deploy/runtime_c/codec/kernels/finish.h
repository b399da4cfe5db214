/* The second half of a layer: one pass that requantizes the sums, adds the skip path, and applies the activation
 * that the next layer needs. */
#ifndef LRAC_FINISH_H
#define LRAC_FINISH_H

#include "activation.h"
#include "history.h"

typedef struct {
    int used;
    int offset; /* Of the frame in the arena. */
    int masked; /* How many of the stream's first values lie before time zero. */
} lrac_port;

typedef struct {
    int values, channels;
    const int32_t *multiplier;
    lrac_activation activation;
    lrac_port skip;                      /* Read. */
    lrac_port plain, operand, activated; /* Written: for a skip path, and for convolutions. */
} lrac_tail;

LRAC_INLINE void lrac_mask(const lrac_port *port, int values, int is_operand, int16_t *arena, int frame)
{
    if (port->masked > frame * values && port->masked)
        lrac_clear(arena + port->offset, LRAC_MIN(port->masked - frame * values, values), is_operand);
}

/* `count` vectors, `period` values apart. An activation is a long chain, so several must be under way at once. */
LRAC_INLINE void lrac_finish_vectors(const lrac_tail *tail, int count, int period, int channel,
                                     const lrac_curve *curve, const int32_t *sums, int16_t *arena)
{
    lrac_vector x[LRAC_UNROLLED_VECTORS], activated[LRAC_UNROLLED_VECTORS];
    LRAC_UNROLL for (int i = 0; i < count; i++) {
        x[i] = lrac_requantize(sums + i * period, tail->multiplier + channel);
        if (tail->skip.used)
            x[i] = lrac_add_saturating(x[i], lrac_load(arena + tail->skip.offset + i * period));
        activated[i] = lrac_activate(&tail->activation, curve, x[i]);
    }
    LRAC_UNROLL for (int i = 0; i < count; i++) {
        if (tail->plain.used)
            lrac_store(arena + tail->plain.offset + i * period, x[i]);
        if (tail->operand.used)
            lrac_store_operand(arena + tail->operand.offset + i * period, x[i]);
        if (tail->activated.used)
            lrac_store_operand(arena + tail->activated.offset + i * period, activated[i]);
    }
}

/* The last vector may run past the end; the arena and the sums leave room for that. */
LRAC_INLINE void lrac_finish(const lrac_tail *tail, const int32_t *restrict sums, int16_t *restrict arena, int frame)
{
    /* Vectors this far apart cover the same channels, so their tables are loaded once. */
    const int period = tail->channels * LRAC_LANES / LRAC_MIN(tail->channels & -tail->channels, LRAC_LANES);
    const int starts = LRAC_MIN(period, tail->values);
    const int at_once = tail->values % period ? 1 : lrac_divisor(tail->values / period, LRAC_UNROLLED_VECTORS);
    const int repeats = tail->values % period ? 1 : lrac_divisor(tail->values / period / at_once, LRAC_REPEATS);

    LRAC_ROLLED for (int start = 0; start < starts; start += LRAC_LANES) {
        const int channel = period == tail->channels ? start : start % tail->channels;
        const int end = tail->values - (tail->values % period ? start : 0);
        const lrac_curve curve = lrac_load_curve(&tail->activation, channel);
        const int32_t *from = sums + start;
        int16_t *to = arena + start;
        LRAC_ROLLED for (int i = 0; i < end; i += repeats * at_once * period) {
            LRAC_UNROLL for (int repeat = 0; repeat < repeats; repeat++)
                lrac_finish_vectors(tail, at_once, period, channel, &curve, from + repeat * at_once * period,
                                    to + repeat * at_once * period);
            from += repeats * at_once * period;
            to += repeats * at_once * period;
            if (LRAC_REPEATS > 1) { /* Or each repeat would get pointers of its own. */
                LRAC_OPAQUE(from);
                LRAC_OPAQUE(to);
            }
        }
    }
    lrac_mask(&tail->operand, tail->values, 1, arena, frame);
    lrac_mask(&tail->activated, tail->values, 1, arena, frame);
}

#endif

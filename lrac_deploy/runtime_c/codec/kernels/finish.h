/* The second half of a layer: one pass that requantizes the sums, adds the skip path, and applies the activation
 * that the next layer needs. */
#ifndef LRAC_FINISH_H
#define LRAC_FINISH_H

#include "history.h"

typedef struct {
    int used;
    int offset; /* Of the frame in the arena. */
    int masked; /* How many of the stream's first values lie before time zero. */
} lrac_port;

/* An ELU if it has an amplitude, otherwise a leaky ReLU. */
typedef struct {
    int16_t slope;
    int squarings, degree;
    int16_t polynomial[5], at_zero;
    const int16_t *floor, *stretch, *amplitude; /* By channel; the first two only where a stretch is over 1. */
} lrac_activation;

typedef struct {
    int values, channels;
    const int32_t *multiplier;
    lrac_activation activation;
    lrac_port skip;                      /* Read. */
    lrac_port plain, operand, activated; /* Written: for a skip path, and for convolutions. */
} lrac_tail;

LRAC_INLINE lrac_vector lrac_activate(const lrac_activation *f, int channel, lrac_vector x)
{
    if (!f->amplitude)
        return lrac_max(x, lrac_multiply_q15(x, lrac_splat(f->slope)));
    lrac_vector u = lrac_min(x, lrac_splat(0));
    if (f->stretch)
        u = lrac_multiply(lrac_max(u, lrac_load(f->floor + channel)), lrac_load(f->stretch + channel));
    lrac_vector power = lrac_splat(f->polynomial[f->degree]);
    LRAC_UNROLL for (int i = f->degree - 1; i >= 0; i--)
        power = lrac_add(lrac_multiply_q15(power, u), lrac_splat(f->polynomial[i]));
    LRAC_UNROLL for (int i = 0; i < f->squarings; i++)
        power = lrac_multiply_q15(power, power);
    power = lrac_add(power, lrac_splat((int16_t)-f->at_zero));
    return lrac_add(lrac_max(x, lrac_splat(0)), lrac_multiply_q15(power, lrac_load(f->amplitude + channel)));
}

LRAC_INLINE void lrac_mask(const lrac_port *port, int values, int is_operand, int16_t *arena, int frame)
{
    if (port->masked > frame * values && port->masked)
        lrac_clear(arena + port->offset, LRAC_MIN(port->masked - frame * values, values), is_operand);
}

/* The last vector may run past the end; the arena and the sums leave room for that. */
LRAC_INLINE void lrac_finish(const lrac_tail *tail, const int32_t *restrict sums, int16_t *restrict arena, int frame)
{
    /* Vectors this far apart cover the same channels, so their tables are loaded once. */
    const int period = tail->channels * LRAC_LANES / LRAC_MIN(tail->channels & -tail->channels, LRAC_LANES);

    LRAC_ROLLED for (int start = 0; start < LRAC_MIN(period, tail->values); start += LRAC_LANES) {
        const int channel = period == tail->channels ? start : start % tail->channels;
        LRAC_ROLLED for (int i = start; i < tail->values; i += period) {
            lrac_vector x = lrac_requantize(sums + i, tail->multiplier + channel);
            if (tail->skip.used)
                x = lrac_add_saturating(x, lrac_load(arena + tail->skip.offset + i));
            if (tail->plain.used)
                lrac_store(arena + tail->plain.offset + i, x);
            if (tail->operand.used)
                lrac_store_operand(arena + tail->operand.offset + i, x);
            if (tail->activated.used)
                lrac_store_operand(arena + tail->activated.offset + i, lrac_activate(&tail->activation, channel, x));
        }
    }
    lrac_mask(&tail->operand, tail->values, 1, arena, frame);
    lrac_mask(&tail->activated, tail->values, 1, arena, frame);
}

#endif

/* The activations. lrac_deploy/quantize/elu.py derives the ELU's two forms. */
#ifndef LRAC_ACTIVATION_H
#define LRAC_ACTIVATION_H

#include "isa.h"

typedef struct {
    enum { LRAC_LEAKY_RELU, LRAC_NARROW_ELU, LRAC_WIDE_ELU, LRAC_STEEP_ELU } kind;
    int16_t slope;                                          /* Leaky ReLU. */
    int16_t quartic[5], squarings, offset, amplitude;       /* Narrow ELU. */
    const int16_t *constants, *linears, *squares, *offsets; /* Wide and steep ELU, by channel. */
    const int16_t *floors, *stretches;                      /* Only for the largest ranges. */
} lrac_activation;

/* A wide ELU's tables, for one vector of channels. */
typedef struct {
    lrac_vector constant, linear, square, offset, floor, stretch;
} lrac_curve;

LRAC_INLINE lrac_vector lrac_load_table(const int16_t *table, int channel)
{
    return table ? lrac_load(table + channel) : lrac_splat(0);
}

LRAC_INLINE lrac_curve lrac_load_curve(const lrac_activation *f, int channel)
{
    return (lrac_curve){lrac_load_table(f->constants, channel), lrac_load_table(f->linears, channel),
                        lrac_load_table(f->squares, channel),   lrac_load_table(f->offsets, channel),
                        lrac_load_table(f->floors, channel),    lrac_load_table(f->stretches, channel)};
}

/* Each of these two gives the ELU of `x`, which is not positive. */
LRAC_INLINE lrac_vector lrac_narrow_elu(const lrac_activation *f, lrac_vector x)
{
    lrac_vector power = lrac_splat(f->quartic[4]);
    LRAC_UNROLL for (int i = 3; i >= 0; i--)
        power = lrac_add(lrac_multiply_q15(power, x), lrac_splat(f->quartic[i]));
    LRAC_UNROLL for (int i = 0; i < f->squarings; i++)
        power = lrac_multiply_q15(power, power);
    return lrac_multiply_q15(lrac_add(power, lrac_splat(f->offset)), lrac_splat(f->amplitude));
}

LRAC_INLINE lrac_vector lrac_wide_elu(const lrac_activation *f, const lrac_curve *curve, lrac_vector x)
{
    const lrac_vector u = f->stretches ? lrac_multiply(lrac_max(x, curve->floor), curve->stretch) : x;
    const lrac_vector slope = lrac_add(lrac_multiply_q15(u, curve->square), curve->linear);
    lrac_vector power = lrac_add(lrac_multiply_q15(slope, u), curve->constant);
    LRAC_UNROLL for (int i = 0; i < 4; i++)
        power = lrac_multiply_q15(power, power);
    return lrac_add(power, curve->offset);
}

LRAC_INLINE lrac_vector lrac_activate(const lrac_activation *f, const lrac_curve *curve, lrac_vector x)
{
    if (f->kind == LRAC_LEAKY_RELU)
        return lrac_max(x, lrac_multiply_q15(x, lrac_splat(f->slope)));
    if (lrac_none_negative(x))
        return x;
    const lrac_vector zero = lrac_splat(0), negative = lrac_min(x, zero);
    const lrac_vector bent = f->kind == LRAC_NARROW_ELU ? lrac_narrow_elu(f, negative)
                                                        : lrac_wide_elu(f, curve, negative);
    return f->kind == LRAC_WIDE_ELU ? lrac_max(x, bent) : lrac_add(lrac_max(x, zero), bent);
}

#endif

/* The activations. lrac_deploy/quantize/elu.py derives the ELU's two forms. */
#ifndef LRAC_ACTIVATION_H
#define LRAC_ACTIVATION_H

#include "isa.h"

typedef struct {
    enum { LRAC_LEAKY_RELU, LRAC_NARROW_ELU, LRAC_WIDE_ELU, LRAC_STEEP_ELU } kind;
    int16_t slope;                                                 /* Leaky ReLU. */
    int16_t quartic[5], squarings, offset, amplitude;              /* Narrow ELU. */
    const int16_t *floors, *stretches, *roots, *levels, *offsets;  /* Wide and steep ELU, by channel. */
} lrac_activation;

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

LRAC_INLINE lrac_vector lrac_wide_elu(const lrac_activation *f, int channel, lrac_vector x)
{
    const lrac_vector u = lrac_multiply(lrac_max(x, lrac_load(f->floors + channel)), lrac_load(f->stretches + channel));
    const lrac_vector factor = lrac_add(u, lrac_load(f->roots + channel));
    const lrac_vector other_factor = lrac_add(lrac_multiply_q15(factor, u), lrac_load(f->levels + channel));
    const lrac_vector cubic = lrac_multiply_q15(factor, other_factor), squared = lrac_multiply_q15(cubic, cubic);
    return lrac_add(lrac_multiply_q15(squared, squared), lrac_load(f->offsets + channel));
}

LRAC_INLINE lrac_vector lrac_activate(const lrac_activation *f, int channel, lrac_vector x)
{
    if (f->kind == LRAC_LEAKY_RELU)
        return lrac_max(x, lrac_multiply_q15(x, lrac_splat(f->slope)));
    const lrac_vector zero = lrac_splat(0), negative = lrac_min(x, zero);
    const lrac_vector curve =
        f->kind == LRAC_NARROW_ELU ? lrac_narrow_elu(f, negative) : lrac_wide_elu(f, channel, negative);
    return f->kind == LRAC_WIDE_ELU ? lrac_max(x, curve) : lrac_add(lrac_max(x, zero), curve);
}

#endif

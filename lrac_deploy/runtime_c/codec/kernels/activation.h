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

/* A wide ELU's tables, for one vector of channels. */
typedef struct {
    lrac_vector floor, stretch, root, level, offset;
} lrac_curve;

LRAC_INLINE lrac_curve lrac_load_curve(const lrac_activation *f, int channel)
{
    if (!f->floors)
        return (lrac_curve){.floor = lrac_splat(0)};
    return (lrac_curve){lrac_load(f->floors + channel), lrac_load(f->stretches + channel),
                        lrac_load(f->roots + channel), lrac_load(f->levels + channel), lrac_load(f->offsets + channel)};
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

LRAC_INLINE lrac_vector lrac_wide_elu(const lrac_curve *curve, lrac_vector x)
{
    const lrac_vector u = lrac_multiply(lrac_max(x, curve->floor), curve->stretch);
    const lrac_vector factor = lrac_add(u, curve->root);
    const lrac_vector other_factor = lrac_add(lrac_multiply_q15(factor, u), curve->level);
    const lrac_vector cubic = lrac_multiply_q15(factor, other_factor), squared = lrac_multiply_q15(cubic, cubic);
    return lrac_add(lrac_multiply_q15(squared, squared), curve->offset);
}

LRAC_INLINE lrac_vector lrac_activate(const lrac_activation *f, const lrac_curve *curve, lrac_vector x)
{
    if (f->kind == LRAC_LEAKY_RELU)
        return lrac_max(x, lrac_multiply_q15(x, lrac_splat(f->slope)));
    if (lrac_none_negative(x))
        return x;
    const lrac_vector zero = lrac_splat(0), negative = lrac_min(x, zero);
    const lrac_vector bent = f->kind == LRAC_NARROW_ELU ? lrac_narrow_elu(f, negative) : lrac_wide_elu(curve, negative);
    return f->kind == LRAC_WIDE_ELU ? lrac_max(x, bent) : lrac_add(lrac_max(x, zero), bent);
}

#endif

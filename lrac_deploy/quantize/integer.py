"""The integer graph: int8 weights, int16 activations, and int32 sums that are proved not to overflow."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lrac_deploy.errors import InputError
from lrac_deploy.graph.interpreter import activate
from lrac_deploy.graph.ir import Activate, Add, Codec, Conv, Graph, Lookup, Op, Search
from lrac_deploy.quantize.elu import integer_elu
from lrac_deploy.quantize.fixed_point import INT16_MAX, INT32_MAX, ONE
from lrac_deploy.quantize.quantization import Quantization, RoundedConv

MIN_SHIFT, MAX_SHIFT = 2, 30
CURVE_SEGMENTS = 512
CURVE_FRACTION_BITS = 10


@dataclass(frozen=True, eq=False)
class IntConv(Conv):
    """Each output's sum is scaled by `multiplier / 2**32` and floored. The bias holds the rounding half."""

    multiplier: np.ndarray  # Even, since Arm's instructions double the product.


@dataclass(frozen=True, eq=False)
class IntOutput(Conv):
    """The last convolution and the final activation. Its sum goes to PCM with no 16-bit step between."""

    multiplier: int
    shift: int
    curve: np.ndarray  # PCM at the ends of equal segments.


@dataclass(frozen=True, eq=False)
class IntLeakyRelu(Op):
    slope: int


@dataclass(frozen=True, eq=False)
class IntAdd(Add):
    pass


@dataclass(frozen=True, eq=False)
class IntSearch(Search):
    """`cross[s]` maps the earlier codewords and stage `s`'s own input straight to its target."""

    shifts: np.ndarray  # [stages]
    limits: np.ndarray  # [stages]: targets are clamped so that no score can overflow
    norms: np.ndarray  # [stages, bins]: a score is the dot product with the target less this


@dataclass(frozen=True, eq=False)
class IntLookup(Lookup):
    """`bias[s]` is the whole bias when `s + 1` stages were sent."""

    shift: int


def to_integer(codec: Codec, quantization: Quantization) -> Codec:
    return Codec(_graph(codec.encoder, quantization), _graph(codec.decoder, quantization), codec.sample_rate)


def largest_sum(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """For each output, the most that any int16 input can make of its sum, or of any part of it."""
    return np.abs(weight.reshape(len(weight), -1).astype(np.float64)).sum(axis=1) * ONE + np.abs(bias)


def last_conv(graph: Graph) -> Conv:
    return next(op for op in reversed(graph.ops) if isinstance(op, Conv))


def _graph(graph: Graph, quantization: Quantization) -> Graph:
    scales, pending = quantization.scales, list(graph.ops)
    ops: list[Op] = []
    while pending:
        match op := pending.pop(0):
            case Conv() if graph.name == "decoder" and op is last_conv(graph):
                final = pending.pop(0) if pending and isinstance(pending[0], Activate) else None
                ops.append(_output(op, final, quantization.convs[op.name], scales))
            case Conv():
                ops.append(_conv(op, quantization.convs[op.name], scales))
            case Activate():
                ops.append(
                    _activation(
                        op, scales[op.name] * quantization.gains.get(op.name, np.ones(op.output.channels))
                    )
                )
            case Add():
                ops.append(IntAdd(op.input, op.output, op.skip))
            case Search():
                ops.append(_search(op, scales[op.input.name]))
            case Lookup():
                ops.append(_lookup(op, scales[op.name]))
            case _:
                ops.append(op)
    return replace(graph, ops=tuple(ops))


def _conv(op: Conv, rounded: RoundedConv, scales: dict[str, float]) -> IntConv:
    sum_scale = rounded.scale.astype(np.float64) * scales[op.input.name]
    ratio = sum_scale / scales[op.name]
    multiplier = 2 * np.rint(ratio * 2**31)
    if multiplier.max() > INT32_MAX:
        raise InputError(f"{op.name}: its weights are out of all proportion to its output")
    bias = _proved(op, rounded.weight, np.rint(rounded.bias / sum_scale + 0.5 / ratio))
    return IntConv(
        op.input, op.output, rounded.weight, bias, op.stride, op.dilation, multiplier.astype(np.int32)
    )


def _output(op: Conv, final: Op | None, rounded: RoundedConv, scales: dict[str, float]) -> IntOutput:
    function = final.function if isinstance(final, Activate) else None
    reach = 4.0 if function and function.kind == "tanh" else scales[op.name] * ONE
    knots = np.linspace(-reach, reach, CURVE_SEGMENTS + 1)
    curve = np.rint((activate(function, knots) if function else knots) * ONE).clip(-16 * ONE, 16 * ONE)
    sum_scale = float(rounded.scale[0]) * scales[op.input.name]
    fraction, exponent = math.frexp(sum_scale / (2 * reach) * (CURVE_SEGMENTS << CURVE_FRACTION_BITS))
    bias = _proved(op, rounded.weight, np.rint(rounded.bias.astype(np.float64) / sum_scale))
    fields = rounded.weight, bias, op.stride, op.dilation, round(fraction * 2**30), 30 - exponent
    return IntOutput(op.input, (final or op).output, *fields, curve.astype(np.int32))


def _proved(op: Conv, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    if largest_sum(weight, bias).max() > INT32_MAX:
        raise InputError(f"{op.name}: its sums could overflow 32 bits")
    return bias.astype(np.int32)


def _activation(op: Activate, scales: np.ndarray) -> Op:
    if op.function.kind == "leaky_relu":
        return IntLeakyRelu(op.input, op.output, min(round(op.function.alpha * ONE), INT16_MAX))
    return integer_elu(op, scales * ONE)


def _codebooks(codebooks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In int16, with each stage's scale."""
    scales = np.maximum(np.abs(codebooks).max(axis=(1, 2)).astype(np.float64), 1e-12) / INT16_MAX
    return np.rint(codebooks / scales[:, None, None]).astype(np.int16), scales


def _wide_shift(op: Op, weight: np.ndarray, bias: np.ndarray) -> int:
    """The most fraction bits that leave these weights in int16 and their sums in int32."""
    for shift in range(MAX_SHIFT, MIN_SHIFT - 1, -1):
        whole = np.rint(weight * 2**shift)
        if np.abs(whole).max() <= INT16_MAX and largest_sum(whole, (bias + 1) * 2**shift).max() <= INT32_MAX:
            return shift
    raise InputError(f"{op.name}: the quantizer's projections are out of all proportion to its codebooks")


def _search(op: Search, input_scale: float) -> IntSearch:
    dim = op.codebooks.shape[2]
    codebooks, codebook_scales = _codebooks(op.codebooks)
    cross, shifts, limits, norms = [], [], [], []
    for stage, (codebook, scale) in enumerate(zip(codebooks.astype(np.int64), codebook_scales, strict=True)):
        # In the codebook's units. A target far outside the codebook gains nothing from being exact.
        reach = float(np.clip(input_scale / scale, 1, 8)) * ONE
        half_norms = np.square(codebook).sum(axis=1) / 2
        worst_score = float((reach * np.abs(codebook).sum(axis=1) + half_norms).max())
        gain = min((INT32_MAX - 1) / max(worst_score, 1), INT16_MAX / reach)
        weight = -op.cross[stage] * np.repeat(codebook_scales, dim)
        weight[:, stage * dim : (stage + 1) * dim] = np.eye(dim) * input_scale
        weight *= gain / scale
        shifts.append(_wide_shift(op, weight, np.zeros(dim)))
        cross.append(np.rint(weight * 2 ** shifts[-1]))
        limits.append(int(reach * gain))
        norms.append(np.rint(half_norms * gain))
    arrays = np.array(cross, np.int16), np.array(shifts), np.array(limits), np.array(norms, np.int32)
    return IntSearch(op.input, op.output, codebooks, *arrays)


def _lookup(op: Lookup, output_scale: float) -> IntLookup:
    codebooks, codebook_scales = _codebooks(op.codebooks)
    weight = op.weight * np.repeat(codebook_scales, codebooks.shape[2]) / output_scale
    bias = op.bias.astype(np.float64).cumsum(axis=0) / output_scale
    shift = _wide_shift(op, weight, np.abs(bias).max(axis=0))
    weight, bias = np.rint(weight * 2**shift), np.rint(bias * 2**shift) + (1 << shift >> 1)
    return IntLookup(op.input, op.output, codebooks, weight.astype(np.int16), bias.astype(np.int32), shift)

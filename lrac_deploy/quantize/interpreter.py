"""The definition of each integer operator. The C gives the same bits on every instruction set.

Importing this module teaches `Stream` to run an integer graph.
"""

import numpy as np

from lrac_deploy.graph.interpreter import Stream, codewords, evaluate, windows
from lrac_deploy.graph.ir import ABSENT, Conv
from lrac_deploy.quantize.integer import (
    CURVE_FRACTION_BITS,
    CURVE_SEGMENTS,
    EXPONENTIALS,
    INT16_MAX,
    ONE,
    IntAdd,
    IntConv,
    IntElu,
    IntLeakyRelu,
    IntLookup,
    IntOutput,
    IntSearch,
)

__all__ = ["Stream"]


def saturate(x: np.ndarray) -> np.ndarray:
    return np.clip(x, -ONE, INT16_MAX).astype(np.int16)


def multiply_q15(a: np.ndarray, b: np.ndarray | int) -> np.ndarray:
    """Rounds ties up. One factor is never negative, so the result fits 16 bits."""
    return (a.astype(np.int32, copy=False) * b + (ONE >> 1)) >> 15


def _products(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Exact: the sums fit 32 bits, and float64 holds 53."""
    return (x.astype(np.float64).reshape(len(x), -1) @ matrix.reshape(len(matrix), -1).T).astype(np.int32)


def _sums(op: Conv, x: np.ndarray) -> np.ndarray:
    return _products(windows(op, x), op.weight) + op.bias


@evaluate.register
def _conv(op: IntConv, x: np.ndarray) -> np.ndarray:
    return saturate(_sums(op, x).astype(np.int64) * op.multiplier >> 32)


@evaluate.register
def _output(op: IntOutput, x: np.ndarray) -> np.ndarray:
    span = CURVE_SEGMENTS << CURVE_FRACTION_BITS
    position = np.clip((_sums(op, x).astype(np.int64) * op.multiplier >> op.shift) + span // 2, 0, span - 1)
    segment, fraction = np.divmod(position, 1 << CURVE_FRACTION_BITS)
    rise = (op.curve[segment + 1] - op.curve[segment]) * fraction + (1 << CURVE_FRACTION_BITS >> 1)
    return saturate(op.curve[segment] + (rise >> CURVE_FRACTION_BITS))


def exponential(u: np.ndarray, squarings: int) -> np.ndarray:
    """`exp(u * 2**squarings)` for `u <= 0`, both in Q15."""
    *lower, highest = INT16_MAX, *EXPONENTIALS[squarings]
    power = np.full_like(u, highest)
    for coefficient in reversed(lower):
        power = multiply_q15(power, u) + coefficient
    for _ in range(squarings):
        power = multiply_q15(power, power)
    return power


def exponential_at_zero(squarings: int) -> int:
    """Just short of one, which Q15 cannot hold."""
    return int(exponential(np.zeros(1, np.int32), squarings)[0])


@evaluate.register
def _elu(op: IntElu, x: np.ndarray) -> np.ndarray:
    power = exponential(np.clip(x, op.floor, 0) * op.stretch, op.squarings)
    negative = multiply_q15(power - exponential_at_zero(op.squarings), op.amplitude)
    return np.maximum(x, 0) + negative.astype(np.int16)


@evaluate.register
def _leaky_relu(op: IntLeakyRelu, x: np.ndarray) -> np.ndarray:
    return np.maximum(x, multiply_q15(x, op.slope)).astype(np.int16)


@evaluate.register
def _add(op: IntAdd, x: np.ndarray, skip: np.ndarray) -> np.ndarray:
    return saturate(x.astype(np.int32) + skip)


@evaluate.register
def _search(op: IntSearch, x: np.ndarray) -> np.ndarray:
    stages, _, dim = op.codebooks.shape
    codes, known = np.empty((len(x), stages), np.int32), x.copy()
    for stage, (codebook, shift, limit) in enumerate(zip(op.codebooks, op.shifts, op.limits, strict=True)):
        target = np.clip(_products(known, op.cross[stage]) + (1 << shift >> 1) >> shift, -limit, limit)
        codes[:, stage] = (_products(target, codebook) - op.norms[stage]).argmax(axis=1)
        known[:, stage * dim : (stage + 1) * dim] = codebook[codes[:, stage]]
    return codes


@evaluate.register
def _lookup(op: IntLookup, codes: np.ndarray) -> np.ndarray:
    bias = op.bias[(codes != ABSENT).sum(axis=1) - 1]
    return saturate(_products(codewords(op.codebooks, codes), op.weight) + bias >> op.shift)

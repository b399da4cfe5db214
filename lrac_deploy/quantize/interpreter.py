"""The definition of each integer operator. The C gives the same bits on every instruction set.

Importing this module teaches `Stream` to run an integer graph.
"""

import numpy as np

from lrac_deploy.graph.interpreter import Stream, codewords, evaluate, windows
from lrac_deploy.graph.ir import ABSENT, Conv
from lrac_deploy.quantize.elu import NarrowElu, WideElu
from lrac_deploy.quantize.fixed_point import multiply_q15, saturate
from lrac_deploy.quantize.integer import (
    CURVE_FRACTION_BITS,
    CURVE_SEGMENTS,
    IntAdd,
    IntConv,
    IntLeakyRelu,
    IntLookup,
    IntOutput,
    IntSearch,
)

__all__ = ["Stream"]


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


@evaluate.register
def _elu(op: NarrowElu | WideElu, x: np.ndarray) -> np.ndarray:
    return op(x)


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

"""The integer ELU: two ways to an exponential from rounding Q15 multiplies, chosen by the tensor's range."""

import math
from dataclasses import dataclass

import numpy as np

from lrac_deploy.graph.ir import Activate, Op
from lrac_deploy.quantize.fixed_point import INT16_MAX, ONE, multiply_q15

NARROW_RANGE = 4
FLAT_BELOW = -8

# By the number of squarings: exp(u) = c0 + c1 u + ... on [-1, 0], in Q15. Each is the least-squares fit of
# the ELU's relative error after squaring, so quiet signals are not distorted.
QUARTICS = {
    0: (INT16_MAX, 32765, 16321, 5184, 916),
    1: (INT16_MAX, 32765, 16330, 5205, 930),
    2: (INT16_MAX, 32767, 16346, 5251, 964),
}

# On [-1, 0], ((1 + v) (1 + shape v (1 + v)))^4 is close to exp(4 (1 + shape) v), and has its slope at zero.
SHAPE = 0.84  # The closest, within 0.0021. A channel departs from it a little, to make its constants whole.


@dataclass(frozen=True, eq=False)
class NarrowElu(Op):
    """For a range of `2**squarings` in every channel. `amplitude` is the ELU's alpha in steps."""

    squarings: int
    amplitude: int

    def exponential(self, u: np.ndarray) -> np.ndarray:
        *lower, highest = QUARTICS[self.squarings]
        power = np.full(u.shape, highest)
        for coefficient in reversed(lower):
            power = multiply_q15(power, u) + coefficient
        for _ in range(self.squarings):
            power = multiply_q15(power, power)
        return power

    @property
    def at_zero(self) -> int:
        return int(self.exponential(np.zeros(1, np.int32))[0])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        negative = multiply_q15(self.exponential(np.minimum(x, 0)) - self.at_zero, self.amplitude)
        return np.maximum(x, 0) + negative.astype(np.int16)


@dataclass(frozen=True, eq=False)
class WideElu(Op):
    """For larger ranges, one to each channel. With `u = root * v`, the cubic takes two multiplies:

    `(u + root) * (level + u * (u + root))`. Its fourth power is already in the channel's steps.
    """

    stretch: np.ndarray
    root: np.ndarray
    level: np.ndarray
    steep: bool  # With alpha over 1, the curve dips below its input.

    @property
    def floor(self) -> np.ndarray:
        return -(self.root // self.stretch)

    def exponential(self, x: np.ndarray) -> np.ndarray:
        u = np.clip(x, self.floor, 0) * self.stretch
        power = multiply_q15(u + self.root, multiply_q15(u + self.root, u) + self.level)
        power = multiply_q15(power, power)
        return multiply_q15(power, power)

    @property
    def at_zero(self) -> np.ndarray:
        return self.exponential(np.zeros_like(self.root))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        negative = (self.exponential(x) - self.at_zero).astype(np.int16)
        return np.maximum(x, 0) + negative if self.steep else np.maximum(x, negative)


def elu_ranges(need: np.ndarray, alpha: float) -> np.ndarray:
    """The least ranges, from `need` up, that one of the two forms can serve."""
    largest = max(need.max(), alpha, 1)
    if largest <= NARROW_RANGE:
        return np.full(len(need), 2.0 ** math.ceil(math.log2(largest)))
    # The stretch is whole, and large enough to keep `level` under one.
    stretch = np.ceil(np.maximum(_reach(need, alpha) / _per_stretch(SHAPE), alpha / 4))
    ranges = (stretch * _per_stretch(SHAPE)) ** (12 / 11) / alpha ** (1 / 11)
    # So is alpha in steps: a fraction would put a jump at zero, where quiet signals live.
    return alpha * ONE / np.rint(alpha * ONE / ranges).clip(min=1)


def integer_elu(op: Activate, ranges: np.ndarray) -> NarrowElu | WideElu:
    alpha = op.function.alpha
    if ranges.max() <= NARROW_RANGE:
        amplitude = min(round(alpha / ranges[0] * ONE), INT16_MAX)
        return NarrowElu(op.input, op.output, round(math.log2(ranges[0])), amplitude)
    stretch = np.rint(_reach(ranges, alpha) / _per_stretch(SHAPE)).clip(1, INT16_MAX)
    shapes = np.linspace(0.7, 0.95, 1000)
    shape = np.interp(_reach(ranges, alpha) / stretch, _per_stretch(shapes), shapes)
    root = stretch * 4 * (1 + shape) / ranges
    root, level = np.rint(np.array([root, root**2 / shape]) * ONE).clip(max=INT16_MAX).astype(np.int32)
    return WideElu(op.input, op.output, stretch.astype(np.int32), root, level, steep=alpha > 1)


# The exponent's scale needs `range * root = stretch * 4 * (1 + shape)`. The result's needs
# `(root * level)**4 = alpha / range`, with `level = root**2 / shape`. Together they say that
# `_reach(range) = stretch * _per_stretch(shape)`.
def _reach(ranges: np.ndarray, alpha: float) -> np.ndarray:
    return ranges ** (11 / 12) * alpha ** (1 / 12)


def _per_stretch(shape: np.ndarray | float) -> np.ndarray:
    return 4 * (1 + shape) / np.cbrt(shape)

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

# ((1 + v) (1 + SHAPE v (1 + v)))^4 is within 0.0021 of exp(RATE v) on [-1, 0], and has its slope at zero.
SHAPE = 0.84
RATE = 4 * (1 + SHAPE)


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
    # A stretch is whole, and `level` must stay under one.
    stretch = np.ceil(np.maximum(_stretch(need, alpha), alpha * SHAPE**-1.5 / RATE))
    return stretch * RATE / _root(stretch, alpha)


def integer_elu(op: Activate, ranges: np.ndarray) -> NarrowElu | WideElu:
    alpha = op.function.alpha
    if ranges.max() <= NARROW_RANGE:
        amplitude = min(round(alpha / ranges[0] * ONE), INT16_MAX)
        return NarrowElu(op.input, op.output, round(math.log2(ranges[0])), amplitude)
    stretch = np.rint(_stretch(ranges, alpha)).clip(1, INT16_MAX)
    root = _root(stretch, alpha)
    root, level = (np.rint(value * ONE).clip(max=INT16_MAX) for value in (root, root**2 / SHAPE))
    return WideElu(
        op.input, op.output, *(value.astype(np.int32) for value in (stretch, root, level)), alpha > 1
    )


# Two conditions tie a channel's range to its stretch: `range = stretch * RATE / root` gives the exponent its
# scale, and `(root * level)**4 = alpha / range`, with `level = root**2 / SHAPE`, gives the result its own.
def _root(stretch: np.ndarray, alpha: float) -> np.ndarray:
    return (alpha * SHAPE**4 / (stretch * RATE)) ** (1 / 11)


def _stretch(ranges: np.ndarray, alpha: float) -> np.ndarray:
    return ranges ** (11 / 12) * (alpha * SHAPE**4) ** (1 / 12) / RATE

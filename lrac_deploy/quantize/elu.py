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

# For x from -23 to 0 and y = x / 16, (1 + y + CURVATURE y^2)^16 is within 0.0004 of exp(x).
SQUARINGS = 4
CURVATURE = 0.476
FINEST_WIDE_RANGE = 10  # Times alpha. Finer steps would be lost in the rounding of the squares.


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
    """For larger ranges, one to each channel. The quadratic's 16th power is in the channel's steps."""

    stretch: np.ndarray  # Whole. It brings the part of a large range in which the ELU bends to [-1, 0].
    quadratic: np.ndarray  # [3, channels], the constant first
    steep: bool  # With alpha over 1, the curve dips below its input.

    @property
    def floor(self) -> np.ndarray:
        return -(ONE // self.stretch)

    def exponential(self, x: np.ndarray) -> np.ndarray:
        u = np.clip(x, self.floor, 0) * self.stretch
        constant, linear, square = self.quadratic
        power = multiply_q15(multiply_q15(u, square) + linear, u) + constant
        for _ in range(SQUARINGS):
            power = multiply_q15(power, power)
        return power

    @property
    def at_zero(self) -> np.ndarray:
        return self.exponential(np.zeros_like(self.stretch))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        negative = (self.exponential(x) - self.at_zero).astype(np.int16)
        return np.maximum(x, 0) + negative if self.steep else np.maximum(x, negative)


def elu_ranges(need: np.ndarray, alpha: float) -> np.ndarray:
    """The least ranges, from `need` up, that one of the two forms can serve."""
    largest = max(need.max(), alpha, 1)
    if largest <= NARROW_RANGE:
        return np.full(len(need), 2.0 ** math.ceil(math.log2(largest)))
    # Alpha is a whole number of steps: a fraction would put a jump at zero, where quiet signals live.
    return alpha * ONE / np.floor(alpha * ONE / need.clip(min=FINEST_WIDE_RANGE * alpha)).clip(min=1)


def integer_elu(op: Activate, ranges: np.ndarray) -> NarrowElu | WideElu:
    alpha = op.function.alpha
    if ranges.max() <= NARROW_RANGE:
        amplitude = min(round(alpha / ranges[0] * ONE), INT16_MAX)
        return NarrowElu(op.input, op.output, round(math.log2(ranges[0])), amplitude)
    power = 2**SQUARINGS
    constant = (alpha / ranges) ** (1 / power)
    stretch = np.ceil(ranges * constant / power).astype(np.int32)  # The least that keeps each term in Q15.
    slope = ranges / stretch / power
    terms = constant * np.array([slope**0, slope, CURVATURE * slope**2])
    quadratic = np.rint(terms * ONE).clip(max=INT16_MAX).astype(np.int32)
    return WideElu(op.input, op.output, stretch, quadratic, steep=alpha > 1)

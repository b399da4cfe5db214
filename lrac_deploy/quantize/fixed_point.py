"""The integer arithmetic that the operators are defined in."""

import numpy as np

ONE = 1 << 15  # 1.0 in Q15, and the size of the most negative activation.
INT16_MAX = ONE - 1
INT32_MAX = (1 << 31) - 1


def saturate(x: np.ndarray) -> np.ndarray:
    return np.clip(x, -ONE, INT16_MAX).astype(np.int16)


def multiply_q15(a: np.ndarray, b: np.ndarray | int) -> np.ndarray:
    """Rounds ties up. One factor is never negative, so the result fits 16 bits."""
    return (a.astype(np.int32, copy=False) * b + (ONE >> 1)) >> 15

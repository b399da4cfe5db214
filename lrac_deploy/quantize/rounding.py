"""Rounds one convolution's weights so that its output, not its weights, stays close."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky

from lrac_deploy.graph.interpreter import windows, with_history
from lrac_deploy.graph.ir import Conv
from lrac_deploy.quantize.fixed_point import INT32_MAX, ONE
from lrac_deploy.quantize.integer import largest_sum
from lrac_deploy.quantize.quantization import RoundedConv

LARGEST_WEIGHT = 127
DAMPING = 3e-4  # Keeps directions that calibration hardly excites from being sacrificed.
FIT_DAMPING = 1e-2
MAX_ROWS = 60_000
SEARCH_BUDGET = 1 << 28  # Multiply-accumulates spent on trying scales.
MAX_SCALES = 1024
BLOCK = 32


@dataclass(frozen=True)
class Statistics:
    """Of a convolution's input windows, as the layers rounded so far give them, and its output's error."""

    mean: np.ndarray  # [taps * inputs]
    covariance: np.ndarray  # [taps * inputs, taps * inputs]
    error_mean: np.ndarray  # [outputs]
    error_covariance: np.ndarray  # [taps * inputs, outputs]

    @classmethod
    def of(cls, op: Conv, x: np.ndarray, wanted: np.ndarray) -> "Statistics":
        """`x` is the input that the layer will get, and `wanted` the float model's output."""
        chosen = slice(None, None, len(wanted) // MAX_ROWS * 2 + 1)
        rows = np.array(windows(op, with_history(op, x))[chosen]).reshape(-1, op.weight[0].size)
        error = wanted[chosen] - rows @ op.weight.reshape(len(op.weight), -1).T - op.bias
        mean = rows.mean(axis=0, dtype=np.float64)
        rows -= mean.astype(np.float32)
        # Long sums in float32 drift far enough to make the matrix indefinite.
        covariance = sum(
            (piece.T @ piece for piece in np.array_split(rows, len(rows) // 1024 + 1)), np.zeros(1)
        )
        return cls(
            mean, covariance / len(rows), error.mean(axis=0, dtype=np.float64), rows.T @ error / len(rows)
        )

    def over(self, into: np.ndarray, out_of: np.ndarray) -> "Statistics":
        """The same, with the input's and the output's channels divided by these gains."""
        into = np.resize(into, len(self.mean))
        covariance, error_covariance = self.covariance / np.outer(into, into), self.error_covariance / out_of
        return Statistics(
            self.mean / into, covariance, self.error_mean / out_of, error_covariance / into[:, None]
        )

    def damped(self, damping: float) -> np.ndarray:
        variances = self.covariance.diagonal()
        return self.covariance + np.diag(damping * (variances + variances.mean()) + 1e-12)


def round_conv(op: Conv, statistics: Statistics, least_scale: np.ndarray | float = 1e-12) -> RoundedConv:
    """Refits the weights to undo the earlier layers' errors, rounds them, and corrects the bias."""
    original = op.weight.reshape(len(op.weight), -1).astype(np.float64)
    weight = original + cho_solve(cho_factor(statistics.damped(FIT_DAMPING)), statistics.error_covariance).T
    scale = np.maximum(np.abs(weight).max(axis=1) / LARGEST_WEIGHT, least_scale)
    # A long row of large weights could overflow, so it gets coarser steps.
    scale = np.maximum(
        scale, largest_sum(np.abs(weight) + scale[:, None] / 2, np.zeros(1)) / (INT32_MAX - ONE**2 / 2)
    )
    whole, scale = _best_scales(weight, scale, statistics.damped(DAMPING))
    bias = op.bias + statistics.error_mean + (original - whole * scale[:, None]) @ statistics.mean
    return RoundedConv(whole.reshape(op.weight.shape).astype(np.int8), scale, bias.astype(np.float32))


def _best_scales(weight: np.ndarray, least: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rounds each row at many scales and keeps the best: a short row may fit one grid very well."""
    outputs, columns = weight.shape
    count = int(np.clip(SEARCH_BUDGET // (outputs * columns * (columns + 512)), 1, MAX_SCALES))
    stretch = 1 + np.arange(count) / count * min(0.5, 4 / columns + 0.01)
    scales = (least[:, None] * stretch).astype(np.float32)
    whole, loss = _compensated((weight[:, None] / scales[..., None]).reshape(-1, columns), hessian)
    best = np.arange(outputs), (loss.reshape(scales.shape) * np.square(scales, dtype=float)).argmin(axis=1)
    return whole.reshape(outputs, count, columns)[best], scales[best]


def _compensated(weight: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """GPTQ: rounds a column at a time, and moves the columns still free to make up for it.

    Returns the whole numbers, and each row's squared output error.
    """
    order = _order(hessian)
    factor = cholesky(hessian[np.ix_(order, order)])
    feedback = factor / factor.diagonal()[:, None]
    wanted = np.ascontiguousarray(weight.T[order])
    error = np.zeros_like(wanted)
    for end in range(len(order), 0, -BLOCK):
        start = max(0, end - BLOCK)
        aims = wanted[start:end] + feedback[start:end, end:] @ error[end:]
        for i in reversed(range(start, end)):
            aim = aims[i - start] + feedback[i, i + 1 : end] @ error[i + 1 : end]
            error[i] = wanted[i] - np.rint(aim).clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
    return np.rint(wanted - error)[np.argsort(order)].T, np.square(factor @ error).sum(axis=0)


def _order(hessian: np.ndarray) -> np.ndarray:
    """The strongest inputs last: they are rounded first, while most others can make up for them."""
    return np.argsort(hessian.diagonal(), kind="stable")

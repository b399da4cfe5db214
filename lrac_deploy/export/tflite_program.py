"""The operators that TFLite's runtimes lack, built from those that they all have."""

import numpy as np

from lrac_deploy.export.frame.program import FLOAT, TANH_REACH, Encoding, Program, Value
from lrac_deploy.model.architecture import Activation

# With t = tanh(m / 2), 1 - exp(-m) is 2t / (1 + t). Its minimax fit is c1 t + c2 t^2 + ..., with these c.
ELU_POLYNOMIAL = 1.997897, -1.949088, 1.657197, -0.966169, 0.260298
LARGEST = np.iinfo(np.int16).max


class TfliteProgram(Program):
    def activate(self, x: Value, function: Activation, encoding: Encoding, gains: np.ndarray | None) -> Value:
        if function.kind == "elu" and encoding.dtype == np.int16:
            return self._elu(x, function.alpha, encoding, np.ones(1) if gains is None else gains)
        if function.kind == "elu" and function.alpha != 1:
            x = super().activate(x, function, x.encoding, gains)
            function = Activation("leaky_relu", function.alpha)
        if function.kind == "tanh" and encoding != FLOAT:
            encoding = encoding.holding(1)  # The kernels know no other scale.
        return super().activate(x, function, encoding, gains)

    def argmax(self, scores: Value, resolution: float) -> Value:
        """Vela refuses a whole file over an ARG_MAX of more than 8 bits, so it gets the shortfalls."""
        if any(value.quantized for value in self.inputs):
            shortfall = self.node("sub", scores, self.node("reduce_max", scores, shape=(1, 1)))
            scores = self.convert(shortfall, Encoding.of(np.int8, max(resolution, 1e-20)))
        return super().argmax(scores, resolution)

    def _elu(self, x: Value, alpha: float, encoding: Encoding, gains: np.ndarray) -> Value:
        """Exact from zero up. Below, a polynomial in tanh by Horner's rule, each step at its own scale."""
        halves = encoding.holding(min(x.encoding.reach / 2, TANH_REACH))
        half_magnitude = self.node("mul", x, self._numbers(-gains / 2), encoding=halves, rectified=True)
        term = t = self.node("tanh", half_magnitude, encoding=encoding.holding(1))
        values = grid = np.linspace(0, 1, 257)
        *lower, highest = ELU_POLYNOMIAL
        for coefficient in np.array(lower[::-1]) / highest:
            values = values + coefficient
            term = self.node("add", term, self._numbers(np.array([coefficient])), encoding=_holding(values))
            values = values * grid
            term = self.node("mul", term, t, encoding=_holding(values))
        amplitudes = -alpha * highest / gains
        reach = min(alpha / gains.min(), encoding.reach)
        below = self.node("mul", term, self._numbers(amplitudes), encoding=encoding.holding(reach))
        return self.node("add", self.node("relu", x), below, encoding=encoding)

    def _numbers(self, numbers: np.ndarray) -> Value:
        encoding = _holding(numbers)
        return self.constant(np.rint(numbers / encoding.scale), encoding)


def _holding(values: np.ndarray) -> Encoding:
    return Encoding.of(np.int16, np.abs(values).max() / LARGEST)

"""A list of the plain tensor operators that every runtime has, with static shapes.

A signal is `[1, 1, steps, channels]`, and a convolution's weights are `[outputs, 1, taps, inputs]`.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lrac_deploy.model.architecture import Activation
from lrac_deploy.quantize.quantization import RoundedConv

TIME = 2
TANH_REACH = 4.0  # Beyond it a tanh is flat, so its input needs no more range.
MAX_CONCATENATED = 10  # TFLite Micro's limit.


@dataclass(frozen=True)
class Encoding:
    """A quantized value is worth its integer times `scale`. Any other has no scale."""

    dtype: np.dtype
    scale: float | None = None

    @classmethod
    def of(cls, dtype: DTypeLike, scale: float | None = None) -> "Encoding":
        return cls(np.dtype(dtype), None if scale is None else float(np.float32(scale)))

    @property
    def reach(self) -> float:
        return (self.scale or 1) * -np.iinfo(self.dtype).min

    def holding(self, reach: float) -> "Encoding":
        """The same integers, spread over `-reach` to `reach`."""
        return Encoding.of(self.dtype, reach / -np.iinfo(self.dtype).min)


FLOAT = Encoding.of(np.float32)
INDEX = Encoding.of(np.int32)
PCM = Encoding.of(np.int16).holding(1)


@dataclass(eq=False)
class Value:
    name: str
    shape: tuple[int, ...]
    encoding: Encoding
    data: np.ndarray | None = None  # A constant's.
    row_scales: np.ndarray | None = None  # Quantized weights and biases have a scale for each output.

    @property
    def scale(self) -> float:
        return self.encoding.scale or 1.0

    @property
    def quantized(self) -> bool:
        return self.encoding.scale is not None or self.row_scales is not None


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: tuple[Value, ...]
    output: Value
    options: dict[str, Any]


@dataclass
class Program:
    nodes: list[Node] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    layer: str = ""  # New values are named after it.
    _count: int = 0

    def input(self, name: str, shape: tuple[int, ...], encoding: Encoding) -> Value:
        self.inputs.append(Value(name, shape, encoding))
        return self.inputs[-1]

    def output(self, name: str, value: Value) -> None:
        value.name = name
        self.outputs.append(value)

    def constant(self, data: Any, encoding: Encoding, row_scales: np.ndarray | None = None) -> Value:
        data = np.asarray(data, encoding.dtype)
        return Value(self._name("constant"), data.shape, encoding, data, row_scales)

    def node(self, kind: str, *inputs: Value, **options: Any) -> Value:
        """Appends an operator. Its output is like its first input but for any `shape` or `encoding`."""
        shape, encoding = options.pop("shape", inputs[0].shape), options.pop("encoding", inputs[0].encoding)
        self.nodes.append(Node(kind, inputs, Value(self._name(kind), shape, encoding), options))
        return self.nodes[-1].output

    def reshape(self, x: Value, *shape: int) -> Value:
        return x if shape == x.shape else self.node("reshape", x, shape=shape)

    def slice(self, x: Value, axis: int, start: int, length: int) -> Value:
        return self.node("slice", x, shape=_resized(x.shape, axis, length), axis=axis, start=start)

    def concat(self, parts: list[Value], axis: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        if len(parts) > MAX_CONCATENATED:
            return self.concat([self.concat(parts[:MAX_CONCATENATED], axis), *parts[MAX_CONCATENATED:]], axis)
        length = sum(part.shape[axis] for part in parts)
        return self.node("concat", *parts, shape=_resized(parts[0].shape, axis, length), axis=axis)

    def convert(self, x: Value, encoding: Encoding) -> Value:
        return x if encoding == x.encoding else self.node("convert", x, encoding=encoding)

    def relabel(self, x: Value, encoding: Encoding) -> Value:
        """The same integers under another scale: a multiplication that loses nothing."""
        if encoding == x.encoding:
            return x
        ratio = Encoding.of(encoding.dtype, (encoding.scale or 1) / x.scale)
        return self.node("mul", x, self.constant([1], ratio), encoding=encoding)

    def activate(self, x: Value, function: Activation, encoding: Encoding, gains: np.ndarray | None) -> Value:
        """With gains, it is `function(x * gains) / gains`."""
        return self.node(function.kind, x, encoding=encoding, alpha=function.alpha, gains=gains)

    def conv(
        self, x: Value, weight: Value, bias: Value, encoding: Encoding, stride: int = 1, dilation: int = 1
    ) -> Value:
        outputs, _, taps, _ = weight.shape
        shape = 1, 1, (x.shape[TIME] - (taps - 1) * dilation - 1) // stride + 1, outputs
        return self.node(
            "conv", x, weight, bias, shape=shape, encoding=encoding, stride=stride, dilation=dilation
        )

    def rounded_weights(self, x: Value, conv: RoundedConv) -> tuple[Value, Value]:
        """The weights and the bias of an integer convolution of `x`."""
        sum_scales = (conv.scale * x.scale).astype(np.float32)
        bias = np.rint(conv.bias / sum_scales.astype(np.float64))
        return (
            self.constant(conv.weight[:, None], Encoding.of(np.int8), conv.scale.astype(np.float32)),
            self.constant(bias, Encoding.of(np.int32), sum_scales),
        )

    def dense(self, x: Value, weight: Value, bias: Value) -> Value:
        return self.node("dense", x, weight, bias, shape=(1, weight.shape[0]))

    def argmax(self, scores: Value, resolution: float) -> Value:
        """The first of the greatest scores. Those within `resolution` of each other may count as equal."""
        return self.node("argmax", scores, shape=(1,), encoding=INDEX)

    def gather(self, table: Value, rows: Value) -> Value:
        return self.node("gather", table, rows, shape=(*rows.shape, table.shape[1]))

    def _name(self, kind: str) -> str:
        self._count += 1
        return f"{self.layer}/{kind}_{self._count}"


def _resized(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])

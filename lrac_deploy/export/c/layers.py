"""Regroups an integer graph into the C's layers: a convolution, then one pass for all that follows it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from lrac_deploy.graph.ir import Add, Conv, Delay, Graph, Mask, Op, Search, Tensor, Unfold
from lrac_deploy.quantize.elu import NarrowElu, WideElu
from lrac_deploy.quantize.integer import IntConv, IntLeakyRelu, IntLookup, IntOutput

BLOCK = 8  # Channels are padded to a multiple of this.
IntActivation = NarrowElu | WideElu | IntLeakyRelu
Form = Literal["plain", "operand", "activated"]


@dataclass(eq=False)
class Buffer:
    """A tensor in the arena: its history, then its frame. Lengths count int16 values."""

    form: Form
    history: int
    frame: int
    masked: int  # How many of the stream's first values lie before time zero.
    written: int  # The layers that write and read it, by their place in the order.
    read: int
    offset: int = 0


@dataclass
class Kernel:
    """A convolution in padded channels."""

    weight: np.ndarray  # [outputs, taps, inputs]
    bias: np.ndarray
    steps: int
    stride: int
    dilation: int
    source: Buffer


@dataclass
class Layer:
    name: str
    op: Op | None  # None takes the PCM in.
    values: int
    width: int  # Channels of each step of the result, before padding.
    multiplier: np.ndarray  # By padded channel.
    kernel: Kernel | None = None
    skip: Buffer | None = None
    activation: IntActivation | None = None
    results: dict[Form, Buffer] = field(default_factory=dict)


def padded(channels: int, multiple: int = BLOCK) -> int:
    return -(-channels // multiple) * multiple


def pad_axis(array: np.ndarray, axis: int, multiple: int = BLOCK, value: int = 0) -> np.ndarray:
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths, constant_values=value)


def pad_channels(array: np.ndarray, width: int) -> np.ndarray:
    """Pads each run of `width` entries along the first axis."""
    return pad_axis(array.reshape(-1, width, *array.shape[1:]), 1).reshape(-1, *array.shape[1:])


class Program:
    """One direction's layers, and the buffer that holds its output."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.layers: list[Layer] = []
        self._writers: dict[Tensor, int] = {}
        self._producers = {op.output: op for op in graph.ops}
        if isinstance(graph.ops[0], Conv):
            self._take_pcm()
        for op in graph.ops:
            if isinstance(op, IntLookup):
                multiplier = np.full(padded(op.output.channels), 1 << 32 - op.shift)
                self._append(op.output, Layer(op.name, op, len(multiplier), op.output.channels, multiplier))
            elif isinstance(op, Conv):
                self._convolution(op)
            elif isinstance(op, Add):
                self.layers[-1].skip = self._buffer(op.skip, "plain", 0, len(self.layers) - 1)
                self._writers[op.output] = len(self.layers) - 1
        last = graph.ops[-1]
        self.output = self._buffer(last.input if isinstance(last, Search) else last.output, "plain", 0)

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(buffer for layer in self.layers for buffer in layer.results.values()))

    def _append(self, result: Tensor, layer: Layer) -> None:
        self._writers[result] = len(self.layers)
        self.layers.append(layer)

    def _take_pcm(self) -> None:
        samples = self.graph.input.steps
        values = samples // _phases(samples) * BLOCK
        self._append(
            self.graph.input,
            Layer(self.graph.input.name, None, values, _phases(samples), np.full(BLOCK, 1 << 30)),
        )

    def _convolution(self, op: Conv) -> None:
        reader = next(iter(self.graph.readers(op.output)), None)
        width = reader.output.channels if isinstance(reader, Unfold) else op.output.channels
        history = op.history
        if op.input == self.graph.input:
            op = _from_phases(op)
            history = op.history * _phases(op.input.steps)
        elif isinstance(op, IntOutput):
            op = _to_phases(op)
            width = len(op.weight)
        source = self._buffer(op.input, "operand", history)
        weight, bias = pad_axis(pad_channels(op.weight, width), 2), pad_channels(op.bias, width)
        steps = source.frame // weight.shape[2] // op.stride
        kernel = Kernel(weight, bias, steps, op.stride, op.dilation, source)
        multiplier = pad_channels(op.multiplier, width) if isinstance(op, IntConv) else np.zeros(0)
        self._append(op.output, Layer(op.name, op, steps * len(weight), width, multiplier, kernel))

    def _buffer(self, tensor: Tensor, form: Form, history: int, reader: int | None = None) -> Buffer:
        """Has the layer behind a tensor store it, with the activation, mask and delay that lie between."""
        steps, masked, activation = tensor.steps, 0, None
        while tensor not in self._writers:
            op = self._producers[tensor]
            if isinstance(op, Delay):
                history += op.history
            elif isinstance(op, Mask):
                masked = op.input.delay
            elif isinstance(op, IntActivation):
                form, activation = "activated", op
            tensor = op.input
        written = self._writers[tensor]
        layer = self.layers[written]
        layer.activation = activation or layer.activation
        step = 1 if isinstance(layer.op, IntOutput) else layer.values // steps
        read = len(self.layers) if reader is None else reader
        buffer = Buffer(form, history * step, steps * step, masked * step, written, read)
        if form == "plain" and not history and layer.skip and not layer.skip.history:
            buffer, layer.skip.read = layer.skip, read  # The residual path is updated in place.
        layer.results[form] = buffer
        return buffer


def _phases(samples: int) -> int:
    return math.gcd(samples, BLOCK)


def _from_phases(op: Conv) -> Conv:
    """The first convolution, taking several samples as the channels of one step."""
    assert isinstance(op, IntConv)
    phases, outputs = _phases(op.input.steps), len(op.weight)
    history = padded(op.history, phases)
    weight = np.zeros((phases, outputs, history + phases), np.int8)
    for phase in range(phases):
        weight[phase, :, history + phase - op.history :][:, : op.taps] = op.weight[..., 0]
    return replace(
        op,
        weight=weight.reshape(phases * outputs, -1, phases),
        bias=np.tile(op.bias, phases),
        multiplier=np.tile(op.multiplier, phases),
    )


def _to_phases(op: IntOutput) -> IntOutput:
    """The last convolution, giving several samples as the channels of one step."""
    phases = _phases(op.input.steps)
    weight = [np.pad(op.weight[0], ((phase, phases - 1 - phase), (0, 0))) for phase in range(phases)]
    return replace(op, weight=np.array(weight), bias=np.tile(op.bias, phases), stride=phases)

"""Prints a streaming graph as the program of one frame."""

import math
from importlib.metadata import version

import numpy as np

from lrac_deploy.export.frame import rvq
from lrac_deploy.export.frame.program import FLOAT, INDEX, TANH_REACH, TIME, Encoding, Program, Value
from lrac_deploy.export.frame.state import NEXT, State
from lrac_deploy.graph.ir import (
    ABSENT,
    Activate,
    Add,
    Codec,
    Conv,
    Delay,
    Graph,
    Lookup,
    Mask,
    Op,
    Search,
    Unfold,
)
from lrac_deploy.model.model import Model
from lrac_deploy.quantize.quantization import Quantization, RoundedConv, dither

LANES = 8


def print_frame(program: Program, graph: Graph, quantization: Quantization | None, pcm: Encoding) -> None:
    """The first input and output are `pcm` and `codes`, one way or the other. The rest is state."""
    printer = _Printer(program, graph, quantization)
    program.layer = graph.input.name
    if isinstance(graph.ops[-1], Search):
        x = printer.pcm_in(program.input("pcm", (graph.input.steps,), pcm))
        program.output("codes", printer.layers(x))
    else:
        x = printer.layers(program.input("codes", (graph.input.channels,), INDEX))
        program.output("pcm", program.convert(printer.pcm_out(x), pcm))
    printer.state.close()


def description(graph: Graph) -> str:
    return (
        f"Streaming LRAC {graph.name}: one frame a call. Each state_* input starts as zeros, then takes the "
        f"{NEXT}state_* output of the call before. A code of {ABSENT} marks a stage that was not sent."
    )


def metadata(model: Model, codec: Codec, quantization: Quantization | None) -> dict[str, str]:
    return {
        "producer": f"lrac-deploy {version('lrac-deploy')}",
        "model_fingerprint": model.fingerprint,
        "precision": quantization.precision if quantization else "float32",
        "sample_rate": str(model.config.sampling_rate),
        "frame_samples": str(codec.frame_samples),
        "delay_samples": str(codec.delay_samples),
        "stages": str(codec.stages),
        "codebook_size": str(model.config.bins),
        "stages_by_kbps": ",".join(f"{rate:g}:{stages}" for rate, stages in model.config.rates.items()),
    }


class _Printer:
    def __init__(self, program: Program, graph: Graph, quantization: Quantization | None) -> None:
        self.program = program
        self.graph = graph
        self.quantization = quantization
        self.state = State(program)
        self.convs = [op for op in graph.ops if isinstance(op, Conv)]
        tail = graph.ops[graph.ops.index(self.convs[-1]) :]
        self.final_activation = next((op for op in tail if isinstance(op, Activate)), None)

    def pcm_in(self, pcm: Value) -> Value:
        """With 8-bit activations, the first convolution takes dithered copies of each sample."""
        program, encoding = self.program, self.encoding(self.graph.input.name)
        x = program.reshape(pcm, 1, 1, *pcm.shape, 1)
        copies = self.quantization.convs[self.convs[0].name].weight.shape[2] if self.quantization else 1
        if copies > 1:
            offsets = program.constant(dither(copies).reshape(1, 1, 1, -1) * encoding.scale, FLOAT)
            x = program.node("add", x, offsets, shape=(1, 1, *pcm.shape, copies))
        return program.convert(x, encoding)

    def layers(self, x: Value) -> Value:
        values = {self.graph.input: x}
        for op in self.graph.ops:
            self.program.layer = op.name
            if op is not self.final_activation:
                x = self.print(op, *(values[tensor] for tensor in op.inputs))
            values[op.output] = x
        return x

    def pcm_out(self, x: Value) -> Value:
        """The final activation keeps zero at zero, so it can wait until any copies have been averaged."""
        program = self.program
        program.layer = "decoder.pcm"
        if x.shape[-1] > 1:
            x = program.node("mean", program.convert(x, FLOAT), shape=(*x.shape[:-1], 1))
        if self.final_activation:
            x = program.activate(x, self.final_activation.function, x.encoding, None)
        return program.reshape(x, x.shape[TIME])

    def encoding(self, name: str) -> Encoding:
        if not self.quantization:
            return FLOAT
        return Encoding.of(self.quantization.activation_type, self.quantization.scales[name])

    def print(self, op: Op, x: Value, *others: Value) -> Value:
        program = self.program
        match op:
            case Conv():
                return self.conv(op, x)
            case Activate():
                gains = self.quantization.gains.get(op.name) if self.quantization else None
                return program.activate(x, op.function, self.encoding(op.name), gains)
            case Add():
                return program.node("add", x, *others, encoding=self.encoding(op.name))
            case Delay():
                delayed = program.slice(self.state.extended(x, op.history), TIME, 0, op.input.steps)
                return program.relabel(delayed, x.encoding)
            case Mask():
                return program.node("mul", x, self.state.mask(op.input, x.encoding))
            case Unfold():
                return program.reshape(x, 1, 1, op.output.steps, math.prod(x.shape) // op.output.steps)
            case Search():
                return rvq.search(program, op, x)
            case Lookup():
                return rvq.lookup(program, op, x, self.encoding(op.name))
        raise NotImplementedError(type(op))

    def conv(self, op: Conv, x: Value) -> Value:
        program, encoding, final = self.program, self.encoding(op.name), self.final_activation
        window = self.state.extended(x, op.history) if op.history else x
        rounded = self.quantization.convs[op.name] if self.quantization else None
        fold = _fold(op, len((rounded or op).weight))
        if rounded:
            scale = np.tile(rounded.scale * np.float32(x.scale / window.scale), fold)
            rounded = RoundedConv(_folded(rounded.weight, fold), scale, np.tile(rounded.bias, fold))
            weight, bias = program.rounded_weights(window, rounded)
            if op is self.convs[-1] and final and final.function.kind == "tanh":
                encoding = encoding.holding(min(encoding.reach, TANH_REACH))
        else:
            weight = program.constant(_folded(op.weight, fold)[:, None], FLOAT)
            bias = program.constant(np.tile(op.bias, fold), FLOAT)
        y = program.conv(window, weight, bias, encoding, op.stride * fold, op.dilation)
        return program.reshape(y, 1, 1, op.output.steps, y.shape[-1] // fold)


def _fold(op: Conv, outputs: int) -> int:
    """How many steps to compute as one. Kernels vectorize over outputs, and a lone output fills one lane."""
    if outputs * op.stride * op.dilation > 1:
        return 1
    return math.gcd(op.output.steps, LANES)


def _folded(weight: np.ndarray, fold: int) -> np.ndarray:
    return np.concatenate([np.pad(weight, ((0, 0), (step, fold - 1 - step), (0, 0))) for step in range(fold)])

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
from lrac_deploy.quantize.quantization import Quantization, RoundedConv

LANES = 8


def print_frame(program: Program, graph: Graph, quantization: Quantization | None, pcm: Encoding) -> None:
    """The first input and output are `pcm` and `codes`, one way or the other. The rest is state."""
    printer = _Printer(program, graph, quantization)
    source, encodes = graph.input, isinstance(graph.ops[-1], Search)
    program.layer = source.name
    if encodes:
        x = program.convert(program.input("pcm", (source.steps,), pcm), printer.encoding(source.name))
        x = program.reshape(x, 1, 1, source.steps, 1)
    else:
        x = program.input("codes", (source.channels,), INDEX)
    values = {source: x}
    for op in graph.ops:
        program.layer = op.name
        x = values[op.output] = printer.print(op, *(values[tensor] for tensor in op.inputs))
    if encodes:
        program.output("codes", x)
    else:
        program.output("pcm", program.convert(program.reshape(x, graph.output.steps), pcm))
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
                return program.reshape(
                    x, 1, 1, op.output.steps, x.shape[TIME] * x.shape[-1] // op.output.steps
                )
            case Search():
                return rvq.search(program, op, x)
            case Lookup():
                return rvq.lookup(program, op, x, self.encoding(op.name))
        raise NotImplementedError(type(op))

    def conv(self, op: Conv, x: Value) -> Value:
        program, encoding = self.program, self.encoding(op.name)
        window = self.state.extended(x, op.history) if op.history else x
        fold = _fold(op)
        if self.quantization:
            rounded = self.quantization.convs[op.name]
            scale = np.tile(rounded.scale * np.float32(x.scale / window.scale), fold)
            rounded = RoundedConv(_folded(rounded.weight, fold), scale, np.tile(rounded.bias, fold))
            weight, bias = program.rounded_weights(window, rounded)
            if any(map(_is_tanh, self.graph.readers(op.output))):
                encoding = encoding.holding(min(encoding.reach, TANH_REACH))
        else:
            weight = program.constant(_folded(op.weight, fold)[:, None], FLOAT)
            bias = program.constant(np.tile(op.bias, fold), FLOAT)
        y = program.conv(window, weight, bias, encoding, op.stride * fold, op.dilation)
        return program.reshape(y, 1, 1, op.output.steps, y.shape[-1] // fold)


def _fold(op: Conv) -> int:
    """How many steps to compute as one. Kernels vectorize over outputs, and a lone output fills one lane."""
    if op.output.channels * op.stride * op.dilation > 1:
        return 1
    return math.gcd(op.output.steps, LANES)


def _folded(weight: np.ndarray, fold: int) -> np.ndarray:
    return np.concatenate([np.pad(weight, ((0, 0), (step, fold - 1 - step), (0, 0))) for step in range(fold)])


def _is_tanh(op: Op) -> bool:
    return isinstance(op, Activate) and op.function.kind == "tanh"

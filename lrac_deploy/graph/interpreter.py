"""Runs a graph in NumPy. This is the definition of each float operator."""

from functools import singledispatch

import numpy as np

from lrac_deploy.graph.ir import ABSENT, Activate, Add, Conv, Delay, Graph, Lookup, Mask, Op, Search, Unfold
from lrac_deploy.model.architecture import Activation

CHUNK_FRAMES = 50  # Keeps the work in cache and the memory constant.


class Stream:
    """A graph with its state. Offline is one call on a fresh stream."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.frames = 0
        self.histories: dict[str, np.ndarray] = {}

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Whole frames, `[steps, channels]`, in and out."""
        size = CHUNK_FRAMES * self.graph.input.steps
        chunks = [values[start : start + size] for start in range(0, len(values), size)]
        outputs = [self.trace(chunk)[self.graph.output.name] for chunk in chunks]
        return np.concatenate(outputs) if outputs else np.zeros((0, self.graph.output.channels), values.dtype)

    def trace(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Every tensor's value for the next frames."""
        tensors = {self.graph.input.name: values}
        for op in self.graph.ops:
            tensors[op.name] = self.step(op, *(tensors[tensor.name] for tensor in op.inputs))
        self.frames += len(values) // self.graph.input.steps
        return tensors

    def step(self, op: Op, x: np.ndarray, *others: np.ndarray) -> np.ndarray:
        if isinstance(op, Mask):
            return _masked(x, op.input.delay - self.frames * op.input.steps)
        if op.history:
            x = with_history(op, x, self.histories.get(op.name))
            self.histories[op.name] = x[-op.history :].copy()
        return evaluate(op, x, *others)


def with_history(op: Op, x: np.ndarray, history: np.ndarray | None = None) -> np.ndarray:
    return np.concatenate([np.zeros((op.history, x.shape[1]), x.dtype) if history is None else history, x])


def windows(op: Conv, x: np.ndarray) -> np.ndarray:
    """A view of what each output step sees of `x`, history included: `[steps, taps, inputs]`."""
    spans = np.lib.stride_tricks.sliding_window_view(x, op.history + op.stride, axis=0)
    return spans[:: op.stride, :, :: op.dilation].transpose(0, 2, 1)


def activate(function: Activation, x: np.ndarray) -> np.ndarray:
    if function.kind == "tanh":
        return np.tanh(x)
    negative = np.minimum(x, 0)
    if function.kind == "elu":
        np.expm1(negative, out=negative)
    negative *= function.alpha
    return np.add(negative, np.maximum(x, 0), out=negative)


def codewords(codebooks: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each frame's codewords laid end to end, with zeros for absent stages."""
    chosen = codebooks[np.arange(len(codebooks)), codes] * (codes != ABSENT)[..., None]
    return chosen.reshape(len(codes), -1)


@singledispatch
def evaluate(op: Op, x: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """An operator's output, given its input with the history in front."""
    raise NotImplementedError(type(op))


@evaluate.register
def _conv(op: Conv, x: np.ndarray) -> np.ndarray:
    matrix = op.weight.reshape(len(op.weight), -1)
    return np.ascontiguousarray(windows(op, x)).reshape(-1, matrix.shape[1]) @ matrix.T + op.bias


@evaluate.register
def _activate(op: Activate, x: np.ndarray) -> np.ndarray:
    return activate(op.function, x)


@evaluate.register
def _add(op: Add, x: np.ndarray, skip: np.ndarray) -> np.ndarray:
    return x + skip


@evaluate.register
def _delay(op: Delay, x: np.ndarray) -> np.ndarray:
    return x[: -op.history]


@evaluate.register
def _unfold(op: Unfold, x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, op.output.channels)


@evaluate.register
def _search(op: Search, x: np.ndarray) -> np.ndarray:
    stages, _, dim = op.codebooks.shape
    codes = np.full((len(x), stages), ABSENT)
    for stage, codebook in enumerate(op.codebooks.astype(np.float64)):
        target = x[:, stage * dim : (stage + 1) * dim] - codewords(op.codebooks, codes) @ op.cross[stage].T
        codes[:, stage] = (np.square(codebook).sum(axis=1) / 2 - target @ codebook.T).argmin(axis=1)
    return codes


@evaluate.register
def _lookup(op: Lookup, codes: np.ndarray) -> np.ndarray:
    return codewords(op.codebooks, codes) @ op.weight.T + (codes != ABSENT).astype(np.float32) @ op.bias


def _masked(x: np.ndarray, steps: int) -> np.ndarray:
    if steps > 0:
        x = x.copy()
        x[:steps] = 0
    return x

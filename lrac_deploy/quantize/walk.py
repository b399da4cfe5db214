"""Takes calibration audio through a codec one operator at a time."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from lrac_deploy.graph.interpreter import Stream
from lrac_deploy.graph.ir import ABSENT, Add, Graph, Op, Search

Tensors = dict[str, np.ndarray]


def walk(
    graph: Graph,
    values: np.ndarray,
    heard: np.ndarray,
    round_op: Callable[[Op, Tensors, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Runs the float graph on `values` beside a rounded one on `heard`, and gives the next graph's input.

    `round_op` gets an operator, the rounded tensors so far and the float output, and returns its own. So each
    layer is rounded knowing the errors of those before it.
    """
    exact, rounded = {graph.input.name: values}, {graph.input.name: heard}
    for op in tqdm(graph.ops, f"Calibrating the {graph.name}", leave=False, disable=None):
        exact[op.name] = run_whole(op, exact)
        if isinstance(op, Search):
            return _at_mixed_rates(exact[op.name])
        rounded[op.name] = round_op(op, rounded, exact[op.name])
        for tensor in op.inputs:
            if graph.readers(tensor)[-1] is op:
                del exact[tensor.name], rounded[tensor.name]
    return exact[graph.output.name]


def run_whole(op: Op, tensors: Tensors) -> np.ndarray:
    """One operator over the whole stream, in pieces that stay in cache."""
    stream, x = Stream(Graph(op.name, (op,))), tensors[op.input.name]
    if isinstance(op, Add):
        return x + tensors[op.skip.name]
    return stream(x)


def _at_mixed_rates(codes: np.ndarray) -> np.ndarray:
    """Every third stretch of frames loses its later stages."""
    stretch, stages = np.arange(len(codes))[:, None] // 100, codes.shape[1]
    sent = np.where(stretch % 3 == 2, 1 + stretch // 3 % 2 * (stages // 2), stages)
    return np.where(np.arange(stages) < sent, codes, ABSENT)

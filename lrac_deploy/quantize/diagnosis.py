"""Shows, layer by layer, where an integer graph departs from the float one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lrac_deploy.audio import to_pcm
from lrac_deploy.graph.interpreter import CHUNK_FRAMES
from lrac_deploy.graph.ir import Codec, Conv, Graph
from lrac_deploy.quantize.fixed_point import INT16_MAX, ONE, saturate
from lrac_deploy.quantize.integer import IntOutput, to_integer
from lrac_deploy.quantize.interpreter import Stream
from lrac_deploy.quantize.quantization import Quantization
from lrac_deploy.quantize.ranges import only_feeds_elus


@dataclass
class _Tally:
    signal: float = 1e-30
    added: float = 1e-30
    total: float = 1e-30
    peak: float = 1e-30
    saturated: list[float] = field(default_factory=list)


def diagnose(codec: Codec, quantization: Quantization, samples: np.ndarray) -> list[dict[str, Any]]:
    """A row for each convolution. Both decoders get the float encoder's codes.

    `added_error_db` is a layer's own error, given the float model's input, and `total_error_db` its
    error with all those before it; both are against the size of its output.
    """
    values = samples[: len(samples) - len(samples) % codec.frame_samples, None]
    rows: list[dict[str, Any]] = []
    for graph, integer in zip(codec.graphs, to_integer(codec, quantization).graphs, strict=True):
        tallies, values = _compare(graph, integer, quantization, values)
        rows += [
            {
                "name": name,
                "added_error_db": round(10 * np.log10(tally.added / tally.signal), 1),
                "total_error_db": round(10 * np.log10(tally.total / tally.signal), 1),
                "saturated": float(np.mean(tally.saturated)),
                "headroom_db": round(20 * np.log10(ONE / tally.peak), 1),
            }
            for name, tally in tallies.items()
        ]
    return rows


def _compare(
    graph: Graph, integer: Graph, quantization: Quantization, values: np.ndarray
) -> tuple[dict[str, _Tally], np.ndarray]:
    def step_of(name: str) -> np.ndarray | float:
        return quantization.scales[name] * quantization.gains.get(name, 1.0)

    exact, together, alone = Stream(graph), Stream(integer), Stream(integer)
    convs = [op for op in integer.ops if isinstance(op, Conv)]
    tallies, outputs = {op.name: _Tally() for op in convs}, []
    size = CHUNK_FRAMES * graph.input.steps
    for chunk in np.split(values, range(size, len(values), size)):
        wanted, got = exact.trace(chunk), together.trace(to_pcm(chunk) if graph.name == "encoder" else chunk)
        outputs.append(wanted[graph.output.name])
        for op in convs:
            step = 1 / ONE if isinstance(op, IntOutput) else step_of(op.name)
            own = alone.step(op, saturate(np.rint(wanted[op.input.name] / step_of(op.input.name))))
            target, tally = wanted[op.name], tallies[op.name]
            # An ELU flattens what is far below zero, so nothing is lost by saturating there.
            lowest = -ONE * step if only_feeds_elus(graph, op.output) else -np.inf
            target = np.maximum(target, lowest)
            reach = (target if only_feeds_elus(graph, op.output) else np.abs(target)) / step
            tally.signal += float(np.square(target).sum())
            tally.added += float(np.square(own * step - target).sum())
            tally.total += float(np.square(got[op.name] * step - target).sum())
            tally.peak = max(tally.peak, float(reach.max()))
            tally.saturated.append(float((reach > INT16_MAX).mean()))
    return tallies, np.concatenate(outputs)

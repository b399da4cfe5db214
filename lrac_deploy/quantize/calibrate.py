"""Post-training calibration: chooses each channel's range and rounds each convolution."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from lrac_deploy.graph.interpreter import Stream
from lrac_deploy.graph.ir import ABSENT, Add, Codec, Conv, Graph, Op, Search
from lrac_deploy.quantize.fixed_point import ONE
from lrac_deploy.quantize.quantization import Quantization, RoundedConv
from lrac_deploy.quantize.ranges import channel_ranges
from lrac_deploy.quantize.rounding import Statistics, round_conv
from lrac_deploy.quantize.signals import SPEECH_SECONDS, calibration_clips, loudest, typical

__all__ = ["calibration_clips", "quantize"]


# BLAS threads gain little here, crawl on a busy machine, and would make the bytes depend on their number.
@threadpool_limits.wrap(1, "blas")
def quantize(codec: Codec, clips: list[np.ndarray], seconds: float = SPEECH_SECONDS) -> Quantization:
    """int8 weights and int16 activations for the deployed graph, from `seconds` of varied speech."""
    ranges = channel_ranges(codec, loudest(codec, clips, seconds / 6))
    scales = {name: float(reach.max()) / ONE for name, reach in ranges.items()}
    gains = {name: reach / reach.max() for name, reach in ranges.items() if np.ptp(reach)}
    convs: dict[str, RoundedConv] = {}
    values = typical(codec, clips, seconds)[:, None]
    total = sum(len(graph.ops) for graph in codec.graphs)
    with tqdm(desc="Calibrating", total=total, leave=False, disable=None) as progress:
        for graph in codec.graphs:
            # Layer by layer, so that each is rounded knowing the errors of those before it.
            exact, rounded = {graph.input.name: values}, {graph.input.name: values}
            for op in graph.ops:
                exact[op.name], x = run_whole(op, exact), rounded[op.input.name]
                if isinstance(op, Conv):
                    convs[op.name], twin = _rounded(op, Statistics.of(op, x, exact[op.name]), ranges)
                    rounded[op.name] = run_whole(twin, rounded)
                else:
                    rounded[op.name] = exact[op.name] if isinstance(op, Search) else run_whole(op, rounded)
                for tensor in op.inputs:
                    if graph.readers(tensor)[-1] is op:
                        del exact[tensor.name], rounded[tensor.name]
                progress.update()
            if graph is codec.encoder:
                values = at_mixed_rates(exact[graph.output.name])
    return Quantization(convs, scales, gains)


def _rounded(op: Conv, statistics: Statistics, ranges: dict[str, np.ndarray]) -> tuple[RoundedConv, Conv]:
    """A convolution rounded between its tensors' gains, and the float one that does the same."""
    input_range, output_range = ranges[op.input.name].max(), ranges[op.name].max()
    into, out_of = ranges[op.input.name] / input_range, ranges[op.name] / output_range
    equalized = _rescaled(op, into, out_of)
    # Finer steps would leave the bias, or the rounding half, no room in 32 bits.
    least_scale = np.maximum(np.abs(equalized.bias) * 2.0**-13, output_range * 2.0**-18) / input_range
    conv = round_conv(equalized, statistics.over(into, out_of), least_scale)
    return conv, _rescaled(replace(op, weight=conv.real_weight, bias=conv.bias), 1 / into, 1 / out_of)


def _rescaled(op: Conv, into: np.ndarray, out_of: np.ndarray) -> Conv:
    """The same convolution between tensors whose channels are divided by these gains."""
    weight, bias = op.weight * into / out_of[:, None, None], op.bias / out_of
    return replace(op, weight=weight.astype(np.float32), bias=bias.astype(np.float32))


def run_whole(op: Op, tensors: dict[str, np.ndarray]) -> np.ndarray:
    """One operator over the whole stream, in pieces that stay in cache."""
    stream, x = Stream(Graph(op.name, (op,))), tensors[op.input.name]
    if isinstance(op, Add):
        return x + tensors[op.skip.name]
    return stream(x)


def at_mixed_rates(codes: np.ndarray) -> np.ndarray:
    """Every third stretch of frames loses its later stages."""
    stretch, stages = np.arange(len(codes))[:, None] // 100, codes.shape[1]
    sent = np.where(stretch % 3 == 2, 1 + stretch // 3 % 2 * (stages // 2), stages)
    return np.where(np.arange(stages) < sent, codes, ABSENT)

"""Post-training calibration: chooses each channel's range and rounds each convolution."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from lrac_deploy.graph.ir import Codec, Conv, Op
from lrac_deploy.quantize.fixed_point import ONE
from lrac_deploy.quantize.pauses import with_level_pauses
from lrac_deploy.quantize.quantization import Quantization, RoundedConv
from lrac_deploy.quantize.ranges import channel_ranges
from lrac_deploy.quantize.rounding import Statistics, round_conv
from lrac_deploy.quantize.signals import SPEECH_SECONDS, calibration_clips, loudest, typical
from lrac_deploy.quantize.walk import Tensors, run_whole, walk

__all__ = ["calibration_clips", "quantize"]


# BLAS threads gain little here, crawl on a busy machine, and would make the bytes depend on their number.
@threadpool_limits.wrap(1, "blas")
def quantize(codec: Codec, clips: list[np.ndarray], seconds: float = SPEECH_SECONDS) -> Quantization:
    """int8 weights and int16 activations for the deployed graph, from `seconds` of varied speech."""
    speech = typical(codec, clips, seconds / 6)
    ranges = channel_ranges(codec, loudest(codec, speech, seconds / 6), speech)
    scales = {name: float(reach.max()) / ONE for name, reach in ranges.items()}
    gains = {name: reach / reach.max() for name, reach in ranges.items() if np.ptp(reach)}
    convs: dict[str, RoundedConv] = {}

    def round_op(op: Op, rounded: Tensors, wanted: np.ndarray) -> np.ndarray:
        if isinstance(op, Conv):
            convs[op.name], op = _rounded(op, Statistics.of(op, rounded[op.input.name], wanted), ranges)
        return run_whole(op, rounded)

    values = typical(codec, clips, seconds)[:, None]
    for graph in codec.graphs:
        values = walk(graph, values, values, round_op)
    return with_level_pauses(codec, Quantization(convs, scales, gains))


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

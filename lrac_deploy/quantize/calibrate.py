"""Post-training calibration: chooses each channel's range and rounds each convolution."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from lrac_deploy.graph.interpreter import Stream
from lrac_deploy.graph.ir import ABSENT, Add, Codec, Conv, Graph, Op, Search
from lrac_deploy.quantize.fixed_point import ONE
from lrac_deploy.quantize.quantization import Quantization, RoundedConv
from lrac_deploy.quantize.ranges import channel_ranges
from lrac_deploy.quantize.rounding import Statistics, round_conv
from lrac_deploy.quantize.signals import SPEECH_SECONDS, calibration_clips, loudest, typical

__all__ = ["calibration_clips", "quantize"]


def quantize(codec: Codec, clips: list[np.ndarray], seconds: float = SPEECH_SECONDS) -> Quantization:
    """int8 weights and int16 activations for the deployed graph, from `seconds` of varied speech."""
    ranges = channel_ranges(codec, loudest(codec, clips, seconds / 6))
    scales = {name: float(reach.max()) / ONE for name, reach in ranges.items()}
    gains = {name: reach / reach.max() for name, reach in ranges.items() if np.ptp(reach)}

    def least_scale(op: Conv) -> np.ndarray:
        """Finer steps would leave the bias, or the rounding half, no room in 32 bits."""
        return np.maximum(np.abs(op.bias) * 2.0**-28, scales[op.name] * 2.0**-18) / scales[op.input.name]

    return Quantization(
        round_weights(codec, typical(codec, clips, seconds), gains, least_scale), scales, gains
    )


def round_weights(
    codec: Codec,
    samples: np.ndarray,
    gains: dict[str, np.ndarray],
    least_scale: Callable[[Conv], np.ndarray],
) -> dict[str, RoundedConv]:
    """Goes layer by layer, so that each is rounded knowing the errors of those before it."""
    convs: dict[str, RoundedConv] = {}
    values = samples[:, None]
    total = sum(len(graph.ops) for graph in codec.graphs)
    with tqdm(desc="Calibrating", total=total, leave=False, disable=None) as progress:
        for graph in codec.graphs:
            exact, rounded = {graph.input.name: values}, {graph.input.name: values}
            for op in graph.ops:
                exact[op.name], twin = _run(op, exact), op
                if isinstance(op, Conv):
                    into, out_of = (gains.get(t.name, np.ones(t.channels)) for t in (op.input, op.output))
                    statistics = Statistics.of(op, rounded[op.input.name], exact[op.name]).over(into, out_of)
                    equalized = _rescaled(op, into, out_of)
                    conv = convs[op.name] = round_conv(equalized, statistics, least_scale(equalized))
                    twin = _rescaled(
                        replace(op, weight=conv.real_weight, bias=conv.bias), 1 / into, 1 / out_of
                    )
                rounded[op.name] = exact[op.name] if isinstance(op, Search) else _run(twin, rounded)
                for tensor in op.inputs:
                    if graph.readers(tensor)[-1] is op:
                        del exact[tensor.name], rounded[tensor.name]
                progress.update()
            if graph is codec.encoder:
                values = _at_mixed_rates(exact[graph.output.name])
    return convs


def _rescaled(op: Conv, into: np.ndarray, out_of: np.ndarray) -> Conv:
    """The same convolution between tensors whose channels are divided by these gains."""
    weight, bias = op.weight * into / out_of[:, None, None], op.bias / out_of
    return replace(op, weight=weight.astype(np.float32), bias=bias.astype(np.float32))


def _run(op: Op, tensors: dict[str, np.ndarray]) -> np.ndarray:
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

"""Chooses the range of each channel of each tensor.

A waveform codec's channels differ tenfold in size, and its first layers amplify the faintest detail. One
range for a whole tensor would cost its small channels three bits that they need.
"""

import numpy as np

from lrac_deploy.graph.interpreter import CHUNK_FRAMES, Stream
from lrac_deploy.graph.ir import ABSENT, Activate, Codec, Conv, Graph, Lookup, Op, Search, Tensor
from lrac_deploy.quantize.elu import FLAT_BELOW, elu_ranges

HEADROOM = 1.1
SPIKES = 3e-3
DEEPEST_CUT = 1.5
OUTER = 4  # An outer layer has a step for every so many samples, or more often.
INDEPENDENCE = 0.85  # Of the channels. The next layer's weights are coarser the more their ranges differ.
SMALLEST_RANGE = 2**-10
LARGEST_STEP_UP = (
    32  # Output steps for one input step; requantizing allows 63, and rounding needs some slack.
)


def extremes(codec: Codec, loudest: np.ndarray, speech: np.ndarray) -> dict[str, np.ndarray]:
    """The low and the high end of each tensor's channels, `[2, channels]`, with headroom.

    The layers next to the waveform may lose the top third of rare spikes: they carry the faintest detail, and
    every quiet moment would pay for holding them. At the lowest rate, plain speech drives some of the
    decoder's channels further still, and is held whole.
    """
    found = _extremes(codec, codec.encoder, loudest[:, None], SPIKES)
    found |= _extremes(codec, codec.decoder, Stream(codec.encoder)(loudest[:, None]), SPIKES)
    codes = Stream(codec.encoder)(speech[:, None])
    codes[:, 1:] = ABSENT
    for name, (low, high) in _extremes(codec, codec.decoder, codes, spikes=0).items():
        found[name] = np.array([np.minimum(low, found[name][0]), np.maximum(high, found[name][1])])
    return found


def _extremes(codec: Codec, graph: Graph, inputs: np.ndarray, spikes: float) -> dict[str, np.ndarray]:
    tails: dict[str, list[np.ndarray]] = {}
    stream, frames, size = Stream(graph), len(inputs) // graph.input.steps, CHUNK_FRAMES * graph.input.steps
    counts = {}
    for tensor in (op.output for op in graph.ops):
        is_outer = tensor.channels > 1 and OUTER * tensor.steps >= codec.frame_samples
        counts[tensor.name] = 1 + int(frames * tensor.steps * spikes) * is_outer
    for start in range(0, len(inputs), size):
        tensors = stream.trace(inputs[start : start + size])
        for name, count in counts.items():
            tails.setdefault(name, []).append(_tails(tensors[name].T, count))
    found = {}
    for name, parts in tails.items():
        count = counts[name]
        values = _tails(np.concatenate(parts, axis=1), count)
        low = np.minimum(values[:, 0] / DEEPEST_CUT, values[:, count - 1]).clip(max=0)
        high = np.maximum(values[:, -1] / DEEPEST_CUT, values[:, -count]).clip(min=0)
        found[name] = np.array([low, high]) * HEADROOM
    return found


def _tails(values: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` least and greatest values, in order."""
    values = np.sort(np.ascontiguousarray(values), axis=1)
    return values if values.shape[1] <= 2 * count else np.hstack([values[:, :count], values[:, -count:]])


def channel_ranges(codec: Codec, loudest: np.ndarray, speech: np.ndarray) -> dict[str, np.ndarray]:
    """The real value of 32768 in each channel, from the `extremes` of these samples."""
    found = extremes(codec, loudest, speech)
    ranges = {codec.encoder.input.name: np.ones(1)}
    for graph in codec.graphs:
        for source, tensors in tied(graph).items():
            width = min(tensor.channels for tensor in tensors)
            needs = [_need(graph, tensor, found[tensor.name]).reshape(-1, width) for tensor in tensors]
            if isinstance(source, Conv):
                step_up = (np.abs(source.weight) * ranges[source.input.name]).max(axis=(1, 2))
                needs.append(step_up.reshape(-1, width) / LARGEST_STEP_UP)
            need = np.concatenate(needs).max(axis=0).clip(min=SMALLEST_RANGE)
            need = need.max() * (need / need.max()) ** INDEPENDENCE
            readers = [op for tensor in tensors for op in graph.readers(tensor)]
            if isinstance(source, Lookup) or any(isinstance(op, Search) for op in readers):
                need = np.full(width, need.max())
            if alphas := [op.function.alpha for op in readers if isinstance(op, Activate) and is_elu(op)]:
                need = elu_ranges(need, alphas[0])
            ranges |= {tensor.name: np.resize(need, tensor.channels) for tensor in tensors}
    return ranges


def tied(graph: Graph) -> dict[Op, list[Tensor]]:
    """Tensors that share their ranges, by the first operator to write one. Only these two kinds rescale."""
    groups: dict[Op, list[Tensor]] = {}
    for op in graph.ops:
        if isinstance(op, Conv | Lookup):
            groups[op] = [op.output]
        elif not isinstance(op, Search):
            first, *others = (source for source, group in groups.items() if set(group) & set(op.inputs))
            groups[first] += [op.output, *(tensor for other in others for tensor in groups.pop(other))]
    return groups


def is_elu(op: Op) -> bool:
    return isinstance(op, Activate) and op.function.kind == "elu"


def only_feeds_elus(graph: Graph, tensor: Tensor) -> bool:
    return {*map(is_elu, graph.readers(tensor))} == {True}


def _need(graph: Graph, tensor: Tensor, found: np.ndarray) -> np.ndarray:
    low, high = found
    if only_feeds_elus(graph, tensor):
        low = low.clip(min=FLAT_BELOW)  # An ELU gives the same for anything lower.
    return np.maximum(-low, high)

"""Calibration for int8 activations.

Speech spans far more than 8 bits, and narrow layers have too few channels to average their rounding away. So
such a tensor is kept as several copies, each offset by another fraction of a step before it is rounded. The
next convolution averages them: `k` copies are as good as steps `k` times finer, and every tensor is int8.
"""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from lrac_deploy.graph.interpreter import CHUNK_FRAMES, Stream
from lrac_deploy.graph.ir import Add, Codec, Conv, Graph, Lookup, Op, Search, Tensor, Unfold
from lrac_deploy.quantize.quantization import Quantization, RoundedConv, dither
from lrac_deploy.quantize.ranges import SMALLEST_RANGE, is_elu, tied
from lrac_deploy.quantize.rounding import Statistics, round_conv
from lrac_deploy.quantize.signals import typical
from lrac_deploy.quantize.walk import Tensors, run_whole, walk

SECONDS = 20
STEPS = 128  # From zero to the end of a range.
KEPT = 0.9998  # Rare peaks are clipped: finer steps for the quiet passages are worth more.
ELU_FLOOR = -4  # Below it an ELU moves by less than a step.
PCM_COPIES = 16
SKIP_CHANNELS = 64  # A skip path is copied to fill about this many,
SKIP_COPIES = 8  # but no more often than this.
SAMPLED_VALUES = 8000  # Of each tensor in each chunk.


@dataclass(frozen=True)
class _Grid:
    scale: float
    copies: int

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return np.rint(values / self.scale).clip(-STEPS, STEPS - 1) * self.scale

    def averaged(self, values: np.ndarray) -> np.ndarray:
        mean = np.full(self.copies, 1 / self.copies, np.float32)
        return (values.reshape(-1, self.copies) @ mean).reshape(len(values), -1)


@threadpool_limits.wrap(1, "blas")
def quantize_eight_bit(
    codec: Codec, clips: list[np.ndarray], seconds: float = SECONDS, copies: bool = True
) -> Quantization:
    """int8 weights and activations. The convolutions are widened for the copies, which lie side by side."""
    values = typical(codec, clips, seconds)[:, None]
    convs: dict[str, RoundedConv] = {}
    scales: dict[str, float] = {}
    for graph in codec.graphs:
        grids = _grids(graph, _sampled(graph, values))
        if not copies:
            grids = {name: replace(grid, copies=1) for name, grid in grids.items()}
        graph_convs, values = _round_layers(graph, grids, values)
        convs |= graph_convs
        scales |= {name: grid.scale for name, grid in grids.items()}
    return Quantization(convs, scales, activation_bits=8)


def _sampled(graph: Graph, values: np.ndarray) -> dict[str, np.ndarray]:
    """Some of the values that each tensor takes."""
    stream, size, rng = Stream(graph), CHUNK_FRAMES * graph.input.steps, np.random.default_rng(0)
    found: dict[str, list[np.ndarray]] = {}
    for start in range(0, len(values), size):
        for name, value in stream.trace(values[start : start + size]).items():
            found.setdefault(name, []).append(rng.choice(value.ravel(), min(value.size, SAMPLED_VALUES)))
    return {name: np.concatenate(pieces) for name, pieces in found.items()}


def _grids(graph: Graph, sampled: dict[str, np.ndarray]) -> dict[str, _Grid]:
    """A skip path keeps one grid from end to end, so that its sums are exact."""

    def need(tensor: Tensor, kept: float) -> float:
        floor = ELU_FLOOR if all(map(is_elu, graph.readers(tensor))) else -np.inf
        return max(float(np.quantile(np.abs(sampled[tensor.name].clip(min=floor)), kept)), SMALLEST_RANGE)

    grids = {} if isinstance(graph.ops[0], Lookup) else {graph.input.name: _Grid(1 / STEPS, PCM_COPIES)}
    for source, tensors in tied(graph).items():
        readers = [op for tensor in tensors for op in graph.readers(tensor)]
        at_quantizer = isinstance(source, Lookup) or any(isinstance(op, Search) for op in readers)
        reach, copies = max(need(tensor, 1 if at_quantizer else KEPT) for tensor in tensors), 1
        if graph.output in tensors:
            reach, copies = max(reach, 1), PCM_COPIES
        elif not at_quantizer and any(isinstance(op, Add) for op in readers):
            copies = int(np.clip(SKIP_CHANNELS // min(tensor.channels for tensor in tensors), 1, SKIP_COPIES))
        grids |= {tensor.name: _Grid(reach / STEPS, copies) for tensor in tensors}
    return grids


def _round_layers(
    graph: Graph, grids: dict[str, _Grid], values: np.ndarray
) -> tuple[dict[str, RoundedConv], np.ndarray]:
    """Fits each convolution to the int8 input that it will get. Also returns the next graph's input."""
    convs: dict[str, RoundedConv] = {}

    def round_op(op: Op, rounded: Tensors, wanted: np.ndarray) -> np.ndarray:
        x, grid = rounded[op.input.name], grids[op.name]
        if isinstance(op, Conv):
            convs[op.name], y = _round_conv(
                op, x, wanted, grids[op.input.name], grid, _offsets(graph, op, grid)
            )
        elif isinstance(op, Unfold):
            y = x.reshape(-1, op.output.channels * grid.copies)
        else:
            y = run_whole(op, rounded)
        return grid.rounded(y)

    pcm = grids.get(graph.input.name)
    heard = pcm.rounded(values + dither(pcm.copies) * pcm.scale) if pcm else values
    return convs, walk(graph, values, heard, round_op)


def _round_conv(
    op: Conv, x: np.ndarray, wanted: np.ndarray, into: _Grid, out_of: _Grid, offsets: np.ndarray
) -> tuple[RoundedConv, np.ndarray]:
    """The convolution from copies to copies, and its output."""
    x = into.averaged(x)
    least_scale = (np.abs(op.bias) + out_of.scale * STEPS) * 2.0**-24 / into.scale  # The bias has 32 bits.
    conv = round_conv(op, Statistics.of(op, x, wanted), least_scale)
    y = run_whole(replace(op, weight=conv.real_weight, bias=conv.bias), {op.input.name: x})
    widened = RoundedConv(
        conv.weight.repeat(out_of.copies, axis=0).repeat(into.copies, axis=2),
        conv.scale.repeat(out_of.copies) / into.copies,
        (conv.bias[:, None] + offsets).ravel(),
    )
    return widened, (y[..., None] + offsets).reshape(len(y), -1)


def _offsets(graph: Graph, op: Op, grid: _Grid) -> np.ndarray:
    """An ELU's table rounds once more. Copies that also lie whole steps apart meet different errors in it."""
    readers = graph.readers(op.output)
    readers += [later for op in readers if isinstance(op, Unfold) for later in graph.readers(op.output)]
    spread = grid.copies + 1 if grid.copies <= SKIP_COPIES and any(map(is_elu, readers)) else 1
    return dither(grid.copies) * spread * grid.scale

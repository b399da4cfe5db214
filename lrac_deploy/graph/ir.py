"""The streaming graph. A tensor's value is `[steps, channels]`, and every operator is causal."""

from dataclasses import dataclass

import numpy as np

from lrac_deploy.model.architecture import Activation

ABSENT = -1  # In place of a code: this stage was not sent.


@dataclass(frozen=True)
class Tensor:
    name: str
    steps: int  # In each frame.
    channels: int
    delay: int  # Steps by which it lags the offline model's tensor.


@dataclass(frozen=True, eq=False)
class Op:
    input: Tensor
    output: Tensor

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.input,)

    @property
    def history(self) -> int:
        """Steps of `input` kept from earlier frames. They start as zeros."""
        return 0

    @property
    def macs(self) -> int:
        """Multiply-accumulates in each frame."""
        return 0


@dataclass(frozen=True, eq=False)
class Conv(Op):
    """An unpadded convolution over the history followed by the frame."""

    weight: np.ndarray  # [outputs, taps, inputs]
    bias: np.ndarray  # [outputs]
    stride: int
    dilation: int

    @property
    def taps(self) -> int:
        return self.weight.shape[1]

    @property
    def history(self) -> int:
        return (self.taps - 1) * self.dilation + 1 - self.stride

    @property
    def macs(self) -> int:
        return self.output.steps * self.weight.size


@dataclass(frozen=True, eq=False)
class Activate(Op):
    function: Activation


@dataclass(frozen=True, eq=False)
class Add(Op):
    skip: Tensor

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.input, self.skip


@dataclass(frozen=True, eq=False)
class Delay(Op):
    @property
    def history(self) -> int:
        return self.output.delay - self.input.delay


@dataclass(frozen=True, eq=False)
class Mask(Op):
    """Zeros the stream's first `input.delay` steps: they lie before time zero, where offline has padding."""


@dataclass(frozen=True, eq=False)
class Unfold(Op):
    """Reshapes channels into time, leaving the values in their order."""


@dataclass(frozen=True, eq=False)
class Search(Op):
    """The RVQ's encoder: from every stage's projection of the latent, `[1, stages * dim]`, to the codes.

    Stage `s` takes the codeword nearest to its part of the input less `cross[s]` times the earlier stages'
    codewords, laid end to end; on a tie, the first.
    """

    codebooks: np.ndarray  # [stages, bins, dim]
    cross: np.ndarray  # [stages, dim, stages * dim], zero from column `s * dim` on

    @property
    def macs(self) -> int:
        stages, _, dim = self.codebooks.shape
        return self.codebooks.size + stages * (stages - 1) // 2 * dim * dim


@dataclass(frozen=True, eq=False)
class Lookup(Op):
    """The RVQ's decoder: `weight` times the codewords laid end to end, plus the bias of each stage sent."""

    codebooks: np.ndarray  # [stages, bins, dim]
    weight: np.ndarray  # [latent, stages * dim]
    bias: np.ndarray  # [stages, latent]

    @property
    def macs(self) -> int:
        return self.weight.size


@dataclass(frozen=True)
class Graph:
    """One direction of the codec, in running order."""

    name: str
    ops: tuple[Op, ...]

    @property
    def input(self) -> Tensor:
        return self.ops[0].input

    @property
    def output(self) -> Tensor:
        return self.ops[-1].output

    @property
    def startup_frames(self) -> int:
        """After this many frames no mask does anything, so a frame counter may stop."""
        return max(
            (-(-op.input.delay // op.input.steps) for op in self.ops if isinstance(op, Mask)), default=0
        )

    def readers(self, tensor: Tensor) -> list[Op]:
        return [op for op in self.ops if tensor in op.inputs]


@dataclass(frozen=True)
class Codec:
    """The encoder's first `encoder.output.delay` frames hold no audio. The decoder expects and drops them."""

    encoder: Graph
    decoder: Graph
    sample_rate: int

    @property
    def graphs(self) -> tuple[Graph, Graph]:
        return self.encoder, self.decoder

    @property
    def frame_samples(self) -> int:
        return self.encoder.input.steps

    @property
    def stages(self) -> int:
        return self.encoder.output.channels

    @property
    def delay_samples(self) -> int:
        """From a sample going in to its coming out; whole frames."""
        return self.decoder.output.delay

"""What every way of running a codec offers, and who drops and who flushes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lrac_deploy.graph.ir import ABSENT, Codec

Encode = Callable[[np.ndarray], np.ndarray]  # Whole frames of float32 samples to codes, [frames, stages].
Decode = Callable[[np.ndarray], np.ndarray]  # Codes, [frames, any stages], to float32 samples.


class Backend(ABC):
    """Hands out streams. Each starts fresh, keeps its state between calls and shares it with no other."""

    def __init__(self, codec: Codec) -> None:
        self.codec = codec

    @abstractmethod
    def encoder(self, stages: int) -> Encode: ...

    @abstractmethod
    def decoder(self) -> Decode: ...

    def all_stages(self, codes: np.ndarray) -> np.ndarray:
        """Marks the stages that were not sent."""
        padding = (0, 0), (0, self.codec.stages - codes.shape[1])
        return np.pad(codes.astype(np.int32), padding, constant_values=ABSENT)

    def encode(self, samples: np.ndarray, stages: int) -> np.ndarray:
        """The codes of a whole clip, with the frames that flush it out of the decoder."""
        return np.concatenate(list(map(self.encoder(stages), Clip(self.codec).frames([samples]))))

    def decode(self, codes: np.ndarray, length: int) -> np.ndarray:
        """The clip that `encode` was given, aligned with it."""
        return next(Clip(self.codec, length).aligned([self.decoder()(codes)]))

    def resynthesize(self, blocks: Iterable[np.ndarray], stages: int) -> Iterator[np.ndarray]:
        """Codes blocks of any size in constant memory. The output is aligned and equally long."""
        clip = Clip(self.codec)
        return clip.aligned(map(self.decoder(), map(self.encoder(stages), clip.frames(blocks))))


@dataclass
class Clip:
    """A recording on its way through a codec. Its `length` grows as it goes in."""

    codec: Codec
    length: int = 0

    @property
    def frame_count(self) -> int:
        return -(-(self.length + self.codec.delay_samples) // self.codec.frame_samples)

    def frames(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Regroups blocks into whole frames, then adds the silence that brings the last sample out."""
        size, pending = self.codec.frame_samples, np.zeros(0, np.float32)
        for block in blocks:
            self.length += len(block)
            pending = np.concatenate([pending, block], dtype=np.float32)
            if whole := len(pending) - len(pending) % size:
                yield pending[:whole]
                pending = pending[whole:]
        silence = np.zeros(-len(pending) % size + self.codec.delay_samples, np.float32)
        yield np.concatenate([pending, silence])

    def aligned(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Drops the decoder's delay from the start, and the flushing silence from the end."""
        position = -self.codec.delay_samples
        for block in blocks:
            yield block[max(0, -position) : max(0, self.length - position)]
            position += len(block)

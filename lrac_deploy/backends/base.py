"""What every way of running a codec offers, and who drops and who flushes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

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
        encode = self.encoder(stages)
        return np.concatenate([encode(frames) for frames in flushed(self.codec, [samples])])

    def decode(self, codes: np.ndarray, length: int) -> np.ndarray:
        """The clip that `encode` was given, aligned with it."""
        return self.decoder()(codes)[self.codec.delay_samples :][:length]

    def resynthesize(self, blocks: Iterable[np.ndarray], stages: int) -> Iterator[np.ndarray]:
        """Codes blocks of any size in constant memory. The output is aligned and equally long."""
        encode, decode = self.encoder(stages), self.decoder()
        owed, early = 0, self.codec.delay_samples

        def counted() -> Iterator[np.ndarray]:
            nonlocal owed
            for block in blocks:
                owed += len(block)
                yield block

        for frames in flushed(self.codec, counted()):
            output = decode(encode(frames))[early:][:owed]
            owed, early = owed - len(output), max(0, early - len(frames))
            yield output


def flushed(codec: Codec, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Regroups blocks into whole frames, then adds the silence that brings the last sample out."""
    pending = np.zeros(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block], dtype=np.float32)
        whole = len(pending) - len(pending) % codec.frame_samples
        yield pending[:whole]
        pending = pending[whole:]
    yield np.pad(pending, (0, -len(pending) % codec.frame_samples + codec.delay_samples))

"""A bundle's C as streaming objects. Each has a state of its own, and releases the GIL while it works."""

import ctypes

import numpy as np
from numpy.typing import DTypeLike

from lrac_deploy.backends.binding import FLOAT32, INT16, BoundDecoder, BoundEncoder
from lrac_deploy.backends.c import CBackend
from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.graph.ir import ABSENT


class Encoder(BoundEncoder):
    """Turns mono audio at `sample_rate`, in chunks of any size, into `[frames, stages]` codes."""

    def __init__(self, bundle: Bundle, kbps: float | None = None) -> None:
        self._config, codec = bundle.model.config, bundle.codec
        super().__init__(_library(bundle), codec.frame_samples, self._config.stages_at(kbps))
        self._kbps = kbps or max(self._config.rates)
        self.sample_rate, self.delay_samples = codec.sample_rate, codec.delay_samples

    @property
    def kbps(self) -> float:
        """The rate of the next frames. It may be set at any time."""
        return self._kbps

    @kbps.setter
    def kbps(self, kbps: float) -> None:
        self._stages, self._kbps = self._config.stages_at(kbps), kbps

    def flush(self) -> np.ndarray:
        """Encodes the silence that brings the last sample out of the decoder."""
        missing = 0 if self._pending is None else self.frame_samples - len(self._pending)
        return self.encode(np.zeros(missing + self.delay_samples, INT16))


class Decoder(BoundDecoder):
    """Turns codes into float32 or int16 audio, `delay_samples` later than it went into the encoder."""

    def __init__(self, bundle: Bundle, dtype: DTypeLike = np.float32) -> None:
        if np.dtype(dtype) not in (FLOAT32, INT16):
            raise InputError(f"a decoder gives float32 or int16 samples, not {np.dtype(dtype)}")
        super().__init__(_library(bundle), bundle.codec.frame_samples, np.dtype(dtype))
        self.sample_rate, self.delay_samples = bundle.codec.sample_rate, bundle.codec.delay_samples

    def conceal(self, frames: int = 1) -> np.ndarray:
        """The audio in place of lost frames."""
        return self.decode(np.full((frames, 1), ABSENT, INT16))


def _library(bundle: Bundle) -> ctypes.CDLL:
    backend = bundle.backend("c")
    assert isinstance(backend, CBackend)
    return backend.library

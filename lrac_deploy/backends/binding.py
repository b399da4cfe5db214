"""Streams over `binding.c`. A frame takes some ten microseconds, so the paths here count nanoseconds."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lrac_deploy.audio import to_pcm
from lrac_deploy.errors import InputError

BAD_STAGES, BAD_CODE, NOT_FINITE = -1, -2, -100
ERRORS = {
    BAD_STAGES: "the model was not trained for this number of stages",
    BAD_CODE: "a code is outside the codebook",
    NOT_FINITE: "the audio holds NaN or infinite samples",
}
CACHE_LINE = 64
INT16, FLOAT32 = np.dtype(np.int16), np.dtype(np.float32)

# Several times quicker than an array's `ctypes.data`.
_start_of: Callable[[Any], ctypes.Array] = (ctypes.c_char * 0).from_buffer


def new_state(library: ctypes.CDLL, direction: str) -> ctypes.Array:
    """A fresh `lrac_encoder` or `lrac_decoder`, on a cache line, where it runs fastest."""
    size = library[f"binding_{direction}_size"]()
    memory = ctypes.create_string_buffer(size + CACHE_LINE)
    state = (ctypes.c_char * size).from_buffer(memory, -ctypes.addressof(memory) % CACHE_LINE)
    library[f"binding_{direction}_reset"](state)
    return state


class BoundEncoder:
    def __init__(self, library: ctypes.CDLL, frame_samples: int, stages: int) -> None:
        self._library, self._run = library, library.binding_encode
        self.frame_samples, self._stages = frame_samples, stages
        self.reset()

    def reset(self) -> None:
        """Starts a new stream."""
        self._state = ctypes.byref(new_state(self._library, "encoder"))
        self._pending: np.ndarray | None = None

    def encode(self, samples: ArrayLike) -> np.ndarray:
        """Takes int16 samples, or floats within +-1. Returns the codes of the frames that they complete."""
        samples = np.asarray(samples)
        frames, rest = divmod(samples.size, self.frame_samples)
        are_floats = samples.dtype is FLOAT32
        if (
            rest
            or self._pending is not None
            or samples.ndim != 1
            or not (are_floats or samples.dtype is INT16)
        ):
            samples = self._whole_frames(_pcm(samples))
            frames, are_floats = len(samples) // self.frame_samples, False
        codes = np.empty((frames, self._stages), INT16)
        if status := self._run(
            self._state, samples.tobytes(), are_floats, frames, self._stages, _start_of(codes)
        ):
            raise InputError(ERRORS[status])
        return codes

    def _whole_frames(self, pcm: np.ndarray) -> np.ndarray:
        pcm = pcm if self._pending is None else np.concatenate([self._pending, pcm])
        whole = len(pcm) - len(pcm) % self.frame_samples
        self._pending = pcm[whole:].copy() if whole < len(pcm) else None
        return pcm[:whole]


class BoundDecoder:
    def __init__(self, library: ctypes.CDLL, frame_samples: int, dtype: np.dtype = FLOAT32) -> None:
        self._library, self._run = library, library.binding_decode
        self.frame_samples, self._as_floats = frame_samples, bool(dtype == FLOAT32)
        self._frame = np.empty(frame_samples, dtype)
        self._frame_start = ctypes.byref(_start_of(self._frame))
        self.reset()

    def reset(self) -> None:
        """Starts a new stream."""
        self._state = ctypes.byref(new_state(self._library, "decoder"))

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """Takes `[frames, stages]`. A frame may end in -1s for stages not sent; one of only -1s was lost."""
        codes = np.asarray(codes)
        if codes.dtype is not INT16 or codes.ndim != 2:
            codes = _int16_codes(codes)
        frames, width = codes.shape
        samples = None if frames == 1 else np.empty(frames * self.frame_samples, self._frame.dtype)
        start = self._frame_start if samples is None else _start_of(samples)
        if status := self._run(self._state, codes.tobytes(), frames, width, self._as_floats, start):
            raise InputError(ERRORS[status])
        return self._frame.copy() if samples is None else samples


def _pcm(samples: np.ndarray) -> np.ndarray:
    if samples.ndim != 1 and samples.shape[1:] != (1,):
        raise InputError(f"audio must be mono, [samples], not {list(samples.shape)}")
    if samples.dtype.type is np.int16:
        return samples.ravel().astype(INT16)
    if samples.dtype.kind != "f":
        raise InputError(f"samples must be int16, or floats within +-1, not {samples.dtype}")
    if not np.isfinite(samples).all():
        raise InputError(ERRORS[NOT_FINITE])
    return to_pcm(samples.ravel().clip(-1, 1).astype(FLOAT32))


def _int16_codes(codes: np.ndarray) -> np.ndarray:
    if codes.ndim != 2 or codes.dtype.kind not in "iu":
        raise InputError(f"codes must be integers, [frames, stages], not {codes.dtype} {list(codes.shape)}")
    if not np.array_equal(codes, narrowed := codes.astype(INT16)):
        raise InputError(ERRORS[BAD_CODE])
    return narrowed

"""Times a back end frame by frame, on one thread of this machine."""

import ctypes

import numpy as np

from lrac_deploy.audio import to_pcm
from lrac_deploy.backends.c import CBackend, host_library
from lrac_deploy.bench.peers import time_onnx, time_tflite
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.c.layers import Program

MARK_EACH_LAYER = "-DLRAC_RUN(layer)={ void lrac_mark(void); layer(sums, arena, frame); lrac_mark(); }"
DIRECTIONS = "encode", "decode"


def frame_times(bundle: Bundle, name: str, samples: np.ndarray) -> dict[str, np.ndarray]:
    """Microseconds to encode and to decode each frame, at the highest rate and without Python's overhead."""
    if name != "c":
        return {"onnx": time_onnx, "tflite": time_tflite}[name](bundle.codec, bundle.path / name, samples)
    return dict(zip(DIRECTIONS, np.diff(_marks(bundle, samples, 3)).T, strict=True))


def layer_times(bundle: Bundle, samples: np.ndarray) -> dict[str, float]:
    """The median microseconds of each of the C's layers, with one reading of the clock in each."""
    encoder, decoder = (
        [layer.name for layer in Program(graph).layers] for graph in bundle.backend("integer").codec.graphs
    )
    names = [*encoder, "encoder: search and history", *decoder, "decoder: history"]
    marks = _marks(bundle, samples, len(names) + 1, MARK_EACH_LAYER)
    return dict(zip(names, np.median(np.diff(marks), axis=0).tolist(), strict=True))


def spread(times: np.ndarray) -> dict[str, float]:
    return dict(
        zip(("median", "p99", "worst"), np.percentile(times, [50, 99, 100]).round(2).tolist(), strict=True)
    )


def _marks(bundle: Bundle, samples: np.ndarray, per_frame: int, *flags: str) -> np.ndarray:
    """The clock's readings in microseconds, `[frames, per_frame]`, after a run to warm the caches."""
    backend = CBackend(bundle.codec, host_library(bundle.path, *flags))
    pcm, frames = to_pcm(samples), len(samples) // bundle.codec.frame_samples
    marks = np.zeros((frames, per_frame), np.int64)
    for _ in range(2):
        states = backend.state("encoder"), backend.state("decoder")
        stages = bundle.model.config.stages_at(None)
        backend.library.lrac_time_frames(*states, pcm.ctypes, ctypes.c_size_t(frames), stages, marks.ctypes)
    return (marks - marks[:, :1]) / 1000

"""Times a bundle's C beside the stock runtimes, on the same model and audio, in one run."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from lrac_deploy.backends.c import CBackend
from lrac_deploy.bench.instructions import count_instructions
from lrac_deploy.bench.peers import time_onnx, time_tflite
from lrac_deploy.bench.timing import frame_times, layer_times, spread
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.onnx import write_onnx
from lrac_deploy.export.tflite import write_tflite
from lrac_deploy.quantize.calibrate import calibration_clips
from lrac_deploy.quantize.quantization import Quantization
from lrac_deploy.targets.program import CannotRun, ProgramFailed
from lrac_deploy.verify.clips import Clips

FRAMES = 200
ROUNDS = 5
RUNTIMES = {"tflite": ("LiteRT", write_tflite, time_tflite), "onnx": ("ONNX Runtime", write_onnx, time_onnx)}

log = logging.getLogger(__name__)
Timer = Callable[[np.ndarray], dict[str, np.ndarray]]


def bench(bundle: Bundle, audio: Path | None = None, int8_peers: bool = False) -> dict[str, Any]:
    """Microseconds a frame on one thread. `int8_peers` adds plain int8 files, which takes a calibration."""
    samples = Clips(audio, bundle.codec.sample_rate).excerpt(FRAMES * bundle.codec.frame_samples)
    with tempfile.TemporaryDirectory() as scratch:
        results: dict[str, Any] = {"microseconds": _race(_timers(bundle, Path(scratch), int8_peers), samples)}
    if "c" in bundle.manifest.formats:
        ours, *peers = (row["median"] for row in results["microseconds"].values())
        results |= {
            "speedup": round(min(peers) / ours, 2),
            "layer_microseconds": layer_times(bundle, samples),
        }
        if bundle.manifest.target.emulator:
            results["instructions"] = _instructions(bundle, samples)
    return results


def _timers(bundle: Bundle, scratch: Path, int8_peers: bool) -> dict[str, Timer]:
    manifest, codec = bundle.manifest, bundle.codec
    timers: dict[str, Timer] = {}
    if "c" in manifest.formats:
        backend = bundle.backend("c")
        assert isinstance(backend, CBackend)
        timers[f"C w8a16 ({backend.kernels})"] = partial(frame_times, bundle, "c")
    peers: dict[str, Quantization | None] = {"float32": None}
    if int8_peers:
        from lrac_deploy.quantize.eight_bit import quantize_eight_bit

        # As fast as 8 bits get, though they ruin the audio.
        peers["plain int8"] = quantize_eight_bit(
            codec, calibration_clips(None, codec.sample_rate), copies=False
        )
    for name, (runtime, write, time) in RUNTIMES.items():
        for precision, quantization in peers.items():
            (folder := scratch / f"{name}-{precision}").mkdir()
            write(folder, bundle.model, codec, quantization)
            timers[f"{runtime} {precision}"] = partial(time, codec, folder)
        if name in manifest.formats:
            timers[f"{runtime} {manifest.precision}"] = partial(frame_times, bundle, name)
    return timers


def _race(timers: dict[str, Timer], samples: np.ndarray) -> dict[str, dict[str, float]]:
    """They take turns, and each frame keeps its best time: anything slower is the machine's doing."""
    turns = trange(ROUNDS, desc="Timing", leave=False, disable=None)
    rounds = [{name: timer(samples) for name, timer in timers.items()} for _ in turns]
    rows = {}
    for name in timers:
        best = {
            part: np.min([times[name][part] for times in rounds], axis=0) for part in ("encode", "decode")
        }
        rows[name] = {part: spread(times)["median"] for part, times in best.items()}
        rows[name] |= spread(best["encode"] + best["decode"])
    return rows


def _instructions(bundle: Bundle, samples: np.ndarray) -> dict[str, Any]:
    try:
        frames = count_instructions(bundle, samples[len(samples) // 2 :])
    except (CannotRun, ProgramFailed) as reason:
        return {"not_measured": str(reason)}
    if not frames:
        return {"not_measured": "the program has no symbols"}
    frames.sort(key=lambda frame: frame.total())
    median = frames[len(frames) // 2]
    return {"median": median.total(), "worst": frames[-1].total(), "by_function": dict(median)}

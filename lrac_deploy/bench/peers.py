"""Times ONNX Runtime and LiteRT on the exported files: the peers that the C is measured against."""

import time
from pathlib import Path

import numpy as np

from lrac_deploy.backends.framewise import FramewiseBackend, Runner
from lrac_deploy.errors import InputError
from lrac_deploy.export.frame.program import FLOAT, Program
from lrac_deploy.graph.ir import Codec

WARM_UP_FRAMES = 20
EMPTY_CALLS = 1000


def time_onnx(codec: Codec, folder: Path, samples: np.ndarray) -> dict[str, np.ndarray]:
    from lrac_deploy.backends.onnx import OnnxBackend
    from lrac_deploy.export.onnx import to_onnx

    return _time(OnnxBackend(codec, folder), to_onnx(_empty(), "empty").SerializeToString(), samples)


def time_tflite(codec: Codec, folder: Path, samples: np.ndarray) -> dict[str, np.ndarray]:
    from lrac_deploy.backends.tflite import TfliteBackend
    from lrac_deploy.export.tflite import to_tflite

    return _time(TfliteBackend(codec, folder), to_tflite(_empty(), "empty", "", {}), samples)


def time_calls(runner: Runner, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The microseconds of each frame's call, and the outputs. Passing the state on is not counted."""
    times, outputs = [], []
    for frame in runner.frames(values):
        runner.feed(frame)
        start = time.perf_counter_ns()
        runner.invoke()
        times.append(time.perf_counter_ns() - start)
        outputs.append(runner.collect())
    return np.array(times) / 1000, np.array(outputs)


def _time(backend: FramewiseBackend, empty_model: bytes, samples: np.ndarray) -> dict[str, np.ndarray]:
    """Microseconds for each whole frame, less what a call costs when there is nothing to compute."""
    codec = backend.codec
    values = samples[: len(samples) - len(samples) % codec.frame_samples]
    if not len(values):
        raise InputError("there is less than a frame of audio to time")
    overhead = np.median(time_calls(backend.runner_type(empty_model), np.zeros(EMPTY_CALLS))[0])
    times = {}
    for name, graph in ("encode", codec.encoder), ("decode", codec.decoder):
        runner = backend.runner(graph)
        runner(values.ravel()[: WARM_UP_FRAMES * runner.input_shape[0]])
        calls, values = time_calls(runner, values)
        times[name] = np.maximum(calls - overhead, 0)
    return times


def _empty() -> Program:
    program = Program()
    program.output("y", program.node("reshape", program.input("x", (1,), FLOAT), shape=(1, 1)))
    return program

"""Checks of when the built code answers: its delay, its causality and its processing time."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import correlate

from lrac_deploy.backends.base import Backend
from lrac_deploy.bench.timing import frame_times, spread
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.model.model import Model
from lrac_deploy.targets.program import runs_natively
from lrac_deploy.verify.report import Check, verdict

FRAMES = 150


def offline_output(model: Model, samples: np.ndarray) -> np.ndarray:
    """From the PyTorch model, which knows nothing of frames or delays."""
    import torch

    from lrac_deploy.train.generator import Generator

    generator = Generator.from_model(model)
    with torch.inference_mode():
        codes = generator.encode(torch.from_numpy(samples)[None], model.config.stages_at(None))
        return generator.decode(codes)[0, : len(samples)].numpy()


def best_lag(output: np.ndarray, reference: np.ndarray) -> tuple[int, float]:
    """How many samples `output` lags `reference` by, and their signed correlation there."""
    output, reference = output - output.mean(), reference - reference.mean()
    products = correlate(output, reference, method="fft")
    peak = int(np.abs(products).argmax())
    energy = max(float(np.linalg.norm(output) * np.linalg.norm(reference)), 1e-20)
    return peak - len(reference) + 1, float(products[peak] / energy)


def check_timing(bundle: Bundle, name: str, samples: np.ndarray, offline: np.ndarray) -> Iterator[Check]:
    backend, stages, delay = (
        bundle.backend(name),
        bundle.model.config.stages_at(None),
        bundle.codec.delay_samples,
    )
    output = _streamed(backend, samples, stages)
    lag, correlation = best_lag(output, offline)
    result = f"{lag} samples behind the offline model" if correlation else "the output is silent"
    yield Check(name, "delay", verdict(lag == delay and correlation != 0), result, f"= {delay}", lag)
    yield _check_causality(name, backend, samples, output, stages)
    yield _check_speed(bundle, name, samples)


def _streamed(backend: Backend, samples: np.ndarray, stages: int) -> np.ndarray:
    return backend.decoder()(backend.encoder(stages)(samples))


def _check_causality(
    name: str, backend: Backend, samples: np.ndarray, output: np.ndarray, stages: int
) -> Check:
    cut = FRAMES // 2 * backend.codec.frame_samples
    noise = np.random.default_rng(0).normal(0, 0.2, len(samples) - cut).astype(np.float32)
    moved = _streamed(backend, np.concatenate([samples[:cut], noise]), stages) != output
    if moved[:cut].any():
        return Check(
            name, "causality", "fail", f"output moved {cut - moved.argmax()} samples before its input"
        )
    result = "later input moves only later output" if moved.any() else "the output ignores the input"
    return Check(name, "causality", verdict(moved.any()), result)


def _check_speed(bundle: Bundle, name: str, samples: np.ndarray) -> Check:
    """Held to real time only where this machine is the target."""
    times = spread(sum(frame_times(bundle, name, samples).values(), np.zeros(1)))
    result = "median {median:.0f}, p99 {p99:.0f}, worst {worst:.0f} us, on this machine".format(**times)
    if name != "c" or not runs_natively(bundle.manifest.target):
        return Check(name, "frame-time", "info", result, "", times["p99"], times)
    limit = 1e6 / bundle.model.config.frame_rate
    return Check(
        name,
        "frame-time",
        verdict(times["p99"] <= limit),
        result,
        f"<= {limit:g}",
        times["p99"],
        times,
        limit,
    )

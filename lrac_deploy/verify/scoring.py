"""Scores one clip through the float model and through a bundle's back ends. It runs in worker processes."""

from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from lrac_deploy.audio import as_pcm, rms
from lrac_deploy.evaluate.metrics import Dnsmos, NotMeasured, Utmos, pesq_score
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.verify.timing import best_lag

Score = float | NotMeasured
Scores = dict[tuple[str, str, float], Score]  # By back end, metric and kbps.


def rates_to_score(config: CodecConfig, name: str) -> list[float]:
    """Every rate for the C. The stock runtimes are slow at 16 bits, so they get the two extremes."""
    return [kbps for kbps in config.rates if name == "c" or kbps in (min(config.rates), max(config.rates))]


def score_clip(path: Path, run: str, samples: np.ndarray, predictors: dict[str, Path | None]) -> Scores:
    """`predictors` names the no-reference metrics to run, each with its weights if it needs any."""
    bundle = _bundle(path, run)
    config = bundle.model.config

    def decoded(name: str, codes: np.ndarray) -> np.ndarray:
        """As 16-bit samples, even from the float model, since that is what a device plays."""
        return as_pcm(bundle.backend(name).decode(codes, len(samples)))

    def pesq(output: np.ndarray) -> Score:
        return _attempt(lambda: pesq_score(samples, output, config.sampling_rate))

    def quality(output: np.ndarray) -> dict[str, Score]:
        models = {name: _predictor(name, weights) for name, weights in predictors.items()}
        scores = {name: _attempt(model.score, output, config.sampling_rate) for name, model in models.items()}
        return scores | {"pesq": pesq(output)}

    names = ["float", *bundle.manifest.formats]
    all_codes = {name: bundle.backend(name).encode(samples, config.stages_at(None)) for name in names}
    heard = slice(bundle.codec.encoder.output.delay, None)
    results: Scores = {}
    for kbps, stages in config.rates.items():
        float_codes = all_codes["float"][:, :stages]
        float_output = decoded("float", float_codes)
        scores = {"float": quality(float_output)}
        for name in (name for name in names[1:] if kbps in rates_to_score(config, name)):
            codes = all_codes[name][:, :stages]
            output = decoded(name, codes)
            lag, correlation = best_lag(output, float_output)
            scores[name] = quality(output) | {
                "to-float": pesq(decoded("float", codes)),
                "from-float": pesq(decoded(name, float_codes)),
                "codes": float((codes == float_codes)[heard].mean()),
                "gain": 20 * np.log10(max(rms(output), 1e-9) / max(rms(float_output), 1e-9)),
                "polarity": correlation,
                "lag": lag,
            }
        results |= {(name, metric, kbps): score for name in scores for metric, score in scores[name].items()}
    return results


def _attempt(function: Callable[..., float], *arguments: object) -> Score:
    try:
        return function(*arguments)
    except NotMeasured as reason:
        return reason


@lru_cache(maxsize=1)
def _bundle(path: Path, run: str) -> Bundle:
    """Opened once for each run: workers outlive a run, and the bundle may have changed since the last."""
    return Bundle(path)


@cache
def _predictor(name: str, weights: Path | None) -> Dnsmos | Utmos:
    return Utmos(weights) if name == "utmos" else Dnsmos()

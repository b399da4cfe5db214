"""Noisy and reverberant speech, made from clean speech, which stays its reference."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lrac_deploy.audio import rms, write_audio
from lrac_deploy.evaluate.clips import Clip, read_clip
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.workshop import Workshop

SNR_DB = 0.0, 10.0


def add_noise(speech: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    """The noise repeats to the speech's length."""
    noise = np.resize(noise, len(speech))
    return speech + noise * (rms(speech) / rms(noise) * 10 ** (-snr_db / 20))


def reverberate(speech: np.ndarray, response: np.ndarray) -> np.ndarray:
    """As long and as loud as the speech, and aligned with it by the response's strongest tap."""
    from scipy.signal import fftconvolve

    heard = fftconvolve(speech, response)[np.abs(response).argmax() :][: len(speech)]
    return heard * (rms(speech) / max(rms(heard), 1e-9))


def noisy(
    clips: Sequence[Clip], noises: Sequence[Path], snr_db: tuple[float, float], seed: int, workshop: Workshop
) -> list[Clip]:
    return _degraded(clips, add_noise, noises, [snr_db], seed, workshop)


def reverberant(
    clips: Sequence[Clip], responses: Sequence[Path], seed: int, workshop: Workshop
) -> list[Clip]:
    return _degraded(clips, reverberate, responses, [], seed, workshop)


def _degraded(
    clips: Sequence[Clip],
    degrade: Callable[..., np.ndarray],
    sounds: Sequence[Path],
    ranges: list[tuple[float, float]],
    seed: int,
    workshop: Workshop,
) -> list[Clip]:
    """Draws are seeded by the clip's name, so that they do not depend on which other clips there are."""
    orders = {}
    for number, clip in enumerate(clips):
        rng = np.random.default_rng(list(hashlib.sha256(ascii((seed, clip.name)).encode()).digest()))
        origins = (
            clip.original,
            sounds[int(rng.integers(len(sounds)))],
            *(rng.uniform(*span) for span in ranges),
        )
        orders[number] = workshop.place(".flac", degrade.__name__, *origins), (degrade, *origins)
    made = workshop.make("Mixing", _write, orders)
    return [replace(clip, heard=made[number]) for number, clip in enumerate(clips)]


def _write(
    place: Path, degrade: Callable[..., np.ndarray], speech: Path, sound: Path, *settings: float
) -> None:
    samples, sample_rate = read_clip(speech)
    # Many recordings of single events start with digital silence, which no gain makes a noise of.
    other = np.trim_zeros(read_clip(sound, sample_rate)[0], "f")
    if not len(other):
        raise NotMeasured(f"{sound} is silent")
    heard = degrade(samples, other, *settings)
    write_audio(place, [heard / max(1, np.abs(heard).max())], sample_rate)

"""Estimates a recording's noise, bandwidth and reverberation from its spectrogram, with no reference."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

SAMPLE_RATE = 24000
WINDOW, HOP = 512, 240
BIN_HZ = SAMPLE_RATE / WINDOW
BAND_EDGES_HZ = (100, 500, 900, 1400, 2100, 3000, 4200, 5900, 8000, 12000)
PADDING_DB = 90  # Frames this far under the loudest are digital silence.
FEWEST_FRAMES = 80

# These were fitted to degraded speech; benchmarks/curation.py shows how well they hold.
BANDWIDTH_RANGE_DB = 55
FLOOR_BIAS_DB = 5.0  # The quietest moments of a steady noise lie this far under its mean.
DECAY_FRAMES = 9
DECAY_TO_C50 = np.polynomial.Polynomial([-8.0, 1.35])


class Estimates(NamedTuple):
    snr_db: float
    bandwidth_khz: float
    c50_db: float  # Clarity: the sound that arrives within 50 ms, against all that comes later.


def estimate(samples: np.ndarray) -> Estimates | None:
    """For some seconds of speech at `SAMPLE_RATE`. None if there is less than about a second of sound."""
    if len(samples) < FEWEST_FRAMES * HOP:
        return None
    frames = sliding_window_view(samples, WINDOW)[::HOP] * np.hanning(WINDOW).astype(np.float32)
    power = _without_padding(np.square(np.abs(fft.rfft(frames)), dtype=np.float64))
    if len(power) < FEWEST_FRAMES:
        return None
    bands = np.add.reduceat(power, [round(hz / BIN_HZ) for hz in BAND_EDGES_HZ], axis=1)[:, :-1]
    return Estimates(_snr_db(bands), _bandwidth_khz(power), _c50_db(bands))


def _without_padding(power: np.ndarray) -> np.ndarray:
    """Zeros around a noisy recording would pass for its noise floor, and so would the frames next to them."""
    levels, margin = power.sum(axis=1), WINDOW // HOP + 1
    sound = np.flatnonzero(levels > levels.max() * 10 ** (-PADDING_DB / 10))
    return power[sound[0] + margin : max(sound[-1] - margin, 0)] if len(sound) else power[:0]


def _snr_db(bands: np.ndarray) -> float:
    """Each band falls to the noise at some moment, even in speech that has no pause."""
    noise = np.percentile(_smoothed(bands, 5), 1, axis=0).sum()
    return float(
        _decibels(max(bands.sum(axis=1).mean() - noise, noise / 10)) - _decibels(noise) - FLOOR_BIAS_DB
    )


def _bandwidth_khz(power: np.ndarray) -> float:
    """Judged on each frequency's louder moments, which hold the fricatives, but not on one click."""
    spectrum = _decibels(_smoothed(np.percentile(power, 95, axis=0), 5))
    highest = np.flatnonzero(spectrum >= spectrum.max() - BANDWIDTH_RANGE_DB)[-1] + 2
    return float(highest * BIN_HZ / 1000)


def _c50_db(bands: np.ndarray) -> float:
    """A voice stops at once, so the room sets how far a band can fall in 90 ms."""
    levels = _decibels(_smoothed(bands[:, :-1], 3))
    falls = levels[:-DECAY_FRAMES] - levels[DECAY_FRAMES:]
    # A band above the recording's bandwidth holds no speech to judge by.
    peaks = levels.max(axis=0)
    steepest = np.percentile(falls, 98, axis=0)[peaks >= peaks.max() - BANDWIDTH_RANGE_DB]
    return float(DECAY_TO_C50(steepest.mean()))


def _smoothed(values: np.ndarray, count: int) -> np.ndarray:
    return sliding_window_view(values, count, axis=0).mean(axis=-1)


def _decibels(power: np.ndarray | float) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-20))

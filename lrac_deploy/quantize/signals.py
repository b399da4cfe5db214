"""The audio that calibration sees: the given speech, varied so that a little stands for a lot."""

from pathlib import Path

import numpy as np
import soxr

from lrac_deploy.audio import at_level, find_audio, read_blocks, rms
from lrac_deploy.errors import InputError
from lrac_deploy.graph.ir import Codec

CLIPS = Path(__file__).parents[1] / "clips"
MAX_FILES = 64
SPEECH_SECONDS = 60
PIECE_SECONDS = 0.75
SILENCE_DBFS = -70


def calibration_clips(path: Path | None, sample_rate: int) -> list[np.ndarray]:
    """The first block of up to 64 files, spread evenly over the folder; by default, the packaged clips."""
    files = find_audio(path or CLIPS / "calibration")
    clips = [next(read_blocks(file, sample_rate)) for file in files[:: -(-len(files) // MAX_FILES)]]
    clips = [clip for clip in clips if rms(clip) > 10 ** (SILENCE_DBFS / 20)]
    if sum(map(len, clips)) < sample_rate:
        raise InputError(f"{path} holds under a second of sound; calibration needs speech")
    return clips


def typical(codec: Codec, clips: list[np.ndarray], seconds: float = SPEECH_SECONDS) -> np.ndarray:
    """Short pieces in other voices, rooms, noises and levels. The weights are rounded to suit these."""
    rng, sample_rate = np.random.default_rng(0), codec.sample_rate
    speech = np.concatenate([at_level(clip, -26) for clip in clips])
    length = round(min(seconds, PIECE_SECONDS) * sample_rate)
    pieces = []
    for _ in range(max(1, round(seconds / PIECE_SECONDS))):
        piece = speech.take(np.arange(2 * length) + rng.integers(len(speech)), mode="wrap")
        piece = _coloured(soxr.resample(piece, rng.uniform(0.75, 1.3), 1)[:length], rng, 5)
        if rng.random() < 0.2:
            piece = _reverberant(piece, rng, rng.uniform(0.02, 0.1) * sample_rate)
        noise = at_level(_coloured(rng.normal(size=length), rng, 10), -26 - rng.uniform(5, 55))
        level = rng.choice([-46, -36, -26, -26, -26, -20])
        pieces.append(at_level(at_level(piece, -26) + noise, level))
    return _whole_frames(codec, pieces)


def loudest(codec: Codec, speech: np.ndarray, seconds: float) -> np.ndarray:
    """Clipped speech, a full-scale sweep, noise and DC, and plain speech, since some channels peak when it
    is quiet. The ranges are set to hold these."""
    length = round(seconds * codec.sample_rate / 40)
    clipped = [at_level(piece, -8) for piece in np.array_split(speech, 12)]
    sweep = np.sin(np.cumsum(np.pi * np.geomspace(1 / 512, 1, 4 * length)))
    noise = at_level(np.random.default_rng(0).normal(size=length), -10)
    steps = np.repeat([0, 1, -1, 0], length)
    return _whole_frames(codec, [speech, *clipped, sweep, noise, steps])


def pause(codec: Codec) -> np.ndarray:
    """A second of a faint background, fading to almost nothing."""
    noise = np.random.default_rng(0).normal(size=codec.sample_rate)
    return _whole_frames(codec, [noise * 10 ** (np.linspace(SILENCE_DBFS, -110, len(noise)) / 20)])


def _whole_frames(codec: Codec, pieces: list[np.ndarray]) -> np.ndarray:
    samples = np.concatenate(pieces, dtype=np.float32)
    return np.pad(samples, (0, -len(samples) % codec.frame_samples))


def _coloured(samples: np.ndarray, rng: np.random.Generator, spread_db: float) -> np.ndarray:
    """Through a random equaliser with a band for each octave."""
    spectrum = np.fft.rfft(samples)
    octaves = np.log2(np.arange(1, len(spectrum) + 1) / len(spectrum))
    gain_db = np.interp(octaves, np.arange(-8, 1), rng.normal(0, spread_db, 9))
    return np.fft.irfft(spectrum * 10 ** (gain_db / 20), len(samples))


def _reverberant(samples: np.ndarray, rng: np.random.Generator, decay_samples: float) -> np.ndarray:
    tail = rng.normal(size=len(samples)) * np.exp(-np.arange(len(samples)) / decay_samples)
    return samples + np.fft.irfft(np.fft.rfft(samples) * np.fft.rfft(tail), len(samples)) / np.linalg.norm(
        tail
    )

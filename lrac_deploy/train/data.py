"""Batches of crops, streamed from disk. A batch depends only on the seed and its number."""

import functools
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
import torch
from scipy import signal
from torch import Tensor
from torch.utils.data import Dataset

from lrac_deploy.audio import rms
from lrac_deploy.errors import InputError

log = logging.getLogger(__name__)

EXCERPT_SECONDS = 8
EARLY_REFLECTION_SECONDS = 0.05
POOL_CLIPS = 256
USES_PER_CLIP = 12  # Decoding a file costs more than training on one crop of it.
SILENT_RMS = 1e-6

Sources = Sequence[Sequence[str]]  # Lists of files. Each list is drawn from equally often.


@dataclass(frozen=True)
class Augmentation:
    levels_dbfs: tuple[float, float, float] | None = None  # lowest, likeliest, highest
    speeds: tuple[float, float] = (1.0, 1.0)
    colouring: float = 0.0  # The largest coefficient of a random second-order filter.
    silence_probability: float = 0.0
    reverb_probability: float = 0.0
    noise_probability: float = 0.0
    snr_db: tuple[float, float] = (-5.0, 30.0)


class Batch(NamedTuple):
    inputs: Tensor  # [batch, samples]
    targets: Tensor
    levels: Tensor  # [batch, 1]: the RMS of the speech that each crop comes from

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))


class Clip(NamedTuple):
    samples: np.ndarray
    level: float


def read_excerpt(path: str, sample_rate: float, position: float) -> np.ndarray:
    """At most `EXCERPT_SECONDS` of a file, from its start at position 0 to its end at 1."""
    try:
        with soundfile.SoundFile(path) as file:
            length = EXCERPT_SECONDS * file.samplerate
            file.seek(int(position * max(file.frames - length, 0)))
            samples = file.read(length, "float32", always_2d=True).mean(axis=1)
    except (soundfile.LibsndfileError, ValueError) as error:
        raise InputError(f"{path} cannot be read as audio") from error
    if not np.isfinite(samples).all():
        raise InputError(f"{path} holds NaN or infinite samples")
    if rms(samples) < SILENT_RMS:
        raise InputError(f"{path} is empty or silent")
    return samples if file.samplerate == sample_rate else soxr.resample(samples, file.samplerate, sample_rate)


class Pool:
    """A window that slides along an endless, seeded sequence of clips. Only the window is in memory."""

    def __init__(
        self,
        sources: Sources,
        sample_rate: int,
        seed: Sequence[int],
        augmentation: Augmentation | None = None,
    ) -> None:
        self.sources, self.sample_rate, self.seed = sources, sample_rate, seed
        self.augmentation = augmentation
        self.skipped: set[str] = set()
        self.clip = functools.lru_cache(2 * POOL_CLIPS)(self._load)

    def draw(self, example: int, rng: np.random.Generator) -> Clip:
        return self.clip(example // USES_PER_CLIP + int(rng.integers(POOL_CLIPS)))

    def _load(self, number: int) -> Clip:
        rng = np.random.default_rng([*self.seed, number])
        files = self.sources[number % len(self.sources)]
        first = int(rng.integers(len(files)))
        for offset in range(len(files)):
            path = files[(first + offset) % len(files)]
            try:
                samples = self._read(path, rng)
                return Clip(samples, rms(samples))
            except InputError as error:
                if path not in self.skipped:
                    log.warning("skipped: %s", error)
                self.skipped.add(path)
        raise InputError(f"neither {files[0]} nor any file listed with it holds usable audio")

    def _read(self, path: str, rng: np.random.Generator) -> np.ndarray:
        if self.augmentation is None:
            return read_excerpt(path, self.sample_rate, 0)
        samples = read_excerpt(path, self.sample_rate / rng.uniform(*self.augmentation.speeds), rng.random())
        zeros, poles = rng.uniform(-1, 1, (2, 2)) * self.augmentation.colouring
        return signal.lfilter([1, *zeros], [1, *poles], samples).astype(np.float32)


@dataclass(frozen=True)
class Corpus:
    speech: Sources
    noise: Sources = ()
    rirs: Sources = ()


class Crops:
    def __init__(
        self, corpus: Corpus, augmentation: Augmentation, sample_rate: int, length: int, seed: Sequence[int]
    ) -> None:
        self.augmentation, self.sample_rate, self.length, self.seed = augmentation, sample_rate, length, seed
        self.speech = Pool(corpus.speech, sample_rate, [*seed, 1], augmentation)
        self.noise = Pool(corpus.noise, sample_rate, [*seed, 2], augmentation)
        self.rirs = Pool(corpus.rirs, sample_rate, [*seed, 3])

    def batch(self, number: int, size: int) -> Batch:
        columns = zip(*(self._example(number * size + i) for i in range(size)), strict=True)
        return Batch(*(torch.from_numpy(np.stack(column).astype(np.float32)) for column in columns))

    def _example(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng, settings = np.random.default_rng([*self.seed, 4, number]), self.augmentation
        speech, level = self.speech.draw(number, rng)
        start = int(rng.integers(max(len(speech) - self.length, 0) + 1))
        heard = target = self._crop(speech, start)
        if self.rirs.sources and rng.random() < settings.reverb_probability:
            heard, target = self._reverberate(speech, start, self.rirs.draw(number // 8, rng).samples)
        if self.noise.sources and rng.random() < settings.noise_probability:
            noise, noise_level = self.noise.draw(number // 4, rng)
            noise = noise.take(rng.integers(len(noise)) + np.arange(self.length), mode="wrap")
            heard = heard + noise * (level / noise_level * 10 ** (-rng.uniform(*settings.snr_db) / 20))
        gain = 10 ** (rng.triangular(*settings.levels_dbfs) / 20) / level if settings.levels_dbfs else 1.0
        gain = min(gain, 1 / max(np.abs(heard).max(), np.abs(target).max(), SILENT_RMS))
        envelope = np.full(self.length, gain, np.float32)
        if rng.random() < settings.silence_probability:
            edge = rng.integers(self.length)
            fade = np.clip((np.arange(self.length) - edge) / (0.01 * self.sample_rate), 0, 1)
            envelope *= fade if rng.random() < 0.5 else 1 - fade
        return heard * envelope, target * envelope, np.array([gain * level])

    def _crop(self, samples: np.ndarray, start: int) -> np.ndarray:
        crop = samples[start : start + self.length]
        return np.resize(crop, self.length)  # A short clip repeats.

    def _reverberate(self, speech: np.ndarray, start: int, rir: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The crop as heard in a room and with only the early reflections, at the dry speech's level."""
        early = rir[: np.abs(rir).argmax() + round(EARLY_REFLECTION_SECONDS * self.sample_rate)]
        history = min(start, len(rir))
        dry = speech[start - history : start + self.length]
        heard, target = (signal.fftconvolve(dry, response) for response in (rir, early))
        gain = rms(dry) / max(rms(heard[: len(dry)]), SILENT_RMS)
        return self._crop(heard, history) * gain, self._crop(target, history) * gain


@dataclass(frozen=True)
class Batches(Dataset):
    """The batches from number `first` on, as PyTorch's loader wants them."""

    crops: Crops
    size: int
    first: int

    def __len__(self) -> int:
        return sys.maxsize

    def __getitem__(self, index: int) -> Batch:
        return self.crops.batch(self.first + index, self.size)

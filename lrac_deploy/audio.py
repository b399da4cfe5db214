"""Audio files, read as mono float32 at the codec's rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from lrac_deploy.errors import InputError

SUFFIXES = {".aif", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}
FULL_SCALE = 32768
BLOCK_SECONDS = 10


def find_audio(path: Path) -> list[Path]:
    """The file itself, or every audio file below a folder, sorted. Hidden files are passed over."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"{path} holds no audio files ({', '.join(sorted(SUFFIXES))})")
    return files


def read_blocks(path: Path, sample_rate: int) -> Iterator[np.ndarray]:
    """A file of any length in constant memory. Channels are averaged."""
    try:
        with soundfile.SoundFile(path) as file:
            resampler = soxr.ResampleStream(file.samplerate, sample_rate, 1)
            while len(block := file.read(BLOCK_SECONDS * file.samplerate, "float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise InputError(f"{path} holds NaN or infinite samples")
                mono = block.mean(axis=1)
                yield mono if file.samplerate == sample_rate else resampler.resample_chunk(mono)
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as audio: {error.error_string}") from error


def read_audio(path: Path, sample_rate: int) -> np.ndarray:
    return np.concatenate(list(read_blocks(path, sample_rate)))


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """Rounds to int16, clipping at full scale."""
    return np.clip(np.rint(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def to_float(pcm: np.ndarray) -> np.ndarray:
    return pcm.astype(np.float32) / FULL_SCALE


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if samples.size else 0.0


def at_level(samples: np.ndarray, dbfs: float) -> np.ndarray:
    """Scales to an RMS level, clipping at full scale. Silence stays silent."""
    return np.clip(samples * (10 ** (dbfs / 20) / max(rms(samples), 1e-9)), -1, 1)

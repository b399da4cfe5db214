"""Audio files, read as mono float32 at the codec's rate and written as 16-bit."""

import functools
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from lrac_deploy.errors import InputError
from lrac_deploy.files import PathLike, is_stream, reading, replacing

SUFFIXES = {".aif", ".aifc", ".aiff", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}
LOSSLESS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 1000, 768_000
FULL_SCALE = 32768
BLOCK_SECONDS = 10
PACKAGE = Path(__file__).parent  # Converting its own clips is no news.

log = logging.getLogger(__name__)


def find_audio(path: Path) -> list[Path]:
    """The file itself, or every audio file below a folder, sorted. Hidden files are passed over."""
    if not path.exists() and not is_stream(path):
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
    """A file of any length in constant memory. Channels are averaged, and samples clipped at full scale."""
    try:
        # By descriptor, so that the content decides the format, and any name will do.
        with reading(path) as source, soundfile.SoundFile(os.dup(source.fileno())) as file:
            if not MIN_SAMPLE_RATE <= file.samplerate <= MAX_SAMPLE_RATE:
                limits = f"{MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}"
                raise InputError(
                    f"{path} claims a sample rate of {file.samplerate} Hz; the limits are {limits}"
                )
            if (file.samplerate, file.channels) != (sample_rate, 1) and not path.is_relative_to(PACKAGE):
                layout = {1: "mono", 2: "stereo"}.get(file.channels, f"{file.channels}-channel")
                log.info(f"Converting {file.samplerate} Hz {layout} audio to {sample_rate} Hz mono")
            blocks = _mono_blocks(file, path)
            yield from (
                blocks if file.samplerate == sample_rate else _resampled(blocks, file.samplerate, sample_rate)
            )
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as audio: {error.error_string}") from error


def _mono_blocks(file: soundfile.SoundFile, path: Path) -> Iterator[np.ndarray]:
    """Always one at least, which is empty for an empty file."""
    size = BLOCK_SECONDS * file.samplerate
    while True:
        block = file.read(size, "float32", always_2d=True)
        peak = np.abs(block).max(initial=0)
        if not np.isfinite(peak):
            raise InputError(f"{path} holds NaN or infinite samples")
        if peak > 1:
            log.info("Clipping audio that exceeds full scale")
            block = block.clip(-1, 1)
        yield functools.reduce(np.add, block.T) / file.channels  # Quicker than a mean along a row.
        if len(block) < size:
            return


def _resampled(blocks: Iterable[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(from_rate, to_rate, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def read_audio(path: PathLike, sample_rate: int) -> np.ndarray:
    """A whole file as mono float32 at a sample rate."""
    return np.concatenate(list(read_blocks(Path(path), sample_rate)))


def write_audio(path: Path, blocks: Iterable[np.ndarray], sample_rate: int) -> None:
    """Writes 16-bit mono, whole or not at all, in the format of the path's suffix. A pipe gets WAV."""
    container = LOSSLESS.get(path.suffix.lower(), "WAV" if is_stream(path) else None)
    if not container:
        raise InputError(f"{path} must end in one of {', '.join(LOSSLESS)}")
    with replacing(path) as draft:
        try:
            with soundfile.SoundFile(bytes(draft), "w", sample_rate, 1, "PCM_16", format=container) as file:
                for block in blocks:
                    file.write(to_pcm(block))
                length = file.frames
            if container == "FLAC":
                if not length:
                    raise InputError(f"{path}: FLAC cannot hold audio of no length; name a WAV file")
                soundfile.read(bytes(draft), start=length - 1)  # Closing hides a failure to write the end.
        except soundfile.LibsndfileError as error:
            raise OSError(f"{path} could not be written; is the disk full?") from error


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """Rounds to int16, clipping at full scale."""
    return np.clip(np.rint(samples * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1).astype(np.int16)


def to_float(pcm: np.ndarray) -> np.ndarray:
    return pcm.astype(np.float32) / FULL_SCALE


def as_pcm(samples: np.ndarray) -> np.ndarray:
    """Still floats, but only the values that 16 bits hold: what the integer codec hears and gives."""
    return to_float(to_pcm(samples))


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if samples.size else 0.0


def at_level(samples: np.ndarray, dbfs: float) -> np.ndarray:
    """Scales to an RMS level, clipping at full scale. Silence stays silent."""
    return np.clip(samples * (10 ** (dbfs / 20) / max(rms(samples), 1e-9)), -1, 1)

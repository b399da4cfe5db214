"""Clips to look at and listen to, as data that a page can hold."""

import base64
import io
from dataclasses import dataclass

import numpy as np
import soundfile
from markupsafe import Markup

from lrac_deploy.audio import to_pcm

MAX_SECONDS = 10
RANGE_DB = 80
COLUMNS, WINDOW = 720, 512


@dataclass(frozen=True)
class Version:
    """One way of hearing a clip."""

    title: str
    remark: str = ""
    samples: np.ndarray | None = None  # If there are none, the remark says why.


@dataclass(frozen=True)
class Player:
    title: str
    remark: str
    seconds: float = 0.0
    top_khz: float = 0.0
    image: Markup | None = None
    audio: Markup | None = None


@dataclass(frozen=True)
class ShownClip:
    name: str
    remark: str
    players: list[Player]


def show_clip(name: str, remark: str, versions: list[Version], sample_rate: int) -> ShownClip:
    """The spectrograms share one scale, so that a change of level shows."""
    excerpts = {
        number: version.samples[: MAX_SECONDS * sample_rate]
        for number, version in enumerate(versions)
        if version.samples is not None and len(version.samples)
    }
    levels = {number: _spectrogram_db(samples) for number, samples in excerpts.items()}
    top = max([-40, *(each.max() for each in levels.values())])
    players = [Player(version.title, version.remark) for version in versions]
    for number, samples in excerpts.items():
        players[number] = Player(
            versions[number].title,
            versions[number].remark,
            len(samples) / sample_rate,
            sample_rate / 2000,
            _image(levels[number], top),
            _audio(samples, sample_rate),
        )
    return ShownClip(name, remark, players)


def _spectrogram_db(samples: np.ndarray) -> np.ndarray:
    """[frequencies, `COLUMNS`], whatever the length."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)
    chosen = frames[np.linspace(0, len(samples), COLUMNS).astype(int)]
    return 20 * np.log10(np.abs(np.fft.rfft(chosen * np.hanning(WINDOW))).T + 1e-9)


def _image(levels: np.ndarray, top: float) -> Markup:
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, levels, top - RANGE_DB, top, "magma", "jpeg", "lower", pil_kwargs={"quality": 85})
    return _data_url("image/jpeg", file)


def _audio(samples: np.ndarray, sample_rate: int) -> Markup:
    """Lossless, since another codec's artifacts would be heard as this one's."""
    file = io.BytesIO()
    soundfile.write(file, to_pcm(samples), sample_rate, format="FLAC")
    return _data_url("audio/flac", file)


def _data_url(kind: str, file: io.BytesIO) -> Markup:
    return Markup(f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}")

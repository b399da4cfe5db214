"""What the tests of `evaluate` share."""

from functools import cache

import numpy as np
import soundfile

from lrac_deploy.audio import at_level, find_audio, read_audio
from lrac_deploy.quantize.signals import CLIPS

RATE = 16000


@cache
def utterance(number, seconds=1.5):
    """Of the packaged speech, whose voice changes every five."""
    samples = read_audio(find_audio(CLIPS / "verification")[number], RATE)
    return at_level(samples[: int(seconds * RATE)], -26)


def hiss(samples, level):
    return samples + level * np.random.default_rng(0).standard_normal(len(samples), np.float32)


def write(folder, files, rate=RATE):
    """Samples become audio, and text stays text."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_bytes(content.encode())
        else:
            soundfile.write(folder / name, content, rate)
    return folder

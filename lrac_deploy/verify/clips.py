"""The audio that is scored, in pieces that bound the memory and suit the metrics."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lrac_deploy.audio import as_pcm, find_audio, read_audio, read_blocks, rms
from lrac_deploy.errors import InputError
from lrac_deploy.quantize.signals import CLIPS, SILENCE_DBFS

PASSAGES = 4
PASSAGE_SECONDS = 9  # One window of DNSMOS.


class Clips:
    """The user's files in blocks, or passages of the packaged speech that calibration did not see."""

    def __init__(self, path: Path | None, sample_rate: int) -> None:
        self.path, self.sample_rate = path, sample_rate
        self.files = find_audio(Path(path or CLIPS / "verification"))
        self.count = sum(1 for _ in self)  # Also finds an unreadable file before the long work starts.
        if not self.count:
            raise InputError(f"{path} holds no sound to score")

    def __str__(self) -> str:
        return str(self.path or "packaged synthetic speech")

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        if not self.path:
            speech = np.concatenate([read_audio(file, self.sample_rate) for file in self.files])
            for number, passage in enumerate(np.array_split(speech, PASSAGES), 1):
                yield f"passage {number}", as_pcm(passage[: PASSAGE_SECONDS * self.sample_rate])
            return
        for file in self.files:
            for number, block in enumerate(read_blocks(file, self.sample_rate), 1):
                # A scrap at the end of a file, or silence, says nothing about gain or delay.
                if len(block) >= self.sample_rate // 4 and rms(block) > 10 ** (SILENCE_DBFS / 20):
                    yield f"{file}{f' (part {number})' * (number > 1)}", as_pcm(block)

    def excerpt(self, length: int) -> np.ndarray:
        """The start of the audio, repeated if it is too short."""
        return np.resize(np.concatenate([samples for _, samples in itertools.islice(self, 4)]), length)

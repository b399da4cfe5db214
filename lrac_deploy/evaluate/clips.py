"""A clip of a data set, how its audio is read, and how other files and labels are matched with it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
import soundfile
import soxr

from lrac_deploy.audio import SUFFIXES, find_audio, read_audio
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.files import reading

Audio = Path | NotMeasured  # A file, or why there is none.


@dataclass(frozen=True)
class Clip:
    name: str  # Its path inside the data set.
    original: Path
    heard: Audio  # What goes into a codec.
    reference: Audio  # What should come out.
    id: str | None = None
    labels: dict[str, str] = field(default_factory=dict)  # By kind.

    @property
    def tails(self) -> list[str]:
        """The ends of its path, shortest first."""
        parts = self.original.parts[1:]
        return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]


def read_clip(path: Path, sample_rate: int | None = None) -> tuple[np.ndarray, int]:
    """Mono samples and their rate, by default the file's own. A bad file costs only its own score."""
    try:
        with reading(path) as file:
            own_rate = soundfile.info(file).samplerate
        samples = read_audio(path, own_rate)
    except soundfile.LibsndfileError as error:
        raise NotMeasured(f"{path} cannot be read as audio: {error.error_string}") from error
    except InputError as error:
        raise NotMeasured(str(error)) from error
    sample_rate = sample_rate or own_rate
    if not len(
        samples := samples if sample_rate == own_rate else soxr.resample(samples, own_rate, sample_rate)
    ):
        raise NotMeasured(f"{path} holds no audio")
    return samples, sample_rate


def mirrored(clips: Sequence[Clip], folder: Path) -> list[Audio]:
    """Each clip's file in another tree: at the same relative path or under its id, with any audio suffix."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = defaultdict(list)
    for file in find_audio(folder):
        files[stem(file.relative_to(folder).as_posix())].append(file.absolute())

    def partner(clip: Clip) -> Audio:
        # Never less of the path than its name, or two speakers' `1.wav` would be one.
        for name in clip.name, *clip.tails[clip.name.count("/") + 1 :], clip.id:
            if name and (found := files.get(stem(name))):
                found = [file for file in found if file.suffix == clip.original.suffix] or found
                return found[0] if len(found) == 1 else NotMeasured(f"it may be {found[0]} or {found[1]}")
        return NotMeasured(f"{folder} has no such file")

    partners = list(map(partner, clips))
    if not any(isinstance(file, Path) for file in partners):
        raise InputError(
            f"{folder} mirrors none of the files, such as {clips[0].name}; they pair by relative path"
        )
    return partners


class Finder:
    """Finds a clip as label files name it: by its id, or by as much of its path as tells it from the rest."""

    def __init__(self, clips: Iterable[Clip]) -> None:
        self._numbers: dict[str, set[int]] = defaultdict(set)
        for number, clip in enumerate(clips):
            for name in filter(None, [clip.id, clip.name, *clip.tails]):
                self._numbers[stem(name)].add(number)

    def __call__(self, name: str) -> int | None:
        numbers = self._numbers.get(stem(name).lstrip("/"), set())
        return min(numbers) if len(numbers) == 1 else None


def stem(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    return str(path).removesuffix(path.suffix if path.suffix.lower() in SUFFIXES else "")

"""The files under consideration: their labels, their measurements, and why any is dropped."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lrac_deploy.curate.estimates import Estimates
from lrac_deploy.curate.settings import Settings
from lrac_deploy.train.sources import Kind, Recording, list_recordings

SEXES = {
    **dict.fromkeys(("f", "female", "female_feminine"), "female"),
    **dict.fromkeys(("m", "male", "male_masculine"), "male"),
}


@dataclass(slots=True)
class Candidate:
    recording: Recording
    kind: Kind
    seconds: float = 0.0
    estimates: Estimates | None = None
    model_labelled: bool = False  # Its class is CLAP's answer.
    dropped: str | None = None  # One of a few reasons, by which the hours are totalled.
    problem: str | None = None  # What is wrong with a file that cannot be read.

    @property
    def sex(self) -> str | None:
        return SEXES.get((self.recording.gender or "").strip().casefold())

    @property
    def noise_class(self) -> str | None:
        return (self.recording.noise_class or "").strip().casefold() or None


def list_candidates(settings: Settings) -> list[Candidate]:
    """With absolute paths, so that the curated list can be kept anywhere."""
    candidates, seen = [], set()
    for kind, recording in _recordings(settings):
        path = Path(recording.audio_path).absolute()
        candidate = Candidate(replace(recording, audio_path=str(path)), kind)
        if "\0" in str(path) or str(path) != str(path).encode(errors="replace").decode():
            candidate.dropped, candidate.problem = "unreadable", f"{str(path)!a} is not a name in UTF-8"
        elif (identity := (kind, os.path.realpath(path))) in seen:
            candidate.dropped = "listed twice"
        else:
            seen.add(identity)
        candidates.append(candidate)
    return candidates


def kept(candidates: list[Candidate], kind: Kind) -> list[Candidate]:
    return [candidate for candidate in candidates if candidate.kind == kind and not candidate.dropped]


def total_seconds(candidates: list[Candidate]) -> float:
    return sum(candidate.seconds for candidate in candidates)


def _recordings(settings: Settings) -> Iterator[tuple[Kind, Recording]]:
    sources: dict[Kind, Sequence[Path]] = {"speech": settings.speech, "noise": settings.noise}
    for kind, paths in sources.items():
        for source in paths:
            by_folder = settings.folder_labels and source.is_dir()
            for recording in list_recordings(source, kind, settings.root):
                yield kind, _labelled_by_folder(recording, kind, source) if by_folder else recording


def _labelled_by_folder(recording: Recording, kind: Kind, source: Path) -> Recording:
    *folders, _ = Path(recording.audio_path).relative_to(source).parts
    label = folders[0] if folders else None
    return replace(recording, speaker_id=label) if kind == "speech" else replace(recording, noise_class=label)

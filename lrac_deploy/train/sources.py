"""Finds the audio in a folder, a Kaldi list or a JSONL manifest, and what the list says of each file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from lrac_deploy.audio import SUFFIXES, find_audio
from lrac_deploy.errors import InputError, first_problem

Kind = Literal["speech", "noise", "rir"]


@dataclass(frozen=True, slots=True)
class Recording:
    """A file with its labels, under the manifest's names for them. What is not given is None."""

    audio_path: str
    id: str | None = None
    speaker_id: str | None = None
    gender: str | None = None
    noise_class: str | None = None
    text: str | None = None


class _Entry(BaseModel):
    audio_path: str
    media_kind: Kind | None = None


class _LabelledEntry(_Entry, coerce_numbers_to_str=True):
    id: str | None = None
    speaker_id: str | None = None
    gender: str | None = None
    noise_class: str | None = Field(None, alias="class")
    text: str | None = None


Entry = TypeVar("Entry", bound=_Entry)


def list_audio(source: Path, kind: Kind, root: Path | None = None) -> list[str]:
    """Paths in a list count from `root`; without one, from the list's folder or else the working one."""
    if not _is_list(source):
        return [str(file) for file in find_audio(source)]
    return _located([entry.audio_path for entry in _entries(source, kind, _Entry)], source, kind, root)


def list_recordings(source: Path, kind: Kind, root: Path | None = None) -> list[Recording]:
    """The files of `list_audio`, with a manifest's labels or those of the tables beside a Kaldi list."""
    if not _is_list(source):
        return [Recording(path) for path in list_audio(source, kind)]
    listed = [
        Recording(**entry.model_dump(exclude={"media_kind"}))
        for entry in _entries(source, kind, _LabelledEntry)
    ]
    paths = _located([recording.audio_path for recording in listed], source, kind, root)
    speakers, genders, classes = (
        {} if _is_manifest(source) else _table(source.with_name(name))
        for name in ("utt2spk", "spk2gender", "utt2class")
    )
    recordings = []
    for recording, path in zip(listed, paths, strict=True):
        speaker = recording.speaker_id or speakers.get(recording.id)
        gender = recording.gender or genders.get(speaker)
        noise_class = recording.noise_class or classes.get(recording.id)
        recordings.append(
            replace(recording, audio_path=path, speaker_id=speaker, gender=gender, noise_class=noise_class)
        )
    return recordings


def _is_list(source: Path) -> bool:
    return source.is_file() and source.suffix.lower() not in SUFFIXES


def _is_manifest(source: Path) -> bool:
    return source.suffix.lower() in (".json", ".jsonl")


def _located(names: list[str], source: Path, kind: Kind, root: Path | None) -> list[str]:
    if not names:
        raise InputError(f"{source} lists no {kind} files")
    for folder in [root] if root else [source.parent, Path()]:
        if any((folder / name).is_file() for name in names):
            return [str(folder / name) for name in names]
    raise InputError(f"{source}: none of its files exists, such as {names[0]}; --root says where paths start")


def _entries(source: Path, kind: Kind, form: type[Entry]) -> Iterator[Entry]:
    entries = (_parse(line, place, _is_manifest(source), form) for place, line in _lines(source))
    return (entry for entry in entries if entry.media_kind in (kind, None))


def _table(path: Path) -> dict[str | None, str]:
    """One of Kaldi's optional tables, with an id and a label on each line."""
    return dict(_pair(line, place, "label") for place, line in _lines(path)) if path.is_file() else {}


def _lines(source: Path) -> Iterator[tuple[str, str]]:
    """Each line that says something, after its place in words."""
    with source.open(encoding="utf-8-sig") as lines:
        try:
            for number, line in enumerate(map(str.strip, lines), 1):
                if line and not line.startswith("#"):
                    yield f"{source}, line {number}", line
        except UnicodeDecodeError as error:
            raise InputError(f"{source} is neither audio nor a list in UTF-8") from error


def _parse(line: str, place: str, in_manifest: bool, form: type[Entry]) -> Entry:
    if in_manifest or line.startswith("{"):
        try:
            return form.model_validate_json(line)
        except ValidationError as error:
            raise InputError(f"{place}: {first_problem(error)}") from error
    if line.endswith("|"):
        raise InputError(f"{place}: commands in Kaldi lists are never run; list audio files")
    name, path = _pair(line, place, "path")
    return form.model_validate({"id": name, "audio_path": path})


def _pair(line: str, place: str, second: str) -> tuple[str, str]:
    if len(fields := line.split(maxsplit=1)) < 2:
        raise InputError(f"{place}: expected an id and a {second}")
    return fields[0], fields[1]

"""Finds the audio in a folder, a Kaldi list or a JSONL manifest."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from lrac_deploy.audio import SUFFIXES, find_audio
from lrac_deploy.errors import InputError, first_problem

Kind = Literal["speech", "noise", "rir"]


class _Entry(BaseModel):
    audio_path: str
    media_kind: Kind | None = None


def list_audio(source: Path, kind: Kind, root: Path | None = None) -> list[str]:
    """Paths in a list count from `root`; without one, from the list's folder or else the working one."""
    if not source.is_file() or source.suffix.lower() in SUFFIXES:
        return [str(file) for file in find_audio(source)]
    names = list(_listed(source, kind))
    if not names:
        raise InputError(f"{source} lists no {kind} files")
    for folder in [root] if root else [source.parent, Path()]:
        if any((folder / name).is_file() for name in names):
            return [str(folder / name) for name in names]
    raise InputError(f"{source}: none of its files exists, such as {names[0]}; --root says where paths start")


def _listed(source: Path, kind: Kind) -> Iterator[str]:
    with source.open(encoding="utf-8-sig") as lines:
        try:
            for number, line in enumerate(map(str.strip, lines), 1):
                if line and not line.startswith("#"):
                    entry = _parse(line, source, number)
                    if entry.media_kind in (kind, None):
                        yield entry.audio_path
        except UnicodeDecodeError as error:
            raise InputError(f"{source} is neither audio nor a list in UTF-8") from error


def _parse(line: str, source: Path, number: int) -> _Entry:
    place = f"{source}, line {number}"
    if source.suffix.lower() in (".json", ".jsonl") or line.startswith("{"):
        try:
            return _Entry.model_validate_json(line)
        except ValidationError as error:
            raise InputError(f"{place}: {first_problem(error)}") from error
    if line.endswith("|"):
        raise InputError(f"{place}: commands in Kaldi lists are never run; list audio files")
    if len(fields := line.split(maxsplit=1)) < 2:
        raise InputError(f"{place}: expected an id and a path")
    return _Entry(audio_path=fields[1])

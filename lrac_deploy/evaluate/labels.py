"""Reads transcripts, classes and trial lists, and finds those that Codec-SUPERB's data sets bring along."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lrac_deploy.errors import InputError

NAME_COLUMNS = "filename", "file", "path", "audio_path", "id"
LABEL_COLUMNS = "category", "label", "class", "emotion", "text", "transcript"
EMOTIONS = "angry", "disgusted", "fearful", "happy", "neutral", "sad", "surprised"
SAME_SPEAKER = {"1": True, "0": False, "target": True, "nontarget": False}


class Trial(NamedTuple):
    same_speaker: bool
    first: str
    second: str


def read_labels(path: Path) -> dict[str, str]:
    """Lines of a name and its label, as Kaldi and LibriSpeech have them; or a table with a header."""
    labels: dict[str, str] = {}
    for number, name, label in _table(path) if path.suffix.lower() in (".csv", ".tsv") else _pairs(path):
        if labels.setdefault(name, label) != label:
            raise InputError(f"{path}, line {number}: {name!r:.60} already has another label")
    return labels


def read_trials(path: Path) -> list[Trial]:
    """VoxCeleb's `1 a.wav b.wav`, or Kaldi's `a b target`."""
    trials = []
    for number, first, rest in _pairs(path):
        match [first, *rest.split()]:
            case [one, other, verdict] if verdict.lower() in ("target", "nontarget"):
                trials.append(Trial(SAME_SPEAKER[verdict.lower()], one, other))
            case ["0" | "1" as verdict, one, other]:
                trials.append(Trial(SAME_SPEAKER[verdict], one, other))
            case _:
                raise InputError(f"{path}, line {number}: expected 1 or 0, then two files")
    return trials


def labels_beside(source: Path, files: Sequence[Path]) -> dict[str, dict[str, str]]:
    """By kind: LibriSpeech's and Kaldi's transcripts, RAVDESS's `angry-*.wav`, and ESC-50's table."""
    folders = sorted({file.parent for file in files})
    transcripts = [path for folder in folders for path in sorted(folder.glob("[!.]*.trans.txt"))]
    transcripts += [source.with_name("text")] if source.suffix.lower() == ".scp" else []
    events = [folder.parent / "meta/esc50.csv" for folder in folders]
    found = {
        kind: {name: label for path in paths if path.is_file() for name, label in read_labels(path).items()}
        for kind, paths in (("transcripts", transcripts), ("events", events))
    }
    prefixes = {str(file): file.name.lower().partition("-")[0] for file in files}
    return found | {"emotions": {name: prefix for name, prefix in prefixes.items() if prefix in EMOTIONS}}


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _pairs(path: Path) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(_text(path).split("\n"), 1):
        if (fields := line.strip().split(maxsplit=1)) and not line.startswith("#"):
            yield number, fields[0], "".join(fields[1:])


def _table(path: Path) -> Iterator[tuple[int, str, str]]:
    text = _text(path).lstrip("\n")
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    try:
        header = [cell.strip().lower() for cell in next(rows, [])]
        columns = [_column(path, header, names) for names in (NAME_COLUMNS, LABEL_COLUMNS)]
        for row in rows:
            if any(map(str.strip, row)):
                if len(row) != len(header):
                    raise InputError(f"{path}, line {rows.line_num}: expected {len(header)} cells")
                yield rows.line_num, row[columns[0]].strip(), row[columns[1]].strip()
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}") from error


def _column(path: Path, header: list[str], names: Sequence[str]) -> int:
    for name in names:
        if name in header:
            return header.index(name)
    raise InputError(f"{path} needs a column headed one of: {', '.join(names)}")

"""Atomic output: a reader sees the old file or the whole new one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft path of the same name, and moves it onto `path` if the block succeeds."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # A device or a pipe is written to, never replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lrac-draft-") as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")

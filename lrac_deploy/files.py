"""Input that may be a pipe, and atomic output: a reader sees the old file or the whole new one."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from lrac_deploy.errors import InputError

STANDARD_STREAM = Path("-")
DRAFT_PREFIX = ".lrac-draft-"

PathLike = Path | str


def is_stream(path: Path) -> bool:
    """Standard input or output, a pipe or a device: never sought in, and never replaced."""
    if path == STANDARD_STREAM:
        return True
    # /dev/stdout may lead to a plain file, which the shell has open.
    return (
        path.parent in (Path("/dev"), Path("/dev/fd"))
        if path.is_file()
        else path.exists() and not path.is_dir()
    )


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file that can be sought in. A pipe is first copied to its end."""
    try:
        opened = nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    with opened as file:
        if file.seekable():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def read_limited(path: Path, limit_bytes: int, kind: str) -> bytes:
    with path.open("rb") as file:
        content = file.read(limit_bytes + 1)
    if len(content) > limit_bytes:
        raise InputError(f"{path} is over {limit_bytes >> 10} KB, the limit for {kind}")
    return content


def check_replaceable(path: Path, mark: str, what: str) -> None:
    """Keeps a command from replacing a file that it did not write. Ours start with `mark`."""
    _refuse_folder(path)
    if path.is_file() and not is_stream(path):
        with path.open("rb") as file:
            if file.read(len(mark)) not in (b"", mark.encode()):
                raise InputError(f"{path} exists and is not {what}; remove it, or name another file")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft of the same name, which becomes `path`, or is sent down it, if the block succeeds."""
    _refuse_folder(path)
    final = None if is_stream(path) else path.resolve()
    if final:
        final.parent.mkdir(parents=True, exist_ok=True)
    try:
        scratch = tempfile.TemporaryDirectory(dir=final and final.parent, prefix=DRAFT_PREFIX)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    with scratch as folder:
        draft = Path(folder, path.name)
        yield draft
        if final:
            draft.replace(final)
        else:
            _send(draft, path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")


def _send(draft: Path, stream: Path) -> None:
    opened = nullcontext(sys.stdout.buffer) if stream == STANDARD_STREAM else stream.open("ab")
    with opened as output, draft.open("rb") as file:
        shutil.copyfileobj(file, output)
        output.flush()

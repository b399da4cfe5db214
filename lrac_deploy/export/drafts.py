"""Replaces a folder in one step, so that a crash or a second writer never leaves a mixture."""

import ctypes
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from lrac_deploy.files import DRAFT_PREFIX

AT_FDCWD, RENAME_EXCHANGE = -100, 2  # Linux's.


@contextmanager
def drafting(final: Path, check_replaceable: Callable[[], None]) -> Iterator[Path]:
    """Yields an empty folder beside `final`, which takes its place if the block succeeds."""
    # Held for moments, so that no writer looks at a folder while another swaps it.
    turn = FileLock(user_cache_path("lrac-deploy", ensure_exists=True) / "swap.lock")
    with turn:
        check_replaceable()
    final.parent.mkdir(parents=True, exist_ok=True)
    _sweep(final.parent)
    with (
        tempfile.TemporaryDirectory(dir=final.parent, prefix=DRAFT_PREFIX) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        _flush(draft)
        with turn:
            check_replaceable()  # Again, since time has passed.
            if not final.exists():
                draft.rename(final)
            elif not _exchange(draft, final):
                _replace_in_two_steps(draft, final)


def _sweep(folder: Path) -> None:
    """Removes the drafts of killed writers, whose locks died with them."""
    for draft in list(folder.glob(f"{DRAFT_PREFIX}*/new")):
        with suppress(OSError), FileLock(draft.with_name("lock"), timeout=0):
            if not draft.with_name("old").exists():
                shutil.rmtree(draft.parent)


def _flush(folder: Path) -> None:
    """Some file systems report a full disk only now, and a power cut must not leave empty files."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())


def _exchange(first: Path, second: Path) -> bool:
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return rename is not None and not rename(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE)


def _replace_in_two_steps(draft: Path, final: Path) -> None:
    """For systems that cannot exchange. A kill between the steps leaves the old folder beside the draft."""
    old = draft.with_name("old")
    try:
        final.rename(old)
        draft.rename(final)
    finally:
        if old.exists() and not final.exists():
            old.rename(final)

"""Keeps a command from replacing a file that it did not write."""

from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.files import is_stream


def check_replaceable(path: Path, mark: str, what: str) -> None:
    """Our own files start with `mark`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.is_file() and not is_stream(path):
        with path.open("rb") as file:
            if file.read(len(mark)) not in (b"", mark.encode()):
                raise InputError(f"{path} exists and is not {what}; remove it, or name another file")

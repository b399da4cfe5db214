"""Wraps firmware as an MCUboot image, with `imgtool`."""

import subprocess
import sys
import zlib
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.targets.profile import Board, Mcuboot

TRAILER_BYTES = 4096  # Room in the slot for the hash, any signature, and MCUboot's own records.


def write_image(binary: Path, image: Path, settings: Mcuboot, slot: Board, key: Path | None = None) -> None:
    """The version tells builds apart, since a bootloader may list its images with no hash."""
    if key and not key.is_file():
        raise InputError(f"{key} is not a key file")
    options = [
        f"--version=1.0.0+{zlib.crc32(binary.read_bytes())}",
        f"--header-size={settings.header_bytes}",
        f"--slot-size={slot.flash_kb * 1024}",
        "--pad-header",
        "--overwrite-only",
        *([f"--key={key}"] if key else []),
    ]
    command = [sys.executable, "-P", "-m", "imgtool.main", "sign", *options, "--", str(binary), str(image)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        signing = f" to sign with {key}, which must be a private key in PEM" if key else ""
        raise InputError(f"imgtool failed{signing}: {result.stderr.strip().splitlines()[-1]:.200}")

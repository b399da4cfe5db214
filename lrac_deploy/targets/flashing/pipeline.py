"""Puts a bundle on a device, by its profile's protocol."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from lrac_deploy.errors import InputError
from lrac_deploy.targets.firmware import BIN, ELF, HEX
from lrac_deploy.targets.flashing.console import flash_console
from lrac_deploy.targets.flashing.stm32 import flash_stm32
from lrac_deploy.targets.link import open_link
from lrac_deploy.targets.mcuboot_image import write_image
from lrac_deploy.targets.profile import Console, Mcuboot, Stm32, Target
from lrac_deploy.targets.program import PROGRAM

if TYPE_CHECKING:
    from lrac_deploy.export.bundle import Bundle


def flash(
    bundle: "Bundle",
    port: str,
    protocol: str | None = None,
    parity: str | None = None,
    baud: int | None = None,
    key: Path | None = None,
) -> str:
    """Says what was done. Raises `DeviceError` unless the device was seen to hold the image."""
    target = bundle.manifest.target
    if not bundle.manifest.build:
        raise InputError(
            f"{bundle.path} has no C, so nothing to flash; export it at w8a16, with the c format"
        )
    settings, board = _settings(target, protocol), target.firmware_board
    if key and not isinstance(settings, Mcuboot):
        raise InputError(f"only MCUboot images are signed, and this bundle is flashed by {settings.protocol}")
    if (name := BIN if board else PROGRAM) in bundle.changed_files():
        raise InputError(f"{bundle.path / name} is missing or damaged; export the bundle again")
    path = bundle.path / name
    parity = parity or ("even" if isinstance(settings, Stm32) else "none")
    link = open_link(port, settings.baud if baud is None else baud, parity)

    if isinstance(settings, Console):
        with link as opened:
            return flash_console(opened, path.read_bytes(), settings)
    assert board
    if isinstance(settings, Stm32):
        with link as opened:
            return flash_stm32(opened, path.read_bytes(), board.flash_origin, settings)
    from lrac_deploy.targets.flashing.mcuboot import flash_mcuboot

    with tempfile.TemporaryDirectory() as scratch:
        write_image(path, image := Path(scratch, "image.bin"), settings, board, key)
        with link as opened:
            return flash_mcuboot(opened, image, settings)


def _settings(target: Target, protocol: str | None) -> Stm32 | Mcuboot | Console:
    settings = target.flashing or (None if target.firmware_board else Console())
    if not settings:
        raise InputError(
            f"the profile of {target.name} has no [flashing] table; add one for your board and export again, "
            f"or load {ELF} or {HEX} with a debug probe"
        )
    if protocol not in (None, settings.protocol):
        raise InputError(
            f"a bundle for {target.name} is built to be flashed by {settings.protocol}; "
            f"for {protocol}, export with a profile whose [flashing] table names it"
        )
    return settings

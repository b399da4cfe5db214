"""Builds a bundle's C for its target, and measures what the result takes."""

import logging
import tempfile
from pathlib import Path

from elftools.common.exceptions import ELFError

from lrac_deploy.errors import InputError
from lrac_deploy.targets.compiler import LIBRARY, ZIG, Compiler, run_tool
from lrac_deploy.targets.elf import state_bytes, stored_bytes
from lrac_deploy.targets.figures import Build, require_fit
from lrac_deploy.targets.firmware import build_firmware
from lrac_deploy.targets.profile import Target
from lrac_deploy.targets.program import PROGRAM

__all__ = ["LIBRARY", "PROGRAM", "Build", "build"]

log = logging.getLogger(__name__)


def build(bundle: Path, target: Target, cc: str | None = None) -> Build:
    """Writes the static library, and the program or the firmware. Refuses a model that does not fit."""
    compiler = Compiler(target, bundle, cc)
    kernels = compiler.kernels()
    if target.kernels not in (None, kernels):
        raise InputError(
            f"{target.name} needs the {target.kernels} kernels, but this compiler selects {kernels}"
        )
    log.info(f"Compiling the {kernels} kernels (the first build for a target takes up to a minute more)")
    (bundle / LIBRARY).parent.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        flags = [] if target.firmware_board else ["-fPIC"]
        objects = compiler.objects(compiler.sources(), Path(scratch), *flags)
        run_tool([ZIG, "ar", "rcsD", LIBRARY, *map(str, objects)], bundle)
        if target.firmware_board:
            return build_firmware(compiler, target, kernels, Path(scratch))
        built = _build_program(compiler, kernels, objects, Path(scratch))
    require_fit(built, target)
    return built


def _build_program(compiler: Compiler, kernels: str, objects: list[Path], scratch: Path) -> Build:
    (compiler.folder / PROGRAM).parent.mkdir()
    programs = compiler.objects([Path("programs/lrac_run.c"), Path("programs/frames.c")], scratch)
    compiler(*programs, LIBRARY, "-o", PROGRAM)
    try:
        sizes = {"flash_bytes": sum(map(stored_bytes, objects)), **state_bytes(programs[0])}
    except ELFError:
        sizes = {}
    return Build.model_validate({"kernels": kernels, **sizes})

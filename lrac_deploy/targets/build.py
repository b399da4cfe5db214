"""Builds a bundle's C for its target, and measures what the result takes."""

import logging
import tempfile
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from pydantic import BaseModel

from lrac_deploy.errors import InputError
from lrac_deploy.targets.compiler import ZIG, Compiler, run_tool
from lrac_deploy.targets.profile import Target

LIBRARY = "lib/liblrac.a"
PROGRAM = "bin/lrac-run"

log = logging.getLogger(__name__)


class Build(BaseModel):
    kernels: str
    # None where binaries are not ELF files.
    flash_bytes: int | None = None
    encoder_bytes: int | None = None
    decoder_bytes: int | None = None

    @property
    def ram_bytes(self) -> int | None:
        return self.encoder_bytes and self.decoder_bytes and self.encoder_bytes + self.decoder_bytes

    def summary(self) -> list[str]:
        sizes = {"flash": self.flash_bytes, "RAM": self.ram_bytes}
        parts = [f"{size / 1024:.0f} KB of {memory}" for memory, size in sizes.items() if size]
        return [", ".join([f"{self.kernels} kernels", *parts])]


def build(bundle: Path, target: Target, cc: str | None = None) -> Build:
    """Writes the static library and the program."""
    compiler = Compiler(target, bundle, cc)
    kernels = compiler.kernels()
    if target.kernels not in (None, kernels):
        raise InputError(
            f"{target.name} needs the {target.kernels} kernels, but this compiler selects {kernels}"
        )
    log.info(f"Compiling the {kernels} kernels (the first build for a target takes up to a minute more)")
    for product in LIBRARY, PROGRAM:
        (bundle / product).parent.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        objects = compiler.objects(compiler.sources(), Path(scratch), "-fPIC")
        run_tool([ZIG, "ar", "rcsD", LIBRARY, *map(str, objects)], bundle)
        programs = compiler.objects([Path("programs/lrac_run.c"), Path("programs/frames.c")], Path(scratch))
        compiler(*programs, LIBRARY, "-o", PROGRAM)
        try:
            return Build(
                kernels=kernels, flash_bytes=sum(map(_stored_bytes, objects)), **_state_bytes(programs[0])
            )
        except ELFError:
            return Build(kernels=kernels)


def _stored_bytes(path: Path) -> int:
    with path.open("rb") as file:
        return sum(s["sh_size"] for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC)


def _state_bytes(program: Path) -> dict[str, int]:
    """The sizes of the program's two states, as the target's compiler laid them out."""
    with program.open("rb") as file:
        sizes = {s.name: s["st_size"] for s in next(ELFFile(file).iter_sections("SHT_SYMTAB")).iter_symbols()}
    return {f"{state}_bytes": sizes[state] for state in ("encoder", "decoder")}

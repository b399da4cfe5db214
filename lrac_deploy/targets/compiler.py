"""Runs a C compiler for a target: the `ziglang` package's, or the user's own."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.targets.profile import Target

LIBRARY = "lib/liblrac.a"
ZIG = str(files("ziglang") / "zig")
FLAGS = ["-std=c99", "-O2", "-g0", "-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections", "-Ic"]


class Compiler:
    """Works inside `folder`, which holds `c/`. Paths stay relative, so none reaches a binary."""

    def __init__(self, target: Target, folder: Path, cc: str | None = None) -> None:
        settings = target.compiler
        zig = [ZIG, "cc", "-target", settings.triple, f"-mcpu={settings.cpu}"]
        self.command = [*(_words(cc) + settings.cc_flags if cc else zig), *FLAGS, *settings.flags]
        self.folder = folder
        # Zig brings its own helpers; another compiler may have no C library.
        self.bare_metal_libraries = ["-nostdlib", "-lgcc"] if cc else []

    def __call__(self, *arguments: str | Path) -> str:
        return run_tool([*self.command, *map(str, arguments)], self.folder)

    def macros(self) -> str:
        """All that the compiler and the kernels' headers define: it identifies the compiler and the CPU."""
        return self("-E", "-dM", "-x", "c", "c/kernels/isa.h")

    def kernels(self) -> str:
        """The instruction set that these flags really select."""
        return re.findall(r'LRAC_KERNELS "(.+)"', self.macros())[0]

    def sources(self) -> list[Path]:
        return [path.relative_to(self.folder) for path in sorted(self.folder.glob("c/*.c"))]

    def objects(self, sources: Sequence[Path], into: Path, *flags: str) -> list[Path]:
        """Compiles on every core."""
        objects = [into / source.with_suffix(".o").name for source in sources]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda source, output: self(*flags, "-c", source, "-o", output), sources, objects))
        return objects


def run_tool(command: list[str], folder: Path) -> str:
    try:
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except FileNotFoundError as error:
        raise InputError(f"{command[0]} is not installed, or not on the PATH") from error
    if result.returncode:
        lines = result.stderr.strip().splitlines()
        reason = "\n".join([line for line in lines if "error" in line][:5] or lines[-5:])
        raise InputError(f"{Path(command[0]).name} failed: {reason}")
    return result.stdout


def _words(command: str) -> list[str]:
    """A command line whose program is still found from another folder."""
    try:
        program, *arguments = shlex.split(command)
    except ValueError as error:
        raise InputError(f"{command!r} is not a compiler's command line") from error
    return [str(Path(program).absolute()) if "/" in program else program, *arguments]

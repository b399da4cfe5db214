"""A target is data: one TOML file says how to build for it, what it holds and how to emulate it."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from lrac_deploy.errors import InputError, first_problem

PROFILES = Path(__file__).with_name("profiles")
MAX_PROFILE_BYTES = 1 << 16


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CompilerSettings(_Table):
    triple: str  # As Zig names them.
    cpu: str
    cc_flags: list[str] = []  # The same CPU, for a GCC or a Clang given with --cc.
    flags: list[str] = []  # For every compiler.


class Emulator(_Table):
    command: list[str] = Field(min_length=1)
    package: str  # Debian's, for the message when it is missing.


class Memory(_Table):
    """What the codec may take, in KB of 1,024 bytes."""

    flash_kb: PositiveFloat | None = None
    ram_kb: PositiveFloat | None = None


class Target(_Table):
    name: str
    description: str = ""
    kernels: str | None = None  # The build fails if the compiler's flags select others.
    compiler: CompilerSettings
    emulator: Emulator | None = None
    memory: Memory = Memory()


def target_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.toml"))


def load_target(name: str | Path) -> Target:
    """A built-in target by name, or a user's profile by path."""
    built_in = str(name).lower() in target_names()
    path = PROFILES / f"{str(name).lower()}.toml" if built_in else Path(name)
    if not path.is_file():
        raise InputError(
            f"{name} is not a profile's path, nor one of the targets: {', '.join(target_names())}"
        )
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise InputError(f"{path} is over {MAX_PROFILE_BYTES >> 10} KB, so it is not a profile")
    try:
        return Target.model_validate({"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error

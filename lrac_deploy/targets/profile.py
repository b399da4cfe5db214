"""A target is data: one TOML file says what it holds, and how to build for it, emulate it and flash it."""

import tomllib
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, model_validator

from lrac_deploy.errors import InputError, first_problem

PROFILES = Path(__file__).with_name("profiles")
MAX_PROFILE_BYTES = 1 << 16
DEFAULT_BAUD = 115200
STM32_FLASH = 0x08000000
MAX_SECTORS = 0xFFF0  # Higher numbers ask the ROM for a mass erase.

Direction = Literal["encoder", "decoder"]
DIRECTIONS: tuple[Direction, ...] = ("encoder", "decoder")
Address = Annotated[int, Field(ge=0, lt=1 << 32)]
Size = Annotated[int, Field(gt=0, lt=1 << 22)]
Amount = Annotated[float, Field(gt=0, lt=1e9)]
Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]  # One argument of a command.


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CompilerSettings(_Table):
    triple: Word  # As Zig names them.
    cpu: Word
    cc_flags: list[Word] = []  # The same CPU, for a GCC or a Clang given with --cc.
    flags: list[Word] = []  # For every compiler.


class Memory(_Table):
    """What the codec may take, in KB of 1,024 bytes."""

    flash_kb: Amount | None = None
    ram_kb: Amount | None = None


class Clock(_Table):
    mhz: Amount
    duplex: bool = True  # Whether both directions must keep real time at once.
    cycles_per_instruction: Amount
    flash_wait_states: Annotated[int, Field(ge=0, le=1000)] = 0
    flash_line_bytes: Size = 16

    def cycles(self, instructions: int, weight_bytes: int) -> float:
        """An estimate: each line of weights comes from flash once a frame, and nothing hides the wait."""
        waiting = weight_bytes / self.flash_line_bytes * self.flash_wait_states
        return instructions * self.cycles_per_instruction + waiting


class Board(_Table):
    """Where the firmware goes. Files are looked for beside the profile, then among the built-in ones."""

    source: Word
    linker_script: Word = "sections.ld"
    defines: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Address] = {}
    flash_origin: Address
    flash_kb: Size
    ram_origin: Address
    ram_kb: Size
    boot_address: Address | None = None  # Where an emulated core starts, if that is not the flash.


class Emulator(_Table):
    command: list[Word] = Field(min_length=1)
    package: str  # Debian's, for the message when it is missing.
    board: Board | None = None


class _Flashing(_Table):
    baud: Annotated[int, Field(ge=1200, le=20_000_000)] = DEFAULT_BAUD


class Stm32(_Flashing):
    protocol: Literal["stm32"]
    product_id: Annotated[int, Field(ge=0, le=0xFFF)]
    size_register: Address  # Holds the flash's size in KB.
    sectors_kb: list[Size] = Field(min_length=1)  # The last size repeats.

    def sectors(self) -> Iterator[range]:
        """Each one's addresses, in the order of their numbers."""
        start, sizes = STM32_FLASH, chain(self.sectors_kb, repeat(self.sectors_kb[-1]))
        for size_kb in islice(sizes, MAX_SECTORS):
            yield range(start, start := start + size_kb * 1024)


class Mcuboot(_Flashing):
    """The board's flash is the primary slot."""

    protocol: Literal["mcuboot"]
    header_bytes: Annotated[int, Field(gt=0, lt=1 << 16, multiple_of=128)] = 1024
    buffer_bytes: Annotated[int, Field(ge=256, le=1 << 15)] = 512


class Console(_Flashing):
    protocol: Literal["console"] = "console"
    directory: Annotated[Word, Field(max_length=100)] = "lrac"  # A relative path starts at the home folder.


class Target(_Table):
    name: Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f]+$")]
    description: str = ""
    kernels: str | None = None  # The build fails if the compiler's flags select others.
    directions: list[Direction] = Field(list(DIRECTIONS), min_length=1)
    compiler: CompilerSettings
    memory: Memory = Memory()
    clock: Clock | None = None
    board: Board | None = None
    emulator: Emulator | None = None
    flashing: Annotated[Stm32 | Mcuboot | Console, Field(discriminator="protocol")] | None = None
    _folder: Path = PrivateAttr(PROFILES)

    @property
    def firmware_board(self) -> Board | None:
        """A microcontroller's own board, or else its emulator's. None under an operating system."""
        return self.board or (self.emulator.board if self.emulator else None)

    @property
    def folder(self) -> Path:
        return self._folder

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        bare = self.firmware_board is not None
        if bare != ("freestanding" in self.compiler.triple):
            raise ValueError("a [board] and a freestanding triple need each other")
        if self.flashing and bare == isinstance(self.flashing, Console):
            raise ValueError(f"{self.flashing.protocol} cannot flash {'firmware' if bare else 'a program'}")
        if not bare and set(self.directions) != set(DIRECTIONS):
            raise ValueError("only firmware takes directions; a program links what it calls from the library")
        if self.firmware_board and isinstance(self.flashing, Stm32):
            origin = self.firmware_board.flash_origin
            if all(sector.start != origin for sector in self.flashing.sectors()):
                raise ValueError(
                    f"flash_origin, {origin:#x}, is not the start of a sector of an STM32's flash"
                )
        return self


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
    try:
        target = Target.model_validate({"name": path.stem} | _document(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    target._folder = path.absolute().parent
    return target


def _document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_PROFILE_BYTES:
        raise InputError(f"{path} is over {MAX_PROFILE_BYTES >> 10} KB, so it is not a profile")
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error
    if "base" not in document:
        return document
    if (base := document.pop("base")) not in target_names():
        raise InputError(f"{path}: base must be one of {', '.join(target_names())}")
    return _merged(_document(PROFILES / f"{base}.toml"), document)


def _merged(base: Any, changes: Any) -> Any:
    """A table of another flashing protocol has other keys, so it starts afresh."""
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    if changes.get("protocol", base.get("protocol")) != base.get("protocol"):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}

"""What a build takes, and whether its target has room for it."""

import math
from collections.abc import Callable

from pydantic import BaseModel

from lrac_deploy.errors import InputError
from lrac_deploy.targets.profile import Direction, Target


class FrameCost(BaseModel):
    """One direction's worst frame."""

    weight_bytes: int
    instructions: int | None = None  # Emulated.
    estimated_mhz: float | None = None


class Build(BaseModel):
    kernels: str
    # The codec's own. None where binaries are not ELF files.
    flash_bytes: int | None = None
    encoder_bytes: int | None = None
    decoder_bytes: int | None = None
    # The rest is for firmware.
    stack_bytes: int | None = None
    image_flash_bytes: int | None = None
    image_ram_bytes: int | None = None
    per_frame: dict[Direction, FrameCost] = {}
    not_measured: str | None = None  # Why the firmware was not emulated.

    @property
    def ram_bytes(self) -> int | None:
        parts = self.encoder_bytes, self.decoder_bytes, self.stack_bytes
        return sum(part or 0 for part in parts) or None

    def summary(self) -> list[str]:
        sizes = {"flash": self.flash_bytes, "RAM": self.ram_bytes}
        parts = [f"{_kb(size)} of {memory}" for memory, size in sizes.items() if size]
        lines = [", ".join([f"{self.kernels} kernels", *parts])]
        if self.stack_bytes:
            lines[0] += f", of which {self.stack_bytes} bytes are stack (measured in the emulator)"
        if self.image_flash_bytes and self.image_ram_bytes:
            flash, ram = _kb(self.image_flash_bytes), _kb(self.image_ram_bytes)
            lines.append(f"the firmware, with its self-test: {flash} of flash, {ram} of RAM")
        for direction, cost in self.per_frame.items():
            lines.append(f"{direction}, each frame: reads {_kb(cost.weight_bytes)} of weights")
            if cost.instructions:
                lines[-1] += f", {cost.instructions:,} instructions (emulated)"
            if cost.estimated_mhz:
                lines[-1] += f"; needs {math.ceil(cost.estimated_mhz)} MHz (estimated)"
        if self.not_measured:
            lines.append(f"stack, instructions and clock not measured: {self.not_measured}")
        return lines

    def shortfalls(self, target: Target) -> list[str]:
        flash = _excess("the codec", "flash", self.flash_bytes, target.memory.flash_kb)
        ram = _excess("the codec", "RAM", self.ram_bytes, target.memory.ram_kb)
        if board := target.firmware_board:
            flash = flash or _excess("the firmware", "flash", self.image_flash_bytes, board.flash_kb)
            ram = ram or _excess("the firmware", "RAM", self.image_ram_bytes, board.ram_kb)
        return [shortfall for shortfall in (flash, ram) if shortfall]


def _excess(who: str, memory: str, size: int | None, limit_kb: float | None) -> str | None:
    if not size or not limit_kb or size <= limit_kb * 1024:
        return None
    return f"{who} needs {_kb(size)} of {memory}, {_kb(size - limit_kb * 1024)} more than its {limit_kb:g} KB"


def require_fit(built: Build, target: Target, alone: Callable[[Direction], Build] | None = None) -> None:
    """`alone` measures a build of one direction."""
    if not (shortfalls := built.shortfalls(target)):
        return
    cures = [
        f"the {direction} alone ({_kb(half.flash_bytes)} of flash, {_kb(half.ram_bytes)} of RAM; set "
        f'directions = ["{direction}"] in a profile)'
        for direction in target.directions
        if alone and not (half := alone(direction)).shortfalls(target)
    ]
    flash, ram = built.image_flash_bytes or built.flash_bytes, built.image_ram_bytes or built.ram_bytes
    cures.append(
        f"a narrower model, or this one on a device with {_kb(flash)} of flash and {_kb(ram)} of RAM"
    )
    raise InputError(
        f"this model does not fit {target.name}: {'; '.join(shortfalls)}. What would fit: {'; '.join(cures)}"
    )


def _kb(size: float | None) -> str:
    return f"{math.ceil((size or 0) / 1024)} KB"

"""Links a microcontroller's firmware, and measures it: from the image, and by running it in the emulator."""

import logging
import re
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from intelhex import IntelHex

from lrac_deploy.errors import InputError
from lrac_deploy.targets import elf
from lrac_deploy.targets.compiler import LIBRARY, Compiler
from lrac_deploy.targets.emulator import CannotRun, emulate, instructions
from lrac_deploy.targets.figures import Build, FrameCost, require_fit
from lrac_deploy.targets.link import DeviceError
from lrac_deploy.targets.mcuboot_image import TRAILER_BYTES, write_image
from lrac_deploy.targets.profile import DIRECTIONS, Board, Direction, Mcuboot, Target

SOURCES = Path(__file__).parents[1] / "runtime_c" / "firmware"
ELF, BIN, HEX = "firmware/lrac.elf", "firmware/lrac.bin", "firmware/lrac.hex"
MCUBOOT_IMAGE = "firmware/lrac.mcuboot.bin"
STAND_IN = "firmware/emulated.elf"  # The same library, for the emulator's board.
TEST_FRAMES = 64
ROOMY_KB = 1 << 16  # For a link that only measures.
MARKS = ("image_start", "image_end", "codec_start", "codec_end", "bss_end")

log = logging.getLogger(__name__)


def emulated_elf(bundle: Path, target: Target) -> Path:
    return bundle / (STAND_IN if target.board else ELF)


def build_firmware(compiler: Compiler, target: Target, kernels: str, scratch: Path) -> Build:
    """Writes `firmware/`. The library's objects are in `scratch`."""
    bundle, board = compiler.folder, target.firmware_board
    assert board
    write_sources(bundle)
    image = _Image(compiler, target, board, "lrac", scratch)

    def alone(direction: Direction) -> Build:
        return image.measure(kernels, [direction])

    built = image.measure(kernels, target.directions)
    require_fit(built, target, alone)
    _write_formats(bundle, target, board, image.link())
    if target.board and target.emulator and target.emulator.board:
        _Image(compiler, target, target.emulator.board, "emulated", scratch).link()

    for direction in target.directions:
        # The search reads every codebook; the decoder picks one word from each.
        readers = [f"lrac_{direction}.o", *["lrac_common.o"] * (direction == "encoder")]
        weights = sum(elf.stored_bytes(scratch / name, code=False) for name in readers)
        built.per_frame[direction] = FrameCost(weight_bytes=weights)
    try:
        _run_self_test(bundle, target, built)
    except CannotRun as reason:
        built.not_measured = str(reason)
    except DeviceError as error:
        raise InputError(f"the firmware for {target.name} does not work in its emulator: {error}") from error
    require_fit(built, target, alone)  # Now with the stack.
    return built


def write_sources(bundle: Path) -> None:
    """All but the board's."""
    (bundle / "firmware").mkdir()
    for path in SOURCES.glob("*.[ch]"):
        shutil.copyfile(path, bundle / "firmware" / path.name)
    (bundle / "firmware/self_test.h").write_text(_self_test(bundle), newline="\n")


class _Image:
    def __init__(self, compiler: Compiler, target: Target, board: Board, name: str, scratch: Path) -> None:
        self.compiler, self.target, self.board, self.scratch = compiler, target, board, scratch
        self.stem = f"firmware/{name}"
        self.slot = target.flashing if isinstance(target.flashing, Mcuboot) and name == "lrac" else None
        port = Path(f"{self.stem}_board.c")
        (compiler.folder / port).write_bytes(self._file(board.source))
        sources = [port, Path("firmware/cortex_m.c"), Path("firmware/frame.c")]
        defines = [f"-D{key}={value:#x}" for key, value in board.defines.items()]
        self.objects = compiler.objects(sources, scratch, "-Ifirmware", *defines)

    def link(self) -> Path:
        return self._link(self.compiler.folder / self.stem, self.board, self.target.directions)

    def measure(self, kernels: str, directions: Sequence[Direction]) -> Build:
        roomy = self.board.model_copy(update={"flash_kb": ROOMY_KB, "ram_kb": ROOMY_KB})
        path = self._link(self.scratch / "measured", roomy, directions)
        at = elf.symbols(path)
        if lacking := [mark for mark in MARKS if mark not in at]:
            raise InputError(f"{self.board.linker_script} must define {', '.join(lacking)}")
        states = elf.state_bytes(path)
        return Build(
            kernels=kernels,
            flash_bytes=at["codec_end"] - at["codec_start"],
            encoder_bytes=states["encoder_bytes"],
            decoder_bytes=states["decoder_bytes"],
            image_flash_bytes=at["image_end"] - self.board.flash_origin + TRAILER_BYTES * bool(self.slot),
            image_ram_bytes=at["bss_end"] - self.board.ram_origin,
        )

    def _link(self, stem: Path, board: Board, directions: Sequence[Direction]) -> Path:
        script, output = stem.absolute().with_suffix(".ld"), stem.absolute().with_suffix(".elf")
        script.write_bytes(self._regions(board).encode() + self._file(board.linker_script))
        built = [f"-DWITH_{direction.upper()}={int(direction in directions)}" for direction in DIRECTIONS]
        main = self.compiler.objects([Path("firmware/main.c")], self.scratch, *built)
        linking = "-Wl,-e,reset", "-Wl,--gc-sections", "-T", script, "-o", output
        self.compiler(*main, *self.objects, LIBRARY, *linking, *self.compiler.bare_metal_libraries)
        return output

    def _regions(self, board: Board) -> str:
        header = self.slot.header_bytes if self.slot else 0
        origin = board.flash_origin + header
        text = (
            "MEMORY\n{\n"
            f"    FLASH (rx) : ORIGIN = {origin:#010x}, LENGTH = {board.flash_kb}K - {header}\n"
            f"    RAM (rw) : ORIGIN = {board.ram_origin:#010x}, LENGTH = {board.ram_kb}K\n"
        )
        if board.boot_address is None:
            return text + "}\n\n"
        return text + (
            f"    BOOT (r) : ORIGIN = {board.boot_address:#010x}, LENGTH = 64\n}}\n\n"
            "/* Stands in for a bootloader under the emulator. It is in the ELF file only. */\n"
            "SECTIONS { .boot : { KEEP(*(.boot)) } > BOOT }\n\n"
        )

    def _file(self, name: str) -> bytes:
        for path in self.target.folder / name, SOURCES / name:
            if path.is_file():
                return path.read_bytes()
        raise InputError(f"the profile of {self.target.name} names {name}, which is not beside it")


def _write_formats(bundle: Path, target: Target, board: Board, linked: Path) -> None:
    at = elf.symbols(linked)
    (bundle / BIN).write_bytes(elf.contents(linked, at["image_start"], at["image_end"]))
    records = IntelHex()
    if isinstance(target.flashing, Mcuboot):
        write_image(bundle / BIN, bundle / MCUBOOT_IMAGE, target.flashing, board)
        records.loadbin(str(bundle / MCUBOOT_IMAGE), board.flash_origin)
    else:
        records.loadbin(str(bundle / BIN), at["image_start"])
    with (bundle / HEX).open("w", newline="\n") as file:
        records.write_hex_file(file)


def _run_self_test(bundle: Path, target: Target, built: Build) -> None:
    with emulate(target, emulated_elf(bundle, target)) as device:
        log.info("Running the firmware's self-test in the emulator")
        if device.identify().get("self-test") != "passed":
            raise DeviceError("it failed its self-test")
        timing = device.timing()
    built.stack_bytes = timing.stack_bytes
    frame_rate = _constant(bundle, "SAMPLE_RATE") / _constant(bundle, "FRAME_SAMPLES")
    for direction, cost in built.per_frame.items():
        cost.instructions = instructions(timing, direction)
        if target.clock:
            cycles = target.clock.cycles(cost.instructions, cost.weight_bytes)
            cost.estimated_mhz = round(cycles * frame_rate / 1e6, 3)


def _constant(bundle: Path, name: str) -> int:
    return int(re.findall(rf"#define \w+_{name} (\d+)", (bundle / "c/lrac.h").read_text("utf-8"))[0])


def _self_test(bundle: Path) -> str:
    """The first of the test vectors. A checksum stands for each frame that comes out."""

    def frames(name: str, width: str) -> np.ndarray:
        values = np.fromfile(bundle / f"vectors/{name}.i16", "<i2")
        return values.reshape(-1, _constant(bundle, width))[:TEST_FRAMES]

    codes, output = frames("codes", "MAX_STAGES"), frames("output", "FRAME_SAMPLES")
    tables = {
        "int16_t test_input": frames("input", "FRAME_SAMPLES").ravel().tolist(),
        "int16_t test_received": frames("received", "MAX_STAGES").ravel().tolist(),
        "uint32_t test_codes_crc": [f"{zlib.crc32(frame.tobytes()):#010x}" for frame in codes],
        "uint32_t test_output_crc": [f"{zlib.crc32(frame.tobytes()):#010x}" for frame in output],
    }
    text = (
        "/* The first of the test vectors. Generated by lrac-deploy. */\n"
        f"#define TEST_FRAMES {len(codes)}\n#define TEST_STAGES {(codes[0] >= 0).sum()}\n"
    )
    for declaration, values in tables.items():
        lines = (", ".join(map(str, values[start : start + 8])) for start in range(0, len(values), 8))
        text += (
            f"\nstatic const {declaration}[] = {{\n" + "".join(f"    {line},\n" for line in lines) + "};\n"
        )
    return text

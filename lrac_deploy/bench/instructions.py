"""Counts the instructions that a target's program or firmware executes under QEMU. They are not cycles."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.targets.device import DeviceBackend
from lrac_deploy.targets.elf import symbols
from lrac_deploy.targets.emulator import CannotRun, emulate
from lrac_deploy.targets.firmware import emulated_elf
from lrac_deploy.targets.link import DeviceError
from lrac_deploy.targets.program import Program, ProgramFailed

COUNTED_FRAMES = 8
TIMING_LOOP = "lrac_time_frames"
TRACED = "in_asm,exec,nochain"
LISTED = re.compile(r"0x(\w+): +(\w{8}|\w{4}(?: \w{4})?) ")
EXECUTED = re.compile(r"Trace \d+: \S+ \[\w+/(\w+)/.*\] ?(\S*)")


def count_instructions(bundle: Bundle, samples: np.ndarray) -> list[Counter[str]]:
    """For each of a few frames after start-up, the instructions of encoding and decoding it, by function."""
    codec = bundle.codec
    skipped = max(graph.startup_frames for graph in codec.graphs)
    pcm = to_pcm(np.resize(samples, (skipped + COUNTED_FRAMES) * codec.frame_samples))
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace")
        if bundle.manifest.target.firmware_board:
            _trace_firmware(bundle, pcm.reshape(-1, codec.frame_samples), skipped, trace)
            return _frames(trace)
        program = Program(bundle.path, bundle.manifest.target, emulated=True)
        program("time", stdin=pcm.tobytes(), emulator_options=("-d", TRACED, "-D", str(trace)))
        return _frames(trace)[skipped:]


def _trace_firmware(bundle: Bundle, frames: np.ndarray, skipped: int, trace: Path) -> None:
    """Traces only the codec's addresses, and only once the self-test and the skipped frames are over."""
    target = bundle.manifest.target
    if len(set(target.directions)) == 1:
        raise CannotRun("the firmware has one direction; `verify` gives its count")
    elf, stages = emulated_elf(bundle.path, target), bundle.model.config.stages_at(None)
    addresses = "{codec_start:#x}..{codec_end:#x}".format_map(symbols(elf))
    try:
        with emulate(target, elf, ("-D", str(trace), "-dfilter", addresses)) as device:
            device.identify()
            backend = DeviceBackend(bundle.codec, device)
            encode, decode = backend.encoder(stages), backend.decoder()
            for index, frame in enumerate(to_float(frames)):
                if index == skipped:
                    device.monitor(f"log {TRACED}")
                decode(encode(frame))
            device.monitor("log none")
    except DeviceError as error:
        raise ProgramFailed(str(error)) from error


def _frames(trace: Path) -> list[Counter[str]]:
    """QEMU lists each block's instructions when it translates it, and the block's address when it runs it."""
    lengths: dict[int, int] = {}
    frames: list[Counter[str]] = []
    block: tuple[int, list[str]] | None = None
    inside = False
    with trace.open() as lines:
        for line in lines:
            if executed := EXECUTED.match(line):
                address, function = int(executed[1], 16), _plain(executed[2])
                if function == "lrac_encode" and (not frames or "lrac_decode" in frames[-1]):
                    frames.append(Counter())
                inside = function in ("lrac_encode", "lrac_decode") or (inside and function != TIMING_LOOP)
                if inside:
                    frames[-1][function] += lengths[address]
            elif listed := LISTED.match(line):
                block = block or (int(listed[1], 16), [])
                block[1].extend(listed[2].split())
            elif block:
                lengths[block[0]], block = _length(block[1]), None
    return frames


def _plain(function: str) -> str:
    """Without a symbol prefix, or what GCC appends to a function that it has specialized."""
    name = function.partition(".")[0]
    return "lrac" + name[-7:] if name.endswith(("_encode", "_decode")) else name


def _length(words: list[str]) -> int:
    """From the encoding: QEMU cannot disassemble Helium, and lists each such instruction as two."""
    remaining, count = iter(words), 0
    for word in remaining:
        count += 1
        if len(word) == 4 and word >= "e800":  # The first half of a 32-bit Thumb instruction.
            next(remaining, None)
    return count

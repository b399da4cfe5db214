"""Counts the instructions that a target's program executes under QEMU. They are not cycles."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from lrac_deploy.audio import to_pcm
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.targets.program import Program

COUNTED_FRAMES = 8
EXECUTED = re.compile(r"Trace \d+: \S+ \[\w+/(\w+)/.*\] ?(\S*)")


def count_instructions(bundle: Bundle, samples: np.ndarray) -> list[Counter[str]]:
    """For each of a few frames after start-up, the instructions of encoding and decoding it, by function."""
    codec = bundle.codec
    skipped = max(graph.startup_frames for graph in codec.graphs)
    pcm = to_pcm(np.resize(samples, (skipped + COUNTED_FRAMES) * codec.frame_samples))
    program = Program(bundle.path, bundle.manifest.target, emulated=True)
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace")
        program("time", stdin=pcm.tobytes(), emulator_options=("-d", "in_asm,exec,nochain", "-D", str(trace)))
        return _frames(trace)[skipped:]


def _frames(trace: Path) -> list[Counter[str]]:
    """QEMU lists each block's instructions when it translates it, and the block's address when it runs it."""
    lengths: dict[int, int] = {}
    frames: list[Counter[str]] = []
    block, inside = None, False
    with trace.open() as lines:
        for line in lines:
            if executed := EXECUTED.match(line):
                address, function = int(executed[1], 16), executed[2]
                if function == "lrac_encode" and not inside and (not frames or "lrac_decode" in frames[-1]):
                    frames.append(Counter())
                inside = function in ("lrac_encode", "lrac_decode") or (
                    inside and function != "lrac_time_frames"
                )
                if inside:
                    frames[-1][function] += lengths[address]
            elif line.startswith("0x"):
                if block is None:
                    block = int(line.partition(":")[0], 16)
                    lengths[block] = 0
                lengths[block] += 1
            else:
                block = None
    return frames

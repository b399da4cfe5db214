"""Runs the test vectors on the target's own build: in an emulator, on this machine, or on a device."""

import logging
import re
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from lrac_deploy.backends.base import Decode, Encode
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.vectors import FRAMES, Vectors
from lrac_deploy.targets.device import Device, DeviceBackend
from lrac_deploy.targets.emulator import CannotRun, emulate, instructions
from lrac_deploy.targets.firmware import emulated_elf
from lrac_deploy.targets.flashing.console import RemoteProgram
from lrac_deploy.targets.link import DeviceError, Link
from lrac_deploy.targets.profile import DIRECTIONS, Direction
from lrac_deploy.targets.program import Program, ProgramBackend
from lrac_deploy.verify.report import Check, verdict

SAME = f"equals the interpreter on {FRAMES} frames"

log = logging.getLogger(__name__)


@dataclass
class TargetRun:
    """What the run showed. Each figure is for a direction's worst frame, and is there only if it was seen."""

    checks: list[Check] = field(default_factory=list)
    instructions: dict[Direction, int] = field(default_factory=dict)  # Emulated.
    cycles: dict[Direction, int] = field(default_factory=dict)  # Counted by a microcontroller.
    nanoseconds: dict[Direction, int] = field(default_factory=dict)  # Timed by a Linux board.


class _BuiltDirections(DeviceBackend):
    """The interpreter stands in for a direction that the firmware was built without."""

    def __init__(self, bundle: Bundle, device: Device) -> None:
        super().__init__(bundle.codec, device)
        self._built, self._interpreter = bundle.manifest.target.directions, bundle.backend("integer")

    def encoder(self, stages: int) -> Encode:
        return super().encoder(stages) if "encoder" in self._built else self._interpreter.encoder(stages)

    def decoder(self) -> Decode:
        return super().decoder() if "decoder" in self._built else self._interpreter.decoder()


def run_on_target(bundle: Bundle, vectors: Vectors, link: Link | None = None) -> TargetRun:
    run = TargetRun()
    try:
        (_run_firmware if bundle.manifest.target.firmware_board else _run_program)(bundle, vectors, link, run)
    except CannotRun as reason:
        run.checks.append(Check("c", "target-bits", "not measured", str(reason)))
    except DeviceError as reason:
        return TargetRun([Check("c", "target-bits", "fail", str(reason))])
    return run


def _run_firmware(bundle: Bundle, vectors: Vectors, link: Link | None, run: TargetRun) -> None:
    target = bundle.manifest.target
    with ExitStack() as stack:
        device = (
            Device(link) if link else stack.enter_context(emulate(target, emulated_elf(bundle.path, target)))
        )
        identity = _matching(bundle, device.identify())
        if set(identity.get("directions", "").split()) != set(target.directions):
            raise DeviceError(
                f"the firmware has other directions than this bundle: {identity.get('directions')}"
            )
        if identity.get("self-test") != "passed":
            raise DeviceError(f"the firmware failed its self-test ({device.where})")
        log.info(f"Sending the test vectors to the firmware, {device.where}")
        difference = vectors.differences(_BuiltDirections(bundle, device))
        timing = device.timing()

    stand_in = ", linked for its board" if target.board and not link else ""
    alone = f", {target.directions[0]} only" if len(target.directions) == 1 else ""
    run.checks.append(_bits(difference, identity, device.where + stand_in + alone))
    ticks = {direction: timing.ticks(direction) for direction in target.directions}
    if not link:
        run.instructions = {direction: instructions(timing, direction) for direction in target.directions}
    elif timing.counts_cycles and all(ticks.values()):
        run.cycles = ticks
    else:
        counts = ", ".join(f"{count:,} ticks in the {direction}" for direction, count in ticks.items())
        result = f"{counts}; not used, as the device has no running cycle counter, like an emulator"
        run.checks.append(Check("c", "device-cycles", "info", result, details=dict(timing._asdict())))
    result = f"{timing.stack_bytes} bytes, measured ({device.where})"
    run.checks.append(Check("c", "stack", "info", result, value=timing.stack_bytes))


def _run_program(bundle: Bundle, vectors: Vectors, link: Link | None, run: TargetRun) -> None:
    target = bundle.manifest.target
    program = RemoteProgram(link, target) if link else Program(bundle.path, target)
    identity = _matching(bundle, program.identify())
    run.checks.append(
        _bits(vectors.differences(ProgramBackend(bundle.codec, program)), identity, program.where)
    )
    if link and not program.emulator:
        times = re.findall(rb"(\d{1,15}) (\d{1,15})\n", program("time", stdin=vectors.input.tobytes()))
        if len(times) != FRAMES:
            raise DeviceError(f"the program timed {len(times)} frames in place of {FRAMES}")
        # Not the very worst, which is the operating system's doing.
        worst = np.percentile(np.array(times).astype(np.int64), 99, axis=0)
        run.nanoseconds = dict(zip(DIRECTIONS, map(int, worst), strict=True))


def _matching(bundle: Bundle, identity: dict[str, str]) -> dict[str, str]:
    manifest = bundle.manifest
    wanted = {"build": manifest.build_fingerprint, "kernels": manifest.build and manifest.build.kernels}
    for key, value in wanted.items():
        if identity.get(key) != value:
            raise DeviceError(
                f"it runs another build: {key} {identity.get(key)!r:.40}, not this bundle's {value!r}"
            )
    return identity


def _bits(difference: str | None, identity: dict[str, str], where: str) -> Check:
    return Check(
        "c", "target-bits", verdict(not difference), f"{difference or SAME} ({identity['kernels']}, {where})"
    )

"""Checks that the target keeps real time: by a device's own figures if there are any, else by an estimate."""

import math
from collections.abc import Iterator

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.targets.profile import Direction
from lrac_deploy.verify.on_target import TargetRun
from lrac_deploy.verify.report import Check, at_most, verdict

GROUP = "real time"


def check_real_time(bundle: Bundle, run: TargetRun, clock_mhz: float | None) -> Iterator[Check]:
    build, clock = bundle.manifest.build, bundle.manifest.target.clock
    frame_rate = bundle.model.config.frame_rate
    if run.nanoseconds:
        microseconds = {direction: time / 1e3 for direction, time in run.nanoseconds.items()}
        unit = "us a frame in both directions (p99, measured on the board)"
        yield at_most(GROUP, "real-time", sum(microseconds.values()), 1e6 / frame_rate, unit, **microseconds)
    if not build or not build.per_frame:
        return

    cycles: dict[Direction, float] = {}
    for direction, cost in build.per_frame.items():
        counted = run.instructions.get(direction, cost.instructions)
        parts = [f"reads {math.ceil(cost.weight_bytes / 1024)} KB of weights"]
        if counted:
            parts.append(f"{counted:,} instructions (emulated)")
        if direction in run.cycles:
            cycles[direction] = run.cycles[direction]
            parts.append(f"{run.cycles[direction]:,} cycles (measured on the device)")
        elif counted and clock:
            cycles[direction] = clock.cycles(counted, cost.weight_bytes)
        details = {
            "weight_bytes": cost.weight_bytes,
            "instructions": counted,
            "cycles": run.cycles.get(direction),
        }
        yield Check(GROUP, f"{direction}-frame", "info", ", ".join(parts), details=details)

    mhz = clock_mhz or (clock and clock.mhz)
    if not cycles or not mhz:
        reason = build.not_measured if clock else "the profile has no [clock]"
        yield Check(GROUP, "real-time", "not measured", reason or "the firmware did not run")
        return
    needs = {direction: count * frame_rate / 1e6 for direction, count in cycles.items()}
    yield _check_clock(needs, mhz, not clock or clock.duplex, "measured" if run.cycles else "estimated")


def _check_clock(needs: dict[Direction, float], mhz: float, duplex: bool, label: str) -> Check:
    both = sum(needs.values())
    needed = both if duplex else max(needs.values())
    parts = [f"{direction} {math.ceil(need)} MHz" for direction, need in needs.items()]
    if len(needs) > 1:
        parts.append(f"both at once {math.ceil(both)} MHz")
    result = f"{', '.join(parts)} ({label})"
    if needed > mhz:
        cures = [f"the {direction} alone" for direction, need in needs.items() if need <= mhz]
        result += f". What would keep up: {', or '.join([f'a clock of {math.ceil(needed)} MHz', *cures])}"
    elif both > mhz:
        result += ": one direction at a time"
    limit = f"<= {mhz:g}" + ("" if duplex or len(needs) == 1 else " each")
    details = {f"{direction}_mhz": need for direction, need in needs.items()} | {"method": label}
    return Check(GROUP, "real-time", verdict(needed <= mhz), result, limit, needed, details, mhz)

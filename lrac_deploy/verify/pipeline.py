"""Runs every check on a bundle."""

import logging
import math
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured, Utmos
from lrac_deploy.export.bundle import MODEL, QUANTIZATION, Bundle
from lrac_deploy.targets.link import Link, open_link
from lrac_deploy.targets.profile import DEFAULT_BAUD, Console
from lrac_deploy.verify.budgets import check_budgets, check_files
from lrac_deploy.verify.clips import Clips
from lrac_deploy.verify.exactness import check_exactness
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.parity import Parity
from lrac_deploy.verify.report import Check, Report, WorstClip
from lrac_deploy.verify.timing import FRAMES, check_timing, offline_output

ALWAYS_REQUIRED = ("pesq", "dnsmos")
OPTIONAL = ("utmos", "target-bits", "flash", "ram", "real-time")  # These may be out of reach on a machine.

log = logging.getLogger(__name__)


def verify(
    bundle: Bundle,
    audio: Path | None = None,
    gates: Gates | None = None,
    require: Collection[str] = (),
    utmos_weights: Path | None = None,
    port: str | None = None,
    baud: int | None = None,
) -> Report:
    """A check that cannot run is "not measured", or a failure if `require` names it.

    With `port`, the device there takes the place of the emulator.
    """
    gates = gates or Gates()
    required = {*ALWAYS_REQUIRED, *(metric.lower() for metric in require)}
    if unknown := sorted(required - {*ALWAYS_REQUIRED, *OPTIONAL}):
        raise InputError(
            f"{unknown[0]} cannot be required; these can: {', '.join(ALWAYS_REQUIRED + OPTIONAL)}"
        )
    _check_device_options(bundle, port, gates.clock_mhz)
    checks = [check_files(bundle)]
    worst: list[WorstClip] = []
    # Without these there is nothing to compare with.
    if not {MODEL, QUANTIZATION} & {*bundle.changed_files()}:
        with open_link(port, _baud(bundle) if baud is None else baud) if port else nullcontext() as link:
            found, worst = _checks(bundle, audio, gates, utmos_weights, link)
        checks += found
    lacking = required - {check.metric for check in checks}
    checks += [
        Check("bundle", metric, "not measured", "this bundle does not allow it") for metric in sorted(lacking)
    ]
    checks = [
        replace(check, status="fail", result=f"not measured: {check.result}")
        if check.status == "not measured" and check.metric in required
        else check
        for check in checks
    ]
    manifest, source = bundle.manifest, str(audio or "packaged synthetic speech")
    fingerprints = manifest.model_fingerprint, manifest.build_fingerprint
    return Report(str(bundle.path), *fingerprints, source, checks, worst)


def _check_device_options(bundle: Bundle, port: str | None, clock_mhz: float | None) -> None:
    if (port or clock_mhz is not None) and not bundle.manifest.build:
        raise InputError(f"{bundle.path} has no C, so nothing of it runs on a device")
    if clock_mhz is not None and not 0 < clock_mhz < math.inf:
        raise InputError(f"a clock is above 0 MHz, unlike {clock_mhz:g}")
    if clock_mhz and not bundle.manifest.target.firmware_board:
        raise InputError("--clock-mhz is for microcontrollers; time a Linux board with --port")


def _baud(bundle: Bundle) -> int:
    """A bootloader's rate is its own, but a console's is also the program's."""
    flashing = bundle.manifest.target.flashing
    return flashing.baud if isinstance(flashing, Console) else DEFAULT_BAUD


def _checks(
    bundle: Bundle, audio: Path | None, gates: Gates, utmos_weights: Path | None, link: Link | None
) -> tuple[list[Check], list[WorstClip]]:
    clips = Clips(audio, bundle.codec.sample_rate)
    predictors: dict[str, Path | None] = {"dnsmos": None}
    checks = list(check_budgets(bundle, gates))
    try:
        predictors["utmos"] = Utmos(utmos_weights).path
    except NotMeasured as reason:
        checks.append(Check("quality", "utmos", "not measured", str(reason)))

    log.info("Checking bits, delay and causality")
    by_format = {}
    excerpt = clips.excerpt(FRAMES * bundle.codec.frame_samples)
    offline = offline_output(bundle.model, excerpt)
    for name in bundle.manifest.formats:
        try:
            by_format[name] = [
                *(check_exactness(bundle, link, gates.clock_mhz) if name == "c" else ()),
                *check_timing(bundle, name, excerpt, offline),
            ]
        except InputError as error:
            return [*checks, Check(name, "runs", "fail", str(error))], []

    log.info(f"Scoring {clips} at every rate")
    parity = Parity(bundle, iter(clips), clips.count, predictors)
    for name, timing in by_format.items():
        checks += [*timing, *parity.checks(name, gates, list(predictors))]
    return checks, parity.worst_clips(clips)


def pesq_losses(bundle: Bundle) -> list[Check]:
    """Only the loss of PESQ, for each format, on the packaged clips."""
    clips = Clips(None, bundle.codec.sample_rate)
    parity = Parity(bundle, iter(clips), clips.count, {})
    return [parity.loss(name, "pesq", "pesq", Gates.max_pesq_loss) for name in bundle.manifest.formats]

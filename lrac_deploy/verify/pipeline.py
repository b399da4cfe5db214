"""Runs every check on a bundle."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured, Utmos
from lrac_deploy.export.bundle import MODEL, QUANTIZATION, Bundle
from lrac_deploy.verify.budgets import check_budgets, check_files
from lrac_deploy.verify.clips import Clips
from lrac_deploy.verify.exactness import check_exactness
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.parity import Parity
from lrac_deploy.verify.report import Check, Report
from lrac_deploy.verify.timing import FRAMES, check_timing, offline_output

ALWAYS_REQUIRED = ("pesq", "dnsmos")
OPTIONAL = ("utmos", "target-bits", "flash", "ram")  # These may be out of reach on a machine.

log = logging.getLogger(__name__)


def verify(
    bundle: Bundle,
    audio: Path | None = None,
    gates: Gates | None = None,
    require: Collection[str] = (),
    utmos_weights: Path | None = None,
) -> Report:
    """A check that cannot run is "not measured", or a failure if `require` names it."""
    required = {*ALWAYS_REQUIRED, *(metric.lower() for metric in require)}
    if unknown := sorted(required - {*ALWAYS_REQUIRED, *OPTIONAL}):
        raise InputError(
            f"{unknown[0]} cannot be required; these can: {', '.join(ALWAYS_REQUIRED + OPTIONAL)}"
        )
    checks = [check_files(bundle)]
    if not {MODEL, QUANTIZATION} & {
        *bundle.changed_files()
    }:  # Without them there is nothing to compare with.
        checks += _checks(bundle, audio, gates or Gates(), utmos_weights)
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
    return Report(str(bundle.path), manifest.model_fingerprint, manifest.build_fingerprint, source, checks)


def _checks(bundle: Bundle, audio: Path | None, gates: Gates, utmos_weights: Path | None) -> list[Check]:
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
                *(check_exactness(bundle) if name == "c" else ()),
                *check_timing(bundle, name, excerpt, offline),
            ]
        except InputError as error:
            return [*checks, Check(name, "runs", "fail", str(error))]

    log.info(f"Scoring {clips} at every rate")
    parity = Parity(bundle, iter(clips), clips.count, predictors)
    for name, timing in by_format.items():
        checks += [*timing, *parity.checks(name, gates, list(predictors))]
    return checks


def pesq_losses(bundle: Bundle) -> list[Check]:
    """Only the loss of PESQ, for each format, on the packaged clips."""
    clips = Clips(None, bundle.codec.sample_rate)
    parity = Parity(bundle, iter(clips), clips.count, {})
    return [parity.loss(name, "pesq", "pesq", Gates.max_pesq_loss) for name in bundle.manifest.formats]

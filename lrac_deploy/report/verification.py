"""The page of `verify`."""

from collections.abc import Iterator

import numpy as np

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.files import PathLike
from lrac_deploy.report.comparison import FLOAT, Comparison, Figure
from lrac_deploy.report.layers import layer_tables
from lrac_deploy.report.media import MAX_SECONDS, ShownClip, Version, show_clip
from lrac_deploy.report.page import write_page
from lrac_deploy.verify.report import Report, WorstClip

METRICS = {
    "pesq": ("PESQ", "wideband; higher is better"),
    "utmos": ("UTMOS", "predicted listening quality; higher is better"),
    "dnsmos": ("DNSMOS", "predicted listening quality; higher is better"),
    "to-float": ("To a float decoder", "PESQ, with the bundle encoding"),
    "from-float": ("From a float encoder", "PESQ, with the bundle decoding"),
}


def write_verification(report: Report, path: PathLike) -> None:
    """The bundle must still be where it was verified: the worst clips are coded again."""
    bundle, layers = Bundle(report.bundle), None
    if report.worst_clips:
        samples = np.concatenate([clip.samples for clip in report.worst_clips])
        layers = layer_tables(bundle, samples[: MAX_SECONDS * bundle.codec.sample_rate])
    write_page(
        path,
        "verification.html",
        report=report,
        manifest=bundle.manifest,
        comparisons=list(_comparisons(report)),
        layers=layers,
        clips=[_shown(bundle, clip) for clip in report.worst_clips],
    )


def _comparisons(report: Report) -> Iterator[Comparison]:
    for metric, (title, remark) in METRICS.items():
        checks = [check for check in report.checks if check.metric == metric]
        rows: dict[str, dict[str, Figure | None]] = {}
        for check in checks:
            for kbps, means in check.details.get("by_kbps", {}).items():
                figures = {system: Figure(mean) for system, mean in means.items()}
                rows.setdefault(f"{kbps} kbps", {}).update(figures)
        for row in rows.values():
            row |= {check.group: None for check in checks if "by_kbps" not in check.details}
        if checks:
            yield Comparison(title, remark if rows else checks[0].result.removeprefix("not measured: "), rows)


def _shown(bundle: Bundle, clip: WorstClip) -> ShownClip:
    stages, versions = bundle.model.config.stages_at(clip.kbps), [Version("Input", "", clip.samples)]
    for name, pesq in (FLOAT, clip.float_pesq), (clip.backend, clip.pesq):
        output = np.concatenate(list(bundle.backend(name).resynthesize([clip.samples], stages)))
        versions.append(Version(name, "not scored" if pesq is None else f"PESQ {pesq:.3f}", output))
    if clip.pesq is None or clip.float_pesq is None:
        outcome = clip.not_scored
    else:
        outcome = f"PESQ {clip.pesq - clip.float_pesq:+.3f} against float"
    remark = f"{clip.backend} at {clip.kbps:g} kbps: {outcome}"
    return show_clip(clip.name, remark, versions, bundle.codec.sample_rate)

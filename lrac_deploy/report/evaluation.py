"""The page of `evaluate`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lrac_deploy.audio import read_blocks
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.results import Evaluation, FileScores, Group
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.files import PathLike
from lrac_deploy.report.comparison import FLOAT, UNCODED, Comparison, Figure
from lrac_deploy.report.layers import layer_tables
from lrac_deploy.report.media import MAX_SECONDS, ShownClip, Version, show_clip
from lrac_deploy.report.page import write_page
from lrac_deploy.verify.budgets import check_budgets
from lrac_deploy.verify.clips import Clips
from lrac_deploy.verify.gates import Gates

WORST_CLIPS = 4
SAMPLE_RATE = 24000


def write_evaluation(result: Evaluation, path: PathLike, bundle: Bundle | None = None) -> None:
    """The coded files must still exist. Give the `bundle` that was scored, to show its budgets and layers."""
    budgets, layers = [], None
    if bundle:
        rate, budgets = bundle.codec.sample_rate, list(check_budgets(bundle, Gates()))
        layers = layer_tables(bundle, Clips(None, rate).excerpt(MAX_SECONDS * rate))
    # The clips are ranked by the first metric that scores single files.
    by_file = {metric for group in result.groups for file in group.files for metric in file.scores}
    ranking = next((metric for metric in result.metrics if metric in by_file), None)
    write_page(
        path,
        "evaluation.html",
        result=result,
        manifest=bundle and bundle.manifest,
        file_count=len({(group.condition, file.name) for group in result.groups for file in group.files}),
        unmeasured={metric: why for group in result.groups for metric, why in group.not_measured.items()},
        unscored=_unscored(result),
        comparisons=[_comparison(result, metric) for metric in result.metrics],
        budgets=budgets,
        layers=layers,
        ranking=ranking and result.metrics[ranking].title,
        clips=list(_worst(result, ranking)) if ranking else [],
    )


def _label(group: Group) -> str:
    return (
        group.condition if group.kbps is None else f"{group.condition}, {group.kbps:g}\N{NO-BREAK SPACE}kbps"
    )


def _comparison(result: Evaluation, metric: str) -> Comparison:
    info = result.metrics[metric]
    if not any(metric in group.mean for group in result.groups):
        reasons = (group.not_measured[metric] for group in result.groups if metric in group.not_measured)
        return Comparison(info.title, next(reasons, "there was nothing to score"), {})
    rows: defaultdict[str, dict[str, Figure | None]] = defaultdict(dict)
    for group in result.groups:
        rows[_label(group)][group.system] = None
        if metric in group.mean:
            count = group.scored.get(metric, len(group.files))
            remark = f"{count:,} of {len(group.files):,} files" if count < len(group.files) else ""
            rows[_label(group)][group.system] = Figure(group.mean[metric], group.interval.get(metric), remark)
    direction = f"{'higher' if info.higher_is_better else 'lower'} is better"
    return Comparison(info.title, f"{direction}; {info.model}" if info.model else direction, dict(rows))


def _unscored(result: Evaluation) -> list[tuple[str, str, dict[str, str]]]:
    """Each file that some mean leaves out, with its group and the reasons by metric."""
    return [
        (file.name, f"{group.system}, {_label(group)}", gaps)
        for group in result.groups
        for file in group.files
        if (gaps := {metric: why for metric, why in file.not_scored.items() if metric in group.mean})
    ]


def _worst(result: Evaluation, metric: str) -> Iterator[ShownClip]:
    """The worst of each group in turn, or else the hardest rate and condition would fill the page."""
    info = result.metrics[metric]
    sign = 1 if info.higher_is_better else -1
    scored = [group for group in result.groups if any(metric in file.scores for file in group.files)]
    ranked = []
    for group in [group for group in scored if group.system not in (FLOAT, UNCODED)] or scored:
        files = sorted((f for f in group.files if metric in f.scores), key=lambda f: sign * f.scores[metric])
        ranked += [(place, sign * file.scores[metric], group, file) for place, file in enumerate(files)]
    chosen: dict[tuple[str, str], tuple[Group, FileScores]] = {}
    for _, _, group, file in sorted(ranked, key=lambda entry: entry[:2]):
        chosen.setdefault((group.condition, file.name), (group, file))

    def version(system: str, file: FileScores) -> Version:
        score = f"{info.title} {file.scores[metric]:.3f}" if metric in file.scores else "not scored"
        return _read(system, score, file.coded)

    for group, file in list(chosen.values())[:WORST_CLIPS]:
        floats = [
            version(FLOAT, twin)
            for other in result.groups
            if other is not group and other.system == FLOAT and _label(other) == _label(group)
            for twin in other.files
            if twin.name == file.name
        ]
        versions = [_read("Reference", "", file.reference), *floats[:1], version(group.system, file)]
        yield show_clip(file.name, f"{group.system}, {_label(group)}", versions, SAMPLE_RATE)


def _read(title: str, remark: str, path: Path | None) -> Version:
    if not path:
        return Version(title, "there is no such file")
    try:
        return Version(title, remark, next(read_blocks(Path(path), SAMPLE_RATE)))
    except InputError as error:
        return Version(title, str(error))

"""Score a bundle, or any codec's output, with LRAC's and Codec-SUPERB's metrics."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from lrac_deploy.cli.options import BUNDLE_HELP, new_table, show

if TYPE_CHECKING:
    from lrac_deploy.evaluate.results import Evaluation
    from lrac_deploy.evaluate.systems import System
    from lrac_deploy.export.bundle import Bundle

NAMES_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a folder, a Kaldi list, a JSONL manifest or LRAC's test set")
    parser.add_argument(
        "--metrics", metavar="A,B", help="by default pesq,stoi; lrac and superb give each challenge's"
    )
    parser.add_argument(
        "--model",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help="a metric's weights, from a folder or the hub: whisper=openai/whisper-large-v3",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every file's scores here")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write one self-contained HTML page here")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="where work is kept, so that a run resumes")
    parser.add_argument("--workers", type=int, metavar="N", help="processes; by default one for each core")

    systems = parser.add_argument_group("what is scored")
    systems.add_argument("--bundle", type=Path, help=BUNDLE_HELP)
    systems.add_argument("--backend", metavar="A,B", help="of float, c, onnx and tflite; by default c")
    systems.add_argument("--kbps", type=_rates, metavar="K,L", help="by default the highest rate")
    systems.add_argument(
        "--coded",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="another codec's output, which mirrors PATH; a bundle is then scored only if named",
    )
    systems.add_argument("--uncoded", action="store_true", help="also the input itself")

    data = parser.add_argument_group("data")
    data.add_argument("--root", type=Path, metavar="DIR", help="where the paths in lists start")
    data.add_argument("--references", type=Path, metavar="DIR", help="what to compare with, if not PATH")
    data.add_argument("--noise", type=Path, metavar="PATH", help="adds a noisy condition, with this noise")
    data.add_argument("--rir", type=Path, metavar="PATH", help="adds a reverberant one, with these responses")
    data.add_argument("--snr-db", type=float, nargs=2, metavar=("LOW", "HIGH"), help="by default 0 to 10")
    data.add_argument("--seed", type=int, help="of those two conditions; by default 0")
    for kind, metric in (
        ("transcripts", "wer"),
        ("emotions", "emotion_accuracy"),
        ("events", "event_accuracy"),
    ):
        data.add_argument(f"--{kind}", type=Path, metavar="FILE", help=f"labels for {metric}")
    data.add_argument("--trials", type=Path, metavar="FILE", help="a trial list for eer")


def run(args: Namespace) -> int:
    from lrac_deploy.evaluate.catalog import DEFAULT_METRICS, metric_names
    from lrac_deploy.evaluate.datasets import Dataset
    from lrac_deploy.evaluate.pipeline import evaluate
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.files import is_stream, write_text

    _check_outputs(args.json, args.report)
    metrics = metric_names(DEFAULT_METRICS if args.metrics is None else args.metrics)
    options = {field.name: getattr(args, field.name) for field in fields(Dataset)}
    data = Dataset(**{name: value for name, value in options.items() if value is not None})
    bundle = Bundle(args.bundle) if args.bundle or args.backend or not args.coded else None
    result = evaluate(data, _systems(args, bundle), metrics, dict(args.model), args.cache, args.workers)
    if not any(path and is_stream(path) for path in (args.json, args.report)):
        show(_table(result), *_notes(result))
    if args.json:
        write_text(args.json, result.json())
    if args.report:
        from lrac_deploy.report import write_evaluation

        write_evaluation(result, args.report, bundle)
    return 0 if all(group.mean for group in result.groups) else 1


def _check_outputs(json: Path | None, report: Path | None) -> None:
    from lrac_deploy.errors import InputError
    from lrac_deploy.evaluate.results import JSON_MARK
    from lrac_deploy.files import check_replaceable
    from lrac_deploy.report import check_report_path

    if json and report and json.resolve() == report.resolve():
        raise InputError("--json and --report must be different files")
    if json:
        check_replaceable(json, JSON_MARK, "JSON from lrac-deploy")
    if report:
        check_report_path(report)


def _assignment(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not source:
        raise ArgumentTypeError(f"expected NAME=SOURCE, not {text!r}")
    return name.lower(), source


def _rates(text: str) -> list[float]:
    try:
        return list(dict.fromkeys(map(float, text.split(","))))
    except ValueError:
        raise ArgumentTypeError(f"expected numbers with commas between them, not {text!r}") from None


def _systems(args: Namespace, bundle: "Bundle | None") -> list["System"]:
    from lrac_deploy.errors import InputError
    from lrac_deploy.evaluate.systems import BundleCodec, CodedFolder, Uncoded

    systems: list[System] = [Uncoded()] if args.uncoded else []
    rates, label = args.kbps or [None], None
    if bundle:
        backends = dict.fromkeys(map(str.strip, (args.backend or "").lower().split(",")))
        systems += [BundleCodec(bundle, backend, kbps) for kbps in rates for backend in backends]
    elif len(rates) > 1:
        raise InputError("with only --coded, --kbps labels the files, so give one rate")
    else:
        label = rates[0]
    return systems + [CodedFolder(folder, label, str(folder)) for folder in args.coded]


def _table(result: "Evaluation") -> object:
    table = new_table("System", "Condition", "kbps", "Metric", "Mean", "95% interval", "Files")
    table.columns[0].overflow = "fold"
    for group in result.groups:
        heading = [group.system, group.condition, f"{group.kbps:g}" if group.kbps else ""]
        for name, mean in group.mean.items():
            interval = "{:.3f} to {:.3f}".format(*group.interval[name]) if name in group.interval else ""
            table.add_row(
                *heading, name, f"{mean:.3f}", interval, f"{group.scored[name]} of {len(group.files)}"
            )
            heading = ["", "", ""]
    return table


def _notes(result: "Evaluation") -> list[str]:
    """What was not measured, then the files that were not scored; each is said once."""
    unmeasured = {
        f"{name}: not measured: {why}" for g in result.groups for name, why in g.not_measured.items()
    }
    unscored: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for group in result.groups:
        for file in group.files:
            for metric, reason in file.not_scored.items():
                unscored[file.name, reason][metric] = None
    lines = [f"  {name} ({', '.join(metrics)}): {reason}" for (name, reason), metrics in unscored.items()]
    if len(lines) > NAMES_SHOWN:
        lines[NAMES_SHOWN:] = ["  and more, which --json names"]
    count = len({name for name, _ in unscored})
    return sorted(unmeasured) + ([f"Not scored: {count} file{'s' * (count > 1)}", *lines] if lines else [])

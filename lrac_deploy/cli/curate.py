"""Filter and balance speech and noise into a list that train reads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from lrac_deploy.cli.options import add_limits, new_table, read_limits, show
from lrac_deploy.curate.settings import Limits, Settings

if TYPE_CHECKING:
    from lrac_deploy.curate.curation import Curation

SHOWN = 5  # Of the noise classes, and of the files that cannot be read.


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("data: folders, Kaldi lists or JSONL manifests").add_argument
    add("speech", type=Path, nargs="*", metavar="SPEECH", help="clean speech, to filter and balance")
    add("--noise", type=Path, action="append", default=[], metavar="PATH", help="noise, to balance by class")
    add("--root", type=Path, metavar="DIR", help="where the relative paths in lists start")
    add(
        "--folder-labels",
        action="store_true",
        help="in a folder, each subfolder is a speaker or a noise class",
    )
    add(
        "--clap",
        nargs="?",
        const="",
        metavar="MODEL",
        help="classify unlabelled noise; a hub name or a folder",
    )
    add("--classes", metavar="A,B", help="what CLAP chooses from; by default, everyday sounds")

    add = parser.add_argument_group("the run").add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="the curated list, ending in .jsonl")
    add("--json", type=Path, metavar="FILE", help="write the totals here, and why each dropped file went")
    add("--seed", type=int, default=0, metavar="N", help="decides which files the balancing drops (0)")
    add("--workers", type=int, metavar="N", help="processes; by default one for each core")
    add_limits(parser, Limits)


def run(args: Namespace) -> int:
    from lrac_deploy.curate.curation import ACCOUNT_MARK
    from lrac_deploy.curate.pipeline import curate
    from lrac_deploy.errors import InputError
    from lrac_deploy.evaluate.clap import DEFAULT_CLAP
    from lrac_deploy.files import check_replaceable, write_text

    if args.json:
        if args.json.resolve() == args.out.resolve():
            raise InputError("--json and --out must be different files")
        check_replaceable(args.json, ACCOUNT_MARK, "an account from curate")
    settings = Settings(
        speech=args.speech,
        noise=args.noise,
        out=args.out,
        root=args.root,
        folder_labels=args.folder_labels,
        clap=DEFAULT_CLAP if args.clap == "" else args.clap,
        classes=None if args.classes is None else [name.strip() for name in args.classes.split(",")],
        limits=read_limits(args, Limits),
        seed=args.seed,
        workers=args.workers,
    )
    curation = curate(settings)
    if args.json:
        write_text(args.json, curation.json())
    _show(curation)
    print(f"Wrote {args.out}, which train takes as speech or as --noise")
    return 0


def _show(curation: "Curation") -> None:
    for kind, outcomes in curation.totals().items():
        table = new_table(kind.capitalize(), "Files", "Hours", "Share")
        hours = sum(total["hours"] for total in outcomes.values())
        for outcome, total in outcomes.items():
            name = outcome if outcome == "kept" else f"dropped: {outcome}"
            table.add_row(
                name, f"{total['files']:,}", f"{total['hours']:,.3f}", f"{total['hours'] / hours:.1%}"
            )
        show(table)
    for label, kept in curation.kept_hours().items():
        if kept:
            parts = [f"{name!r:.40} {hours:,.3f}" for name, hours in kept.items()]
            more = f", and {len(parts) - SHOWN} more" if len(parts) > SHOWN else ""
            show(f"Hours kept by {label}: {', '.join(parts[:SHOWN])}{more}")
    problems = [candidate.problem for candidate in curation.candidates if candidate.problem]
    show(*curation.notes, *problems[:SHOWN])

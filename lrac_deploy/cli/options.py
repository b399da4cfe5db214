"""Options and output that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.table import Table

BUNDLE_HELP = "by default the newest under build/"


def add_model_options(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--track", type=int, choices=(1, 2), help="a baseline; alone, with the bundled weights"
    )
    source.add_argument("--config", type=Path, metavar="FILE", help="an ESPnet config.yaml")
    parser.add_argument("--checkpoint", type=Path, metavar="FILE", help="an ESPnet checkpoint")


def add_bundle_option(parser: ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, help=BUNDLE_HELP)


def add_rate_option(parser: ArgumentParser) -> None:
    parser.add_argument("--kbps", type=float, help="by default the highest rate")


def add_limits(parser: ArgumentParser, limits: Any) -> None:
    """An option for each field of a dataclass."""
    group = parser.add_argument_group("limits")
    for limit in fields(limits):
        description = limit.metadata["help"] + ("" if limit.default is None else f" ({limit.default})")
        option = f"--{limit.name.replace('_', '-')}"
        group.add_argument(option, type=float, default=limit.default, metavar="X", help=description)


def read_limits(args: Namespace, limits: Any) -> Any:
    return limits(**{limit.name: getattr(args, limit.name) for limit in fields(limits)})


def say_written(output: Path, details: str) -> None:
    """Says nothing if the output is a pipe, which the words might end up in."""
    from lrac_deploy.files import is_stream

    if not is_stream(output):
        print(f"Wrote {output}: {details}")


def new_table(first: str, *numbers: str) -> "Table":
    from rich import box
    from rich.table import Column, Table

    columns = [Column(name, justify="right") for name in numbers]
    return Table(first, *columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def show(*parts: object) -> None:
    """Text is printed as it is, never read as markup. A log gets wide lines, so that none is cut."""
    import sys

    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 120)
    for part in parts:
        console.print(part, soft_wrap=isinstance(part, str))

"""The entry point: parses the command line, and turns errors into messages and exit statuses."""

import argparse
import importlib
import logging
import sys

# Each module has a one-line docstring, `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = ["export", "verify", "inspect", "resynthesize", "bench", "targets", "train"]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lrac-deploy",
        description="Takes the LRAC 2025 baseline neural speech codecs onto embedded devices.",
        epilog="Exit status: 0 done, 1 a check failed, 2 bad usage or input.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"lrac_deploy.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: list[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    from lrac_deploy.errors import InputError

    log = logging.getLogger("lrac_deploy")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        return args.run(args)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    print(f"error: {message}", file=sys.stderr)
    return 2

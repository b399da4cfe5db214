"""The entry point: parses the command line, and turns errors into messages and exit statuses."""

import argparse
import importlib
import io
import logging
import os
import signal
import sys

# Each module has a one-line docstring, `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = [
    "export",
    "verify",
    "inspect",
    "resynthesize",
    "encode",
    "decode",
    "flash",
    "evaluate",
    "bench",
    "targets",
    "train",
    "curate",
]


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


def _start_logging() -> None:
    """A note on audio is said once, however many files it is true of."""
    said: dict[str, logging.LogRecord] = {}
    log = logging.getLogger("lrac_deploy")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    log.getChild("audio").filters = [lambda record: said.setdefault(record.getMessage(), record) is record]


def main(argv: list[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    # Before NumPy loads. Its matrices are small here, and commands already share their work among the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from lrac_deploy.errors import InputError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A path that cannot be printed is no failure.
    _start_logging()
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that drafts are cleared away.
    try:
        return args.run(args)
    except InputError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again on exit.
        return 128 + signal.SIGPIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except MemoryError:
        message = "out of memory"
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(f"error: {message}", file=sys.stderr)
    return 2

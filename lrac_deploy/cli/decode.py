"""Turn an .lrac file back into audio."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import add_bundle_option, say_written


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an .lrac file, or - for standard input")
    parser.add_argument(
        "output", type=Path, help="a .wav, .flac or .aiff file, or - for WAV on standard output"
    )
    add_bundle_option(parser)


def run(args: Namespace) -> int:
    from lrac_deploy.coding import decode_file
    from lrac_deploy.export.bundle import Bundle

    bundle = Bundle(args.bundle)
    seconds = decode_file(args.input, args.output, bundle) / bundle.codec.sample_rate
    say_written(args.output, f"{seconds:.2f} s")
    return 0

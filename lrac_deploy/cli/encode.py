"""Compress an audio file into an .lrac file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import add_bundle_option, add_rate_option, say_written


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an audio file, or - for standard input")
    parser.add_argument("output", type=Path, help="an .lrac file, or - for standard output")
    add_bundle_option(parser)
    add_rate_option(parser)


def run(args: Namespace) -> int:
    from lrac_deploy.coding import encode_file
    from lrac_deploy.export.bundle import Bundle

    bundle = Bundle(args.bundle)
    seconds = encode_file(args.input, args.output, bundle, args.kbps) / bundle.codec.sample_rate
    say_written(args.output, f"{seconds:.2f} s at {args.kbps or max(bundle.model.config.rates):g} kbps")
    return 0

"""Encode and decode a file, or mirror a folder, to hear the codec."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import add_bundle_option, add_rate_option, say_written


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an audio file, a folder, or - for standard input")
    parser.add_argument(
        "output", type=Path, help="a .wav, .flac or .aiff file, a folder, or - for standard output"
    )
    add_bundle_option(parser)
    parser.add_argument("--backend", choices=("float", "c", "onnx", "tflite"), help="by default c")
    add_rate_option(parser)


def run(args: Namespace) -> int:
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.resynthesize import resynthesize

    written = resynthesize(args.input, args.output, Bundle(args.bundle), args.backend, args.kbps)
    say_written(args.output, f"{len(written)} file{'s' * (len(written) > 1)}")
    return 0

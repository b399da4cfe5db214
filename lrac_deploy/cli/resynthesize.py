"""Encode and decode a file, or mirror a folder, to hear the codec."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import BUNDLE_HELP


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="an audio file or a folder")
    parser.add_argument("output", type=Path, help="a .wav, .flac or .aiff file, or a folder")
    parser.add_argument("--bundle", type=Path, help=BUNDLE_HELP)
    parser.add_argument("--backend", choices=("float", "c", "onnx", "tflite"), help="by default c")
    parser.add_argument("--kbps", type=float, help="by default the highest rate")


def run(args: Namespace) -> int:
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.resynthesize import resynthesize

    written = resynthesize(args.input, args.output, Bundle(args.bundle), args.backend, args.kbps)
    print(f"Wrote {len(written)} files under {args.output}" if len(written) > 1 else f"Wrote {written[0]}")
    return 0

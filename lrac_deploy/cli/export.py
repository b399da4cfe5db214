"""Quantize a model and write a bundle of C, ONNX and TFLite for a target."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import add_model_options, show


def add_arguments(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--target", required=True, help="a name that `targets` lists, or a profile's path")
    parser.add_argument("--out", type=Path, metavar="DIR", help="by default a folder under build/")
    parser.add_argument("--precision", default="w8a16", choices=("w8a16", "w8a8", "float32"))
    parser.add_argument("--format", metavar="c,onnx,tflite", help="by default all that the precision allows")
    parser.add_argument("--calibration", type=Path, metavar="PATH", help="speech; by default packaged clips")
    parser.add_argument("--cc", metavar="COMMAND", help="a GCC or Clang for the target, in place of Zig")
    parser.add_argument(
        "--prefix", default="lrac", help="of the C's names, so that models can share a program"
    )


def run(args: Namespace) -> int:
    from lrac_deploy.export.pipeline import export

    options = {key: value for key, value in vars(args).items() if key not in ("run", "format")}
    bundle = export(**options, formats=args.format and args.format.lower().replace(" ", "").split(","))
    manifest, figures = bundle.manifest, bundle.manifest.figures
    formats = ", ".join(manifest.formats)
    show(f"Wrote {bundle.path}: {formats} at {manifest.precision}, for {manifest.target.name}")
    show(f"  {figures['mflops']['total']:.2f} MFLOPS, {figures['latency_ms']['total']:g} ms of latency")
    if manifest.build:
        show(*(f"  {line}" for line in manifest.build.summary()))
    if manifest.precision == "w8a8":
        from lrac_deploy.verify.pipeline import pesq_losses

        for check in pesq_losses(bundle):
            loss = "" if check.value is None else f"loses {check.value:.2f} PESQ: "
            show(f"  {check.group} {loss}{check.result} (measured on packaged synthetic speech)")
    show(f"Check it with: lrac-deploy verify {shlex.quote(str(bundle.path))}")
    return 0

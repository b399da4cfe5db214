"""The tables of docs/measurements.md: the C beside the stock runtimes, and its instructions on Arm.

python benchmarks/speed.py MODELS [--targets host,cortex-a,...] [--only track1,...] [--gcc]

MODELS holds track1/, track2/ and variant/, each with config.yaml and checkpoint.pth. Use an idle machine.
"""

import argparse
import logging
import platform
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lrac_deploy.bench.instructions import count_instructions
from lrac_deploy.bench.pipeline import bench
from lrac_deploy.export import pipeline
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.model.model import load_model
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.targets.profile import load_target

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from models import random_model, write_checkpoint

GCC = {"native": "gcc", "aarch64": "aarch64-linux-gnu-gcc", "thumb": "arm-none-eabi-gcc"}
# Track 1's blocks between other widths and strides, with random weights.
UNTUNED = {"odd": ([10, 20, 36, 70, 150], [2, 4, 5, 6]), "prime": ([12, 24, 40, 56, 104], [3, 2, 7, 7])}


def models(folder: Path, scratch: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    for name in "track1", "track2", "variant":
        yield name, {"config": folder / name / "config.yaml", "checkpoint": folder / name / "checkpoint.pth"}
    for name, (widths, strides) in UNTUNED.items():
        conf = load_model(track=1).config.model_dump()
        down = {"output_dimension": widths[-1], "downsampling_kernel_sizes": [2 * s for s in strides]}
        up = {"input_dimension": widths[-1], "upsampling_kernel_sizes": strides[::-1]}
        conf["encoder_params"] |= {"n_filters": widths, "strides": strides} | down
        conf["decoder_params"] |= {"n_filters": widths[::-1], "strides": strides[::-1]} | up
        conf["quantizer_params"]["quantizer_target_bandwidth"] = [6]
        yield name, write_checkpoint(scratch / name, random_model(0, CodecConfig(**conf)))


def against_peers(bundle: Bundle) -> str:
    results = bench(bundle, int8_peers=True)
    times = results["microseconds"]
    ours = next(iter(times.values()))
    medians = ", ".join(f"{name} {row['median']:.1f}" for name, row in times.items())
    worst = ours["worst"] / ours["median"]
    return f"{medians} us; {results['speedup']:.1f}x; worst frame {worst:.2f} of the median"


def instructions(bundle: Bundle) -> str:
    speech = calibration_clips(None, bundle.codec.sample_rate)[0][5000:]
    totals = [frame.total() for frame in count_instructions(bundle, speech)]
    median, macs = np.median(totals), bundle.manifest.figures["deployed_macs_per_frame"]["total"]
    worst = max(totals) / median
    return f"{median / 1e6:.3f} M instructions, {median / macs:.2f} a MAC; worst frame {worst:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("--targets", default="host,cortex-a,cortex-a55,cortex-a7,cortex-m55,cortex-m4")
    parser.add_argument("--only", default="track1,track2,variant,odd,prime")
    parser.add_argument("--gcc", action="store_true", help="build the Arm code with Debian's GCC, not Zig")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    print(platform.platform())
    with tempfile.TemporaryDirectory() as scratch:
        for name, files in models(args.models, Path(scratch)):
            if name not in args.only.split(","):
                continue
            codec = deployed(load_model(**files))
            quantization = quantize(codec, calibration_clips(None, codec.sample_rate), seconds=12)
            for target in args.targets.split(","):
                cc = GCC[load_target(target).compiler.triple.split("-")[0]] if args.gcc else None
                with patch.object(pipeline, "quantize", return_value=quantization):
                    bundle = pipeline.export(
                        target=target, out=Path(scratch, "bundle"), formats=["c"], cc=cc, **files
                    )
                measure = against_peers if target == "host" else instructions
                print(f"{name}, {target}: {measure(bundle)}", flush=True)


if __name__ == "__main__":
    main()

"""Prints the table of docs/evaluating.md: the bundled models, in float and int8, beside Opus.

python benchmarks/quality.py AUDIO [--metrics A,B] [--every N]

AUDIO holds speech/, noise/ and rir/, each with a test/ folder. Opus needs `opus-tools`. A second run resumes.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import lrac_deploy as lrac
from lrac_deploy.audio import find_audio, write_audio
from lrac_deploy.evaluate.clips import read_clip
from lrac_deploy.evaluate.results import Evaluation, Group
from lrac_deploy.evaluate.systems import Coder, System
from lrac_deploy.files import write_text

RATE = 24000
RATES_KBPS = 6, 1
PRECISIONS = {"float": "float", "c": "int8"}
DECIMALS = {"stoi": 3, "sdr": 1, "word_drift": 1}


class Opus(Coder):
    """At a constant rate, as the models are. Asked for 1 kbps it sends packets with no audio in them."""

    name, kbps = "Opus", 6
    OPTIONS = "--hard-cbr", "--bitrate", "6", "--framesize", "20", "--speech"

    def __init__(self) -> None:
        self.description = subprocess.check_output(["opusenc", "--version"], text=True).partition("\n")[0]
        self.fingerprint = self.description, self.OPTIONS, RATE

    def code(self, output: Path, source: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            clip, packets, heard = (Path(folder, name) for name in ("in.wav", "coded.opus", "out.wav"))
            write_audio(clip, [read_clip(source, RATE)[0]], RATE)
            subprocess.run(["opusenc", "--quiet", *self.OPTIONS, clip, packets], check=True)
            subprocess.run(["opusdec", "--quiet", "--no-dither", packets, heard], check=True)
            write_audio(output, [read_clip(heard, RATE)[0]], RATE)


def cell(group: Group, metric: str) -> str:
    if metric not in group.mean:
        return "not measured"
    decimals, count = DECIMALS.get(metric, 2), group.scored[metric]
    text = f"{group.mean[metric]:.{decimals}f}"
    if metric in group.interval:
        low, high = group.interval[metric]
        text += f" ±{(high - low) / 2:.{decimals}f}"
    return text if count == len(group.files) else f"{text} ({count} clips)"


def print_table(result: Evaluation) -> None:
    shown = [metric for metric in result.metrics if any(metric in group.mean for group in result.groups)]
    print(f"| Condition | kbps | System | {' | '.join(result.metrics[metric].title for metric in shown)} |")
    print("|---" * (3 + len(shown)) + "|")
    for group in result.groups:
        cells = group.condition, f"{group.kbps:g}" if group.kbps else "", group.system
        print(f"| {' | '.join([*cells, *(cell(group, metric) for metric in shown)])} |")
    print(f"\n{len(result.groups[0].files)} clips; ± is half the 95% interval.")
    for metric, info in result.metrics.items():
        if metric not in shown:
            print(f"{info.title} is not measured: {result.groups[0].not_measured[metric]}.")
        elif info.model:
            print(f"{info.title} is by {info.model}.")
    for name, description in result.systems.items():
        print(f"{name}: {description}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--metrics", default="pesq,stoi,sdr,mel_loss")
    parser.add_argument("--model", action="append", default=[], metavar="NAME=SOURCE")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="takes every Nth clip")
    parser.add_argument("--track", type=int, choices=[1, 2], help="by default both")
    parser.add_argument("--workers", type=int)
    parser.add_argument(
        "--out", type=Path, default=Path("build/quality"), help="for bundles, audio and scores"
    )
    args = parser.parse_args()

    no_codec, opus = lrac.Uncoded(), Opus()
    no_codec.name = "No codec"
    bundles = {
        track: lrac.export_bundle(target="host", track=track, formats=["c"], out=args.out / f"track{track}")
        for track in ([args.track] if args.track else [1, 2])
    }
    systems: list[System] = [no_codec, opus]
    systems += [
        lrac.BundleCodec(bundle, backend, kbps, f"Track {track}, {precision}")
        for kbps in RATES_KBPS
        for track, bundle in bundles.items()
        for backend, precision in PRECISIONS.items()
    ]
    files = find_audio(args.audio.absolute() / "speech/test")[:: args.every]
    write_text(args.out / "clips.jsonl", "".join(json.dumps({"audio_path": str(f)}) + "\n" for f in files))
    data = lrac.Dataset(
        args.out / "clips.jsonl", noise=args.audio / "noise/test", rir=args.audio / "rir/test"
    )
    models = dict(assignment.split("=", 1) for assignment in args.model)
    result = lrac.evaluate_codecs(data, systems, args.metrics, models, args.out / "cache", args.workers)
    write_text(args.out / "scores.json", result.json())
    print_table(result)


if __name__ == "__main__":
    main()

"""How far the C's integers depart from the float model: in PESQ, in codes and in the decoder's SNR.

python benchmarks/quantization.py AUDIO (--track N | --model FOLDER) [--calibration PATH] [--ablation]

AUDIO holds speech/, noise/ and rir/, each with a test/ folder. FOLDER holds config.yaml and checkpoint.pth.
"""

import argparse
import logging
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np

from lrac_deploy.audio import at_level, find_audio, read_audio, rms, to_float, to_pcm
from lrac_deploy.backends.base import Backend
from lrac_deploy.backends.c import CBackend, host_library
from lrac_deploy.backends.tflite import TfliteBackend
from lrac_deploy.evaluate.conditions import add_noise, reverberate
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.export.c.sources import write_c
from lrac_deploy.export.tflite import write_tflite
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import Model, load_model
from lrac_deploy.quantize import ranges, rounding
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.quantize.integer import to_integer

RATE = 24000
CONDITIONS = "-26 dBFS", "-46 dBFS", "-16 dBFS", "noisy", "reverberant"
ABLATIONS = {
    "Everything": {},
    "One range for each tensor": {(ranges, "INDEPENDENCE"): 0},
    "Ranges that hold every spike": {(ranges, "DEEPEST_CUT"): 1},
    "Rounding to nearest": {(rounding, "DAMPING"): 1e6},
    "No refit": {(rounding, "FIT_DAMPING"): 1e6},
    "One scale tried": {(rounding, "MAX_SCALES"): 1},
}


def read_folder(folder: Path) -> list[np.ndarray]:
    return [read_audio(path, RATE) for path in find_audio(folder)]


def in_condition(audio: Path, split: str, condition: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each clip's input, as 16-bit samples, with its clean reference. Noise is at 5 to 20 dB SNR."""
    rng, pairs = np.random.default_rng(0), []
    kind = {"noisy": "noise", "reverberant": "rir"}.get(condition)
    others = read_folder(audio / kind / "test") if kind else []
    for clean in read_folder(audio / "speech" / split):
        heard = clean = at_level(clean, -26 if kind else int(condition.split()[0]))
        other = others[rng.integers(len(others))] if kind else None
        if kind == "noise":
            heard = add_noise(clean, other, rng.uniform(5, 20))
        elif kind == "rir":
            heard = reverberate(clean, other)
        pairs.append((to_float(to_pcm(heard)), clean))
    return pairs


def integer_backend(model: Model, calibration: Path | None, folder: Path) -> Backend:
    codec = deployed(model)
    write_c(folder, model, to_integer(codec, quantize(codec, calibration_clips(calibration, RATE))))
    return CBackend(codec, host_library(folder))


def agreement(exact: Backend, integer: Backend, clips: list[np.ndarray], exact_runs: list[tuple]) -> str:
    """The share of first and of all codes kept, and the decoder's SNR given the same codes."""
    same, signal, error = [], 0.0, 0.0
    for samples, (codes, output) in zip(clips, exact_runs, strict=True):
        heard = slice(
            exact.codec.encoder.output.delay, -exact.codec.delay_samples // exact.codec.frame_samples
        )
        same.append((integer.encode(samples, codes.shape[1]) == codes)[heard])
        signal += np.square(output).sum()
        error += np.square(integer.decode(codes, len(samples)) - output).sum()
    kept = np.concatenate(same)
    return f"{kept[:, 0].mean():.1%} | {kept.mean():.1%} | {10 * np.log10(signal / error):.1f}"


def round_trips(backend: Backend, clips: list[np.ndarray]) -> list[tuple]:
    coded = [backend.encode(samples, backend.codec.stages) for samples in clips]
    return [(codes, backend.decode(codes, len(samples))) for codes, samples in zip(coded, clips, strict=True)]


def parity(exact: Backend, integer: Backend, pairs: list[tuple], exact_runs: list[tuple], stages: int) -> str:
    """Float's PESQ; its change with both ends integer, the encoder, the decoder; the worst clip's."""
    scores = []
    for (samples, clean), (codes, output) in zip(pairs, exact_runs, strict=True):
        if stages < codes.shape[1]:
            codes = codes[:, :stages]
            output = exact.decode(codes, len(samples))
        own = integer.encode(samples, stages)
        links = (integer, own), (exact, own), (integer, codes)
        outputs = [output, *(decoder.decode(sent, len(samples)) for decoder, sent in links)]
        scores.append([pesq_score(clean, to_float(to_pcm(output)), RATE) for output in outputs])
    table = np.array(scores)
    changes = table[:, 1:] - table[:, :1]
    cells = [f"{change:+.3f}" for change in (*changes.mean(axis=0), changes[:, 0].min())]
    return " | ".join([f"{table[:, 0].mean():.3f}", *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--track", type=int)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--calibration", type=Path)
    parser.add_argument("--conditions", type=int, nargs="+", help="only these, counted from 0")
    parser.add_argument("--ablation", action="store_true", help="on the validation split")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    files = (args.model / "config.yaml", args.model / "checkpoint.pth") if args.model else ()
    model = load_model(args.track, *files)

    with tempfile.TemporaryDirectory() as scratch:
        # The fastest float back end; the tests hold it to ESPnet's codes and output.
        write_tflite(Path(scratch), model, deployed(model), None)
        exact = TfliteBackend(deployed(model), Path(scratch))
        if args.ablation:
            clips = [samples for samples, _ in in_condition(args.audio, "valid", CONDITIONS[0])[::3]]
            runs = round_trips(exact, clips)
            for name, settings in ABLATIONS.items():
                with ExitStack() as stack:
                    for (module, constant), value in settings.items():
                        stack.enter_context(patch.object(module, constant, value))
                    integer = integer_backend(model, args.calibration, Path(scratch))
                print(f"| {name} | {agreement(exact, integer, clips, runs)} |", flush=True)
            return

        integer = integer_backend(model, args.calibration, Path(scratch))
        for condition in [CONDITIONS[index] for index in args.conditions or range(len(CONDITIONS))]:
            pairs = in_condition(args.audio, "test", condition)
            clips = [samples for samples, _ in pairs]
            runs = round_trips(exact, clips)
            if condition == CONDITIONS[0]:
                silence = np.zeros(RATE, np.float32)
                idle = [20 * np.log10(rms(round_trips(b, [silence])[0][1]) + 1e-9) for b in (exact, integer)]
                print(f"first codes, all codes, decoder SNR: {agreement(exact, integer, clips, runs)}")
                print("idle noise, dBFS: float {:.1f}, integer {:.1f}".format(*idle))
            for kbps in 6, 1:
                row = parity(exact, integer, pairs, runs, model.config.stages_at(kbps))
                print(f"| {condition} | {kbps} | {row} |", flush=True)


if __name__ == "__main__":
    main()

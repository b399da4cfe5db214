"""Prints the model card's figures: `python benchmarks/scorecard.py SPEECH NOISE [--track N | --run DIR]`."""

import argparse
from pathlib import Path

import numpy as np
import torch

from lrac_deploy.audio import at_level, find_audio, read_audio, rms
from lrac_deploy.evaluate.conditions import SNR_DB, add_noise
from lrac_deploy.evaluate.metrics import Dnsmos, pesq_score, stoi_score
from lrac_deploy.model.model import load_model
from lrac_deploy.train.generator import Generator

RATE = 24000
HIGH_BAND_HERTZ = 8000
Clips = list[np.ndarray]


def with_noise(speech: Clips, noises: Clips) -> Clips:
    """Each clip with a seeded choice of noise, at 0 to 10 dB SNR."""
    rng = np.random.default_rng(0)
    return [add_noise(clip, noises[rng.integers(len(noises))], rng.uniform(*SNR_DB)) for clip in speech]


def resynthesized(generator: Generator, clips: Clips, stage_counts: list[int]) -> dict[int, Clips]:
    outputs: dict[int, Clips] = {stages: [] for stages in stage_counts}
    for clip in clips:
        codes = generator.encode(torch.from_numpy(clip).float()[None], max(stage_counts))
        for stages, decoded in outputs.items():
            decoded.append(generator.decode(codes[..., :stages])[0, : len(clip)].numpy())
    return outputs


def high_band_db(clip: np.ndarray) -> float:
    band = np.fft.rfft(clip)[np.fft.rfftfreq(len(clip), 1 / RATE) > HIGH_BAND_HERTZ]
    return 20 * np.log10(rms(np.abs(band)))


def print_row(name: str, references: Clips, outputs: Clips, dnsmos: Dnsmos | None = None) -> None:
    pairs = list(zip(references, outputs, strict=True))
    pesq, stoi = (np.mean([score(*pair, RATE) for pair in pairs]) for score in (pesq_score, stoi_score))
    mos = f"{np.mean([dnsmos.score(clip, RATE) for clip in outputs]):.2f}" if dnsmos else "not measured"
    high = np.median([high_band_db(output) - high_band_db(reference) for reference, output in pairs])
    print(f"| {name} | {pesq:.2f} | {stoi:.3f} | {mos} | {high:+.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("noise", type=Path)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--track", type=int, choices=[1, 2], help="the bundled weights; by default both")
    source.add_argument("--run", type=Path, help="a folder with config.yaml and checkpoint.pth")
    args = parser.parse_args()
    if args.run:
        models = [load_model(config=args.run / "config.yaml", checkpoint=args.run / "checkpoint.pth")]
    else:
        models = [load_model(track) for track in ([args.track] if args.track else [1, 2])]
    speech, noises = (
        [read_audio(file, RATE) for file in find_audio(path)] for path in (args.speech, args.noise)
    )
    noisy, quiet, dnsmos = with_noise(speech, noises), [at_level(clip, -46) for clip in speech], Dnsmos()
    print("| Condition | PESQ | STOI | DNSMOS | Above 8 kHz, dB |\n|---|---|---|---|---|")
    for model in models:
        track, generator = model.config.track, Generator.from_model(model)
        for kbps, outputs in resynthesized(
            generator, speech, [6, 5, 4, 3, 2, 1] if track == 1 else [6, 1]
        ).items():
            print_row(f"Track {track}, clean, {kbps} kbps", speech, outputs, dnsmos if kbps == 6 else None)
        for name, references, inputs in ("noisy", speech, noisy), ("-46 dBFS", quiet, quiet):
            print_row(f"Track {track}, {name}, 6 kbps", references, resynthesized(generator, inputs, [6])[6])
    if models[-1].config.track == 2:
        print_row("No codec, noisy", speech, noisy)
        print_row("No codec, clean", speech, speech, dnsmos)


if __name__ == "__main__":
    main()

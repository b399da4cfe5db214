"""Shows what the filters of `curate` drop among degraded copies of clean speech.

python benchmarks/curation.py SPEECH NOISE RIRS
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import fftconvolve

from lrac_deploy.audio import BLOCK_SECONDS, as_pcm, at_level, find_audio, read_audio, rms
from lrac_deploy.curate.estimates import SAMPLE_RATE, estimate
from lrac_deploy.curate.filters import faults
from lrac_deploy.curate.settings import Limits

FAULTS = "noisy", "narrow band", "reverberant"
ROOMS_PER_CLIP = 4
C50_EDGES = [-np.inf, 5, 10, 15, 20, np.inf]


def is_steady(noise: np.ndarray) -> bool:
    """Nine tenths of its 50 ms frames are within 10 dB of its mean."""
    powers = np.square(noise[: len(noise) // 1200 * 1200]).reshape(-1, 1200).mean(axis=1)
    return bool(np.percentile(powers, 10) > powers.mean() / 10)


def true_c50(response: np.ndarray) -> float:
    early, late = np.split(np.square(response), [np.abs(response).argmax() + SAMPLE_RATE // 20])
    return float(10 * np.log10(early.sum() / max(late.sum(), 1e-12)))


def copies(
    speech: np.ndarray, noises: dict[str, list[np.ndarray]], rooms: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[tuple[int, float, str], np.ndarray]]:
    """Each under its row's place and title."""
    yield (0, 0, "As recorded"), speech
    for place, (kind, recordings) in enumerate(noises.items(), 1):
        noise = np.resize(recordings[rng.integers(len(recordings))], len(speech))
        for snr in (30, 20, 10, 0) if kind == "Steady" else (10, 0):
            gain = rms(speech) / max(rms(noise), 1e-9) * 10 ** (-snr / 20)
            yield (place, -snr, f"{kind} noise at {snr} dB SNR"), speech + gain * noise
    for rate in 22050, 16000, 8000:
        narrowed = soxr.resample(soxr.resample(speech, SAMPLE_RATE, rate), rate, SAMPLE_RATE)
        yield (3, -rate, f"Once sampled at {rate / 1000:g} kHz"), narrowed
    for room in rng.integers(len(rooms), size=ROOMS_PER_CLIP):
        above = int(np.digitize(true_c50(rooms[room]), C50_EDGES))
        title = f"Rooms with C50 of {C50_EDGES[above - 1]:g} to {C50_EDGES[above]:g} dB"
        yield (4, -above, title), fftconvolve(speech, rooms[room])[: len(speech)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "speech", "noise", "rirs":
        parser.add_argument(name, type=Path)
    clips, noise, rooms = (
        [read_audio(file, SAMPLE_RATE)[: BLOCK_SECONDS * SAMPLE_RATE] for file in find_audio(folder)]
        for folder in vars(parser.parse_args()).values()
    )
    noises = {
        "Steady": [each for each in noise if is_steady(each)],
        "Intermittent": [each for each in noise if not is_steady(each)],
    }
    rng, rows, seconds, spent = np.random.default_rng(0), defaultdict(list), 0.0, 0.0
    for clip in clips:
        for row, copy in copies(clip, noises, rooms, rng):
            samples, start = as_pcm(at_level(copy, rng.uniform(-46, -26))), time.process_time()
            rows[row].append(estimate(samples))
            seconds, spent = seconds + len(copy) / SAMPLE_RATE, spent + time.process_time() - start

    print(
        "| Copy | Clips | Dropped | Noisy | Narrow band | Reverberant | SNR, dB | Bandwidth, kHz | C50, dB |"
    )
    print("|---" * 9 + "|")
    for row, estimates in sorted(rows.items()):
        found = [faults(each, Limits()) for each in estimates]
        shares = [np.mean([bool(each) for each in found])]
        shares += [np.mean([fault in each for each in found]) for fault in FAULTS]
        medians = np.median([each for each in estimates if each], axis=0)
        cells = [row[2], len(found), *(f"{share:.0%}" for share in shares), *(f"{x:.1f}" for x in medians)]
        print("|", " | ".join(map(str, cells)), "|")
    print(f"\nEstimated {seconds / spent:.0f} s of audio in each second of process time")


if __name__ == "__main__":
    main()

"""Measures every file, on all cores, and drops those that are unusable or outside the limits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from lrac_deploy.audio import read_blocks, rms
from lrac_deploy.curate.candidates import Candidate
from lrac_deploy.curate.estimates import SAMPLE_RATE, Estimates, estimate
from lrac_deploy.curate.settings import Limits
from lrac_deploy.errors import InputError
from lrac_deploy.quantize.signals import SILENCE_DBFS


class Measurement(NamedTuple):
    seconds: float = 0.0
    audible: bool = False
    estimates: Estimates | None = None
    problem: str | None = None


def apply_filters(candidates: list[Candidate], limits: Limits, workers: int | None) -> None:
    waiting = [candidate for candidate in candidates if not candidate.dropped]
    jobs = (delayed(measure)(Path(each.recording.audio_path), each.kind == "speech") for each in waiting)
    results = Parallel(workers or -1, return_as="generator")(jobs)
    progress = tqdm(results, "Measuring", len(waiting), leave=False, unit="file", disable=None)
    for candidate, found in zip(waiting, progress, strict=True):
        candidate.seconds, candidate.estimates, candidate.problem = (
            found.seconds,
            found.estimates,
            found.problem,
        )
        if found.problem or not found.audible:
            candidate.dropped = "unreadable" if found.problem else "silent"
        elif candidate.kind == "speech":
            candidate.dropped = ", ".join(faults(found.estimates, limits)) or None


def faults(estimates: Estimates | None, limits: Limits) -> list[str]:
    if not estimates:
        return ["too short"]
    failed = {
        "noisy": estimates.snr_db < limits.min_snr_db,
        "narrow band": estimates.bandwidth_khz < limits.min_bandwidth_khz,
        "reverberant": estimates.c50_db < limits.min_c50_db,
    }
    return [fault for fault, found in failed.items() if found]


def measure(path: Path, is_speech: bool) -> Measurement:
    """A block at a time. A long file gets its blocks' median by energy, so that pauses count for little."""
    length, audible, by_block, energies = 0, False, [], []
    if not path.is_file():  # Opening a pipe would wait for ever.
        return Measurement(problem=f"{path}: no such file")
    try:
        for block in read_blocks(path, SAMPLE_RATE):
            length += len(block)
            if (level := rms(block)) > 10 ** (SILENCE_DBFS / 20):
                audible = True
                if is_speech and (estimates := estimate(block)):
                    by_block.append(estimates)
                    energies.append(level**2 * len(block))
    except InputError as error:
        return Measurement(problem=str(error))
    if not by_block:
        return Measurement(length / SAMPLE_RATE, audible)
    medians = np.quantile(by_block, 0.5, axis=0, weights=energies, method="inverted_cdf")
    return Measurement(length / SAMPLE_RATE, audible, Estimates(*medians.round(2).tolist()))

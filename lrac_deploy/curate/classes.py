"""Gives unlabelled noise a class with CLAP."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lrac_deploy.audio import read_blocks, rms
from lrac_deploy.curate.candidates import Candidate
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.clap import Clap
from lrac_deploy.evaluate.metrics import NotMeasured

SAMPLE_RATE = 48000
CLASSES = (
    *("people talking", "a crowd", "laughter", "coughing", "a baby crying", "footsteps", "applause"),
    *("music", "a dog", "a cat", "birds", "insects", "farm animals"),
    *("rain", "wind", "thunder", "water", "fire"),
    *("traffic", "an engine", "a train", "an aircraft", "a siren"),
    *("a fan", "a household appliance", "dishes", "a door", "typing", "a clock", "an alarm", "tools"),
)


def open_clap(source: str) -> Clap:
    try:
        return Clap(source)
    except NotMeasured as reason:
        raise InputError(f"--clap: {reason}") from reason


def classify(noise: list[Candidate], clap: Clap, classes: Sequence[str] | None) -> None:
    """Each file by its loudest 10 s. The classes that other files were given are among the choices."""
    given = {candidate.noise_class for candidate in noise if candidate.noise_class}
    choices = list(classes or sorted(given.union(CLASSES)))
    unlabelled = [candidate for candidate in noise if not candidate.noise_class]
    for candidate in tqdm(unlabelled, "Classifying", leave=False, unit="file", disable=None):
        blocks = read_blocks(Path(candidate.recording.audio_path), SAMPLE_RATE)
        loudest = max(blocks, key=lambda block: rms(block) ** 2 * len(block))
        choice = choices[int(np.argmax(clap.probabilities(loudest, SAMPLE_RATE, choices)))]
        candidate.recording, candidate.model_labelled = replace(candidate.recording, noise_class=choice), True

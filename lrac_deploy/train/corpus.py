"""The files that a run trains and validates on."""

import logging
from dataclasses import replace
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.train.data import Corpus
from lrac_deploy.train.settings import Settings
from lrac_deploy.train.sources import Kind, list_audio

log = logging.getLogger(__name__)

HELD_OUT_ONE_IN = 50


def read_corpora(settings: Settings, enhances: bool) -> tuple[Corpus, Corpus]:
    def listed(sources: list[Path], kind: Kind) -> list[list[str]]:
        return [list_audio(source, kind, settings.root) for source in sources]

    if enhances and not (settings.noise or settings.rir):
        raise InputError("this model learns to remove noise and reverberation: give --noise, --rir or both")
    if not enhances and (settings.noise or settings.rir):
        raise InputError("--noise and --rir are for Track 2, or a config with apply_enhancement")
    speech, valid = listed(settings.speech, "speech"), listed(settings.valid, "speech")
    if not valid:
        held_out = dict.fromkeys(file for files in speech for file in files[1::HELD_OUT_ONE_IN])
        speech, valid = [[file for file in files if file not in held_out] for files in speech], [[*held_out]]
        if not held_out or not all(speech):
            raise InputError("there are too few files to hold some out for validation; give more, or --valid")
    log.info("%d files for training, %d for validation", sum(map(len, speech)), sum(map(len, valid)))
    corpus = Corpus(speech, listed(settings.noise, "noise"), listed(settings.rir, "rir"))
    return corpus, replace(corpus, speech=valid)

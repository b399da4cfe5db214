"""Has a judge listen to many files, each of them once."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from lrac_deploy.evaluate.clips import read_clip
from lrac_deploy.evaluate.judges.base import Answer, Judge, Listen
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.workshop import Workshop
from lrac_deploy.files import write_text

Question = tuple[Path, ...]  # One file, or a reference and then the coded audio.
Answers = dict[Question, Answer | NotMeasured]


def ask(judge: Judge, questions: Iterable[Question], workshop: Workshop) -> Answers:
    orders = {
        files: (workshop.place(".json", judge.name, judge.versions, judge.classes, *files), (judge, files))
        for files in questions
    }
    answers = {place: _stored(place) for place, _ in orders.values()}
    outcomes = workshop.make(f"Scoring with {judge.name}", _answer, orders)
    _loaded.cache_clear()
    for place in outcomes.values():
        if isinstance(place, Path) and answers[place] is None:
            answers[place] = _stored(place)
    return {files: answers[place] if isinstance(place, Path) else place for files, place in outcomes.items()}


def _stored(place: Path) -> Answer | None:
    """A file that a power cut left damaged is removed, and so made again."""
    try:
        return json.loads(place.read_bytes())
    except (FileNotFoundError, ValueError):
        place.unlink(missing_ok=True)
        return None


def _answer(place: Path, judge: Judge, files: Question) -> None:
    samples, sample_rate = read_clip(files[0], judge.sample_rate)
    heard: list = [samples]
    if judge.compares:
        if not samples.any():
            raise NotMeasured("the reference is silent")
        # Cutting both to the shorter would hide what a codec dropped.
        coded = read_clip(files[1], sample_rate)[0][: len(samples)]
        heard.append(np.pad(coded, (0, len(samples) - len(coded))))
    answer = _loaded(judge)(*heard, *([] if judge.sample_rate else [sample_rate]))
    try:
        text = json.dumps(answer, allow_nan=False)
    except ValueError as error:
        raise NotMeasured("the score is not a finite number") from error
    write_text(place, text)


@lru_cache(maxsize=1)
def _loaded(judge: Judge) -> Listen:
    """A worker holds one model at a time."""
    return judge.load()

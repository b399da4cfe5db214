"""Turns a judge's answers into one metric's scores, for one system in one condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lrac_deploy.evaluate.catalog import Metric
from lrac_deploy.evaluate.clips import Audio, Clip, Finder
from lrac_deploy.evaluate.hearing import Answers, Question
from lrac_deploy.evaluate.judges.base import Answer, Judge, Score, cosine
from lrac_deploy.evaluate.labels import Trial
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.statistics import Estimate, equal_error_rate, weighted_mean

Pairs = Sequence[tuple[Clip, Audio]]  # Each clip with what a system made of it.


@dataclass(frozen=True)
class Outcome:
    estimate: Estimate | NotMeasured
    files: dict[int, Score | NotMeasured]  # By the clip's number.
    count: int = 0


def questions(metric: Metric, pairs: Pairs) -> Iterator[Question]:
    for clip, coded in pairs:
        try:
            yield from _questions(metric, clip, coded)
        except NotMeasured:
            continue  # `score` gives the reason.


def score(metric: Metric, judge: Judge, answers: Answers, pairs: Pairs, trials: Sequence[Trial]) -> Outcome:
    heard: dict[int, list[Answer]] = {}
    scores: dict[int, Score] = {}
    failures: dict[int, NotMeasured] = {}
    for number, (clip, coded) in enumerate(pairs):
        try:
            heard[number] = [_given(answers[question]) for question in _questions(metric, clip, coded)]
            if metric.compare:
                label = [clip.labels[metric.labels]] if metric.labels else []
                scores[number] = metric.compare(judge, *heard[number], *label)
            elif not metric.labels:
                scores[number] = Score(*heard[number])
        except NotMeasured as reason:
            failures[number] = reason
    files = scores | failures
    if len(failures) == len(pairs):
        return Outcome(failures[0], files)
    if metric.labels != "trials":
        return Outcome(weighted_mean(list(scores.values())), files, len(scores))
    find, used = Finder(clip for clip, _ in pairs), set()
    similarities: dict[bool, list[float]] = {True: [], False: []}
    for same_speaker, *names in trials:
        numbers = [number for number in map(find, names) if number is not None and number in heard]
        if len(numbers) == 2:
            similarities[same_speaker].append(cosine(*(heard[number][0] for number in numbers)))
            used.update(numbers)
    files |= {number: NotMeasured("it is in no trial that could be scored") for number in heard.keys() - used}
    try:
        return Outcome(equal_error_rate(similarities[True], similarities[False]), files, len(used))
    except NotMeasured as reason:
        return Outcome(reason, files)


def _questions(metric: Metric, clip: Clip, coded: Audio) -> list[Question]:
    if metric.judge.compares:
        return [(_given(clip.reference), _given(coded))]
    if metric.needs_reference_answer:
        return [(_given(coded),), (_given(clip.reference),)]
    if metric.compare and metric.labels not in clip.labels:
        raise NotMeasured(f"it is not among the {metric.labels}")
    return [(_given(coded),)]


def _given(value: Answer | NotMeasured) -> Answer:
    if isinstance(value, NotMeasured):
        raise NotMeasured(str(value))
    return value

"""Runs each system on each condition, then each judge on all that came out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.catalog import DEFAULT_METRICS, METRICS, MODELS, metric_names
from lrac_deploy.evaluate.clips import Audio
from lrac_deploy.evaluate.datasets import Corpus, Dataset, read_corpus, with_built_conditions
from lrac_deploy.evaluate.hearing import ask
from lrac_deploy.evaluate.judges.base import Judge, Score
from lrac_deploy.evaluate.judges.events import Events
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.results import Evaluation, FileScores, Group, MetricInfo
from lrac_deploy.evaluate.scoring import Outcome, Pairs, questions, score
from lrac_deploy.evaluate.statistics import Estimate
from lrac_deploy.evaluate.systems import System
from lrac_deploy.evaluate.weights import Unavailable
from lrac_deploy.evaluate.workshop import Workshop
from lrac_deploy.files import PathLike

Runs = dict[tuple[System, str], Pairs]  # By system and condition.
Judges = dict[type[Judge], Judge | Unavailable]


def evaluate(
    data: Dataset | PathLike,
    systems: Sequence[System],
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    models: Mapping[str, PathLike] | None = None,
    cache: PathLike | None = None,
    workers: int | None = None,
) -> Evaluation:
    """`models` gives a judge, by its name, other weights: a file, a folder or a name on the hub.

    The audio and answers are kept in `cache`, so a second call does only what the first did not.
    """
    data, models = data if isinstance(data, Dataset) else Dataset(data), models or {}
    asked = metric_names(metrics)
    _check(systems, models)
    corpus = read_corpus(data)
    names, unlabelled = _plan(asked, corpus)
    measurable = [name for name in names if name not in unlabelled]
    judges = _find_judges(measurable, models, corpus)
    workshop = Workshop(cache, workers)
    corpus = with_built_conditions(corpus, data, workshop)

    runs: Runs = {}
    for condition, clips in corpus.conditions.items():
        for system in systems:
            runs[system, condition] = list(zip(clips, system.outputs(clips, workshop), strict=True))
    outputs = [coded for pairs in runs.values() for _, coded in pairs]
    if not any(isinstance(coded, Path) for coded in outputs):
        raise InputError(f"no file could be coded: {outputs[0]}")

    outcomes = {run: {name: Outcome(reason, {}) for name, reason in unlabelled.items()} for run in runs}
    for kind, judge in judges.items():
        own = {name: METRICS[name] for name in measurable if METRICS[name].judge is kind}
        wanted = (q for metric in own.values() for pairs in runs.values() for q in questions(metric, pairs))
        try:
            answers = {} if isinstance(judge, Unavailable) else ask(judge, wanted, workshop)
        except Unavailable as reason:
            judge = reason
        for run, pairs in runs.items():
            for name, metric in own.items():
                outcomes[run][name] = (
                    Outcome(judge, {})
                    if isinstance(judge, Unavailable)
                    else score(metric, judge, answers, pairs, corpus.trials)
                )

    groups = [
        _group(*run, pairs, {name: outcomes[run][name] for name in names}) for run, pairs in runs.items()
    ]
    descriptions = {system.name: system.description for system in systems}
    return Evaluation(str(data.path), descriptions, {name: _info(name, models) for name in names}, groups)


def _check(systems: Sequence[System], models: Mapping[str, PathLike]) -> None:
    if not systems:
        raise InputError("there is no system to evaluate")
    seen = set()
    for system in systems:
        if (system.name, system.kbps) in seen:
            raise InputError(f"two systems at the same rate are both named {system.name}")
        seen.add((system.name, system.kbps))
    if unknown := sorted(models.keys() - MODELS):
        raise InputError(f"there is no model {unknown[0]!r}; choose from {', '.join(MODELS)}")


def _plan(asked: list[str], corpus: Corpus) -> tuple[list[str], dict[str, NotMeasured]]:
    """The metrics to report, and those of them that lack labels. Each of these is followed by its drift."""
    names, unlabelled = [], {}
    for name in asked:
        names.append(name)
        kind, drift = METRICS[name].labels, METRICS[name].without_labels
        if kind and drift and not corpus.has(kind):
            unlabelled[name] = NotMeasured(f"there are no {kind} (--{kind}); {drift} needs none")
            names.append(drift)
    return list(dict.fromkeys(names)), unlabelled


def _find_judges(names: list[str], models: Mapping[str, PathLike], corpus: Corpus) -> Judges:
    judges: Judges = {}
    for kind in dict.fromkeys(METRICS[name].judge for name in names):
        try:
            judges[kind] = kind.find(models.get(kind.name), corpus.classes if kind is Events else ())
        except Unavailable as reason:
            judges[kind] = reason
    return judges


def _info(name: str, models: Mapping[str, PathLike]) -> MetricInfo:
    metric = METRICS[name]
    source = str(models.get(metric.judge.name, metric.judge.default_source))
    return MetricInfo(metric.title, metric.higher_is_better, source or None)


def _group(system: System, condition: str, pairs: Pairs, outcomes: dict[str, Outcome]) -> Group:
    def path(audio: Audio) -> Path | None:
        return audio if isinstance(audio, Path) else None

    files = [FileScores(clip.name, path(clip.reference), path(coded)) for clip, coded in pairs]
    group = Group(system.name, condition, system.kbps, {}, {}, {}, {}, files)
    for name, outcome in outcomes.items():
        for number, result in outcome.files.items():
            if isinstance(result, Score):
                files[number].scores[name] = float(result.value)
            else:
                files[number].not_scored[name] = str(result)
        if isinstance(outcome.estimate, Estimate):
            group.mean[name], group.scored[name] = outcome.estimate.value, outcome.count
            if outcome.estimate.interval:
                group.interval[name] = outcome.estimate.interval
        else:
            group.not_measured[name] = str(outcome.estimate)
    return group

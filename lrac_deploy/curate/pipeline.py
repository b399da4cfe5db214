"""Curates a corpus: filters its speech, balances it and its noise, and writes the list."""

import random
from collections import Counter
from dataclasses import fields

from lrac_deploy.curate.balance import balance_classes, balance_sexes, cap_speakers
from lrac_deploy.curate.candidates import Candidate, kept, list_candidates
from lrac_deploy.curate.classes import classify, open_clap
from lrac_deploy.curate.curation import LIST_MARK, Curation
from lrac_deploy.curate.filters import apply_filters
from lrac_deploy.curate.settings import Settings
from lrac_deploy.errors import InputError
from lrac_deploy.files import check_replaceable, replacing


def curate(settings: Settings) -> Curation:
    """Writes `settings.out`. The same files, settings and seed give the same list."""
    _check(settings)
    candidates, limits = list_candidates(settings), settings.limits
    clap = open_clap(settings.clap) if settings.clap else None
    with replacing(settings.out) as draft:  # Entered now, so that a folder that is not writable fails early.
        apply_filters(candidates, limits, settings.workers)
        _check_some_left(candidates)
        notes = []
        if clap:
            classify(kept(candidates, "noise"), clap, settings.classes)
            count = sum(candidate.model_labelled for candidate in candidates)
            notes.append(f"The classes of {count:,} noise files are model-labelled, by {settings.clap}.")

        shuffled = sorted(candidates, key=lambda candidate: candidate.recording.audio_path)
        random.Random(settings.seed).shuffle(shuffled)
        notes += cap_speakers(kept(shuffled, "speech"), limits.max_speaker_minutes)
        notes += balance_sexes(kept(shuffled, "speech"), limits.max_sex_ratio)
        notes += balance_classes(kept(shuffled, "noise"), limits.max_class_ratio)

        curation = Curation(limits, candidates, notes)
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(curation.manifest_lines())
    return curation


def _check(settings: Settings) -> None:
    if not settings.speech and not settings.noise:
        raise InputError("give speech to curate, --noise, or both")
    if settings.clap and not settings.noise:
        raise InputError("--clap classifies noise: give --noise too")
    if settings.classes and not settings.clap:
        raise InputError("--classes are what --clap chooses from: give --clap too")
    if settings.classes is not None and len({*settings.classes} - {""}) < max(len(settings.classes), 2):
        raise InputError("--classes needs two or more different names, with commas between")
    if settings.workers is not None and settings.workers < 1:
        raise InputError(f"--workers must be 1 or more, unlike {settings.workers}")
    for limit in fields(settings.limits):
        value, (lowest, highest) = getattr(settings.limits, limit.name), limit.metadata["range"]
        if not lowest <= value <= highest:  # Also catches NaN, which would silently turn its step off.
            option = limit.name.replace("_", "-")
            raise InputError(f"--{option} must be from {lowest:g} to {highest:g}, unlike {value:g}")
    if settings.out.suffix.lower() != ".jsonl":
        raise InputError(f"{settings.out} must end in .jsonl")
    if settings.out.resolve() in {source.resolve() for source in (*settings.speech, *settings.noise)}:
        raise InputError(f"{settings.out} is an input; name another file for the curated list")
    check_replaceable(settings.out, LIST_MARK, "a curated list")


def _check_some_left(candidates: list[Candidate]) -> None:
    for kind in dict.fromkeys(candidate.kind for candidate in candidates):
        if not kept(candidates, kind):
            files = [candidate for candidate in candidates if candidate.kind == kind]
            counts = Counter(file.dropped for file in files).most_common()
            causes = [f"{count:,} {reason}" for reason, count in counts]
            causes += [file.problem for file in files if file.problem][:1]
            raise InputError(f"no {kind} is left, so nothing was written: {'; '.join(causes)}")

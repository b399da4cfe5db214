"""Thins out the speakers, the sex and the noise classes that have too much of the time.

Each function drops the last candidates first, and returns notes on what it had to leave alone.
"""

import statistics
from collections import defaultdict
from collections.abc import Callable

from lrac_deploy.curate.candidates import Candidate, total_seconds

RAREST_SEX_SHARE = 0.1  # Below this, an even balance would cost over four fifths of the labelled speech.


def cap_speakers(speech: list[Candidate], minutes: float) -> list[str]:
    speakers = _grouped(speech, lambda candidate: candidate.recording.speaker_id)
    unlabelled = speakers.pop(None, [])
    for files in speakers.values():
        _cap(files, minutes * 60, "over the speaker's cap")
    return _note(unlabelled, speech, "speech files name no speaker, so no cap applies to them")


def balance_sexes(speech: list[Candidate], ratio: float) -> list[str]:
    sexes = _grouped(speech, lambda candidate: candidate.sex)
    notes = _note(
        sexes.pop(None, []),
        speech,
        "speech files are labelled neither female nor male, and were left out of the balance",
    )
    if not sexes:
        return notes
    rarer, commoner = sorted(("female", "male"), key=lambda sex: total_seconds(sexes[sex]))
    share = total_seconds(sexes[rarer]) / total_seconds(sexes[rarer] + sexes[commoner])
    if share < RAREST_SEX_SHARE:
        return [*notes, f"The sexes were not balanced: only {share:.1%} of the labelled time is {rarer}."]
    _cap(_speakers_in_turn(sexes[commoner]), ratio * total_seconds(sexes[rarer]), "balancing the sexes")
    return notes


def balance_classes(noise: list[Candidate], ratio: float) -> list[str]:
    classes = _grouped(noise, lambda candidate: candidate.noise_class)
    unlabelled = classes.pop(None, [])
    if classes:
        typical = statistics.median_low(map(total_seconds, classes.values()))
        for files in classes.values():
            _cap(files, ratio * typical, "balancing the classes")
    return _note(
        unlabelled,
        noise,
        "noise files have no class, and were left out of the balance; --clap gives them one",
    )


def _grouped(
    candidates: list[Candidate], label: Callable[[Candidate], str | None]
) -> defaultdict[str | None, list[Candidate]]:
    groups = defaultdict(list)
    for candidate in candidates:
        groups[label(candidate) or None].append(candidate)
    return groups


def _cap(files: list[Candidate], seconds: float, reason: str) -> None:
    """The first file stays even if it is longer, so that no speaker or class vanishes."""
    used = 0.0
    for file in files:
        if used and used + file.seconds > seconds + 1e-6:
            file.dropped = reason
        else:
            used += file.seconds


def _speakers_in_turn(files: list[Candidate]) -> list[Candidate]:
    """Ordered by how much of its speaker comes before each, so that a cut falls on those who have most."""
    heard: defaultdict[str, float] = defaultdict(float)

    def heard_before(file: Candidate) -> float:
        speaker = file.recording.speaker_id or file.recording.audio_path
        before, heard[speaker] = heard[speaker], heard[speaker] + file.seconds
        return before

    return sorted(files, key=heard_before)


def _note(some: list[Candidate], among: list[Candidate], words: str) -> list[str]:
    return [f"{len(some):,} of {len(among):,} {words}."] if some else []

"""What is evaluated on: a folder, a list, a manifest or LRAC's test layout, as clips by condition."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

from lrac_deploy.audio import SUFFIXES, find_audio
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.clips import Clip, Finder, mirrored
from lrac_deploy.evaluate.conditions import SNR_DB, noisy, reverberant
from lrac_deploy.evaluate.labels import Trial, labels_beside, read_labels, read_trials
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.workshop import Workshop
from lrac_deploy.files import PathLike, is_stream
from lrac_deploy.train.sources import Kind, list_audio, list_recordings

CONDITIONS = "clean", "noisy", "reverb"
UNDIVIDED = "all"  # The one condition of a data set that names none.

Conditions = dict[str, list[Clip]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """The fields are the command's options."""

    path: PathLike
    root: PathLike | None = None
    references: PathLike | None = None
    noise: PathLike | None = None
    rir: PathLike | None = None
    snr_db: tuple[float, float] = SNR_DB
    seed: int = 0
    transcripts: PathLike | None = None
    emotions: PathLike | None = None
    events: PathLike | None = None
    trials: PathLike | None = None


@dataclass(frozen=True)
class Corpus:
    conditions: Conditions
    classes: tuple[str, ...]  # Of sound events: all that the labels name, whichever clips there are.
    trials: list[Trial]

    def has(self, kind: str) -> bool:
        clips = (clip for clips in self.conditions.values() for clip in clips)
        return bool(self.trials) if kind == "trials" else any(kind in clip.labels for clip in clips)


def read_corpus(data: Dataset) -> Corpus:
    source = Path(data.path)
    if is_stream(source):
        raise InputError(f"{source} is a stream; evaluate reads each file more than once")
    listed = source.is_file() and source.suffix.lower() not in SUFFIXES
    conditions = {UNDIVIDED: _listed(source, _root(data))} if listed else _found(source)
    if data.references:
        conditions = {name: _against(clips, Path(data.references)) for name, clips in conditions.items()}
    everything = [clip for clips in conditions.values() for clip in clips]
    labels = labels_beside(source, [clip.original for clip in everything])
    given = {kind: Path(path) for kind in labels if (path := getattr(data, kind))}
    labels |= {kind: read_labels(path) for kind, path in given.items()}
    trials = read_trials(Path(data.trials)) if data.trials else []

    finders = {name: Finder(clips) for name, clips in conditions.items()}
    for kind, path in given.items():
        _check_names(path, list(labels[kind]), list(finders.values()), everything[0])
    if data.trials:
        names = [name for trial in trials for name in trial[1:]]
        _check_names(Path(data.trials), list(dict.fromkeys(names)), list(finders.values()), everything[0])
    for condition, find in finders.items():
        for kind, table in labels.items():
            for name, label in table.items():
                if label and (number := find(name)) is not None:
                    conditions[condition][number].labels[kind] = label
    classes = {*labels["events"].values(), *(clip.labels.get("events", "") for clip in everything)} - {""}
    return Corpus(conditions, tuple(sorted(classes)), trials)


def with_built_conditions(corpus: Corpus, data: Dataset, workshop: Workshop) -> Corpus:
    """Adds `noisy` given noise, and `reverb` given room responses."""
    if not (data.noise or data.rir):
        return corpus
    if not -100 <= data.snr_db[0] <= data.snr_db[1] <= 100:
        raise InputError(f"the SNR goes from low to high, within 100 dB, unlike {data.snr_db}")
    conditions = {"clean" if name == UNDIVIDED else name: clips for name, clips in corpus.conditions.items()}
    if "clean" not in conditions:
        raise InputError(f"{data.path} has no clean speech to add noise or reverberation to")

    def sounds(source: PathLike, kind: Kind, condition: str) -> list[Path]:
        if condition in conditions:
            raise InputError(f"{data.path} already has a {condition} condition; leave out --{kind}")
        return [Path(file).absolute() for file in list_audio(Path(source), kind, _root(data))]

    noises = sounds(data.noise, "noise", "noisy") if data.noise else None
    responses = sounds(data.rir, "rir", "reverb") if data.rir else None
    if noises:
        conditions["noisy"] = noisy(conditions["clean"], noises, data.snr_db, data.seed, workshop)
    if responses:
        conditions["reverb"] = reverberant(conditions["clean"], responses, data.seed, workshop)
    return replace(corpus, conditions=conditions)


def _root(data: Dataset) -> Path | None:
    return Path(data.root) if data.root else None


def _absolute(path: PathLike) -> Path:
    """Without `..`, but with its links, whose names are the ones that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _clips(files: list[Path], base: Path) -> list[Clip]:
    return [Clip(file.relative_to(base).as_posix(), file, file, file) for file in files]


def _against(clips: list[Clip], folder: Path) -> list[Clip]:
    return [replace(clip, reference=file) for clip, file in zip(clips, mirrored(clips, folder), strict=True)]


def _found(source: Path) -> Conditions:
    """A file, a folder, one of LRAC's conditions, or the folder that holds them."""
    files, source = list(map(_absolute, find_audio(source))), _absolute(source)
    if source.is_file():
        return {UNDIVIDED: _clips(files, source.parent)}
    if source.name.lower() in CONDITIONS:
        return {source.name.lower(): _condition(source, files)}
    tops = {file.relative_to(source).parts[0] for file in files}
    folders = {top.lower(): source / top for top in sorted(tops) if top.lower() in CONDITIONS}
    others = sorted(top for top in tops if top.lower().removeprefix("reference_") not in folders)
    if not folders or (others and not any(map(_references_beside, folders.values()))):
        if (
            inner := next(filter(_holds_references, (file.parent for file in files)), None)
        ) and inner != source:
            raise InputError(f"{inner} holds references, not inputs; name the folder that it is in")
        return {UNDIVIDED: _clips(files, source)}
    if others:
        log.warning(
            f"Leaving out {', '.join(others[:5])}: only {', '.join(CONDITIONS)} are LRAC's conditions"
        )
    conditions = {}
    for name, folder in folders.items():
        clips = _condition(folder, [file for file in files if file.is_relative_to(folder)])
        conditions[name] = [replace(clip, name=f"{folder.name}/{clip.name}") for clip in clips]
    return conditions


def _holds_references(folder: Path) -> bool:
    return folder.name.lower() in (f"reference_{condition}" for condition in CONDITIONS)


def _references_beside(folder: Path) -> Path | None:
    wanted = f"reference_{folder.name.lower()}"
    return next((other for other in sorted(folder.parent.iterdir()) if other.name.lower() == wanted), None)


def _condition(folder: Path, files: list[Path]) -> list[Clip]:
    if references := _references_beside(folder):
        return _against(_clips(files, folder), references)
    if folder.name.lower() != "clean":
        log.info(f"There is no reference_{folder.name.lower()} beside {folder}")
    return _clips(files, folder)


def _listed(source: Path, root: Path | None) -> list[Clip]:
    """A `wav.scp` takes its references, by id, from a `reference.scp` beside it."""
    recordings = list_recordings(source, "speech", root)
    files = [_absolute(recording.audio_path) for recording in recordings]
    base = Path(os.path.commonpath([file.parent for file in files]))
    paired, references = source.with_name("reference.scp"), None
    if source.name.lower() == "wav.scp" and paired.is_file():
        references = {
            entry.id: _absolute(entry.audio_path) for entry in list_recordings(paired, "speech", root)
        }
    clips = []
    for clip, recording in zip(_clips(files, base), recordings, strict=True):
        given = {"transcripts": recording.text, "events": recording.noise_class}
        clip = replace(clip, id=recording.id, labels={kind: label for kind, label in given.items() if label})
        if references:
            clip = replace(
                clip, reference=references.get(clip.id) or NotMeasured(f"{paired} does not list it")
            )
        clips.append(clip)
    return clips


def _check_names(path: Path, names: list[str], finders: list[Finder], example: Clip) -> None:
    unknown = [name for name in names if all(find(name) is None for find in finders)]
    if len(unknown) == len(names):
        raise InputError(f"{path} names none of the clips, such as {example.name}")
    if unknown:
        log.warning(f"{path}: {len(unknown)} of {len(names)} names fit no single clip, such as {unknown[0]}")

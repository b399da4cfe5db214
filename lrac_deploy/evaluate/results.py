"""The outcome of an evaluation: a group of scores for each system, condition and rate."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

FORMAT_VERSION = 1
JSON_MARK = '{\n  "format_version": '


@dataclass(frozen=True)
class MetricInfo:
    title: str
    higher_is_better: bool
    model: str | None = None  # Where its weights came from.


@dataclass(frozen=True)
class FileScores:
    """One clip through one system. `read_audio` reads the paths, which need not share a sample rate."""

    name: str
    reference: Path | None  # What `coded` is compared with.
    coded: Path | None  # None if it is missing or could not be made.
    scores: dict[str, float] = field(default_factory=dict)  # By metric.
    not_scored: dict[str, str] = field(default_factory=dict)  # Why, by metric.


@dataclass(frozen=True)
class Group:
    """A metric is in `mean` or in `not_measured`. EER, being of the whole corpus, is in no file's scores."""

    system: str  # A back end (`float`, `c`, `onnx`, `tflite`), `uncoded`, or another codec's name.
    condition: str
    kbps: float | None  # None if it is unknown.
    mean: dict[str, float]
    interval: dict[str, tuple[float, float]]  # 95%, by the bootstrap; absent for a single clip.
    scored: dict[str, int]  # How many files each mean rests on.
    not_measured: dict[str, str]  # Why, by metric.
    files: list[FileScores]


@dataclass(frozen=True)
class Evaluation:
    data: str
    systems: dict[str, str]  # What each is, in words.
    metrics: dict[str, MetricInfo]  # All that were asked for, in order.
    groups: list[Group]

    def json(self) -> str:
        """With a single group, its `mean` and `interval` are also at the top."""
        document: dict[str, object] = {"format_version": FORMAT_VERSION}
        if len(self.groups) == 1:
            document |= {key: getattr(self.groups[0], key) for key in ("mean", "interval", "not_measured")}
        return json.dumps(document | asdict(self), indent=2, default=str, allow_nan=False) + "\n"

"""What to curate, and the limits. Each field is also an option of the command."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any


def _limit(default: float, lowest: float, highest: float, description: str) -> Any:
    return field(default=default, metadata={"help": description, "range": (lowest, highest)})


@dataclass(frozen=True)
class Limits:
    min_snr_db: float = _limit(20, -inf, 100, "estimated, against steady noise")
    min_bandwidth_khz: float = _limit(9, 0, 12, "estimated; the default drops 16 kHz recordings")
    min_c50_db: float = _limit(15, -inf, 100, "estimated clarity; lower is more reverberant")
    max_speaker_minutes: float = _limit(30, 0, inf, "of each labelled speaker")
    max_sex_ratio: float = _limit(1, 1, inf, "time of the commoner sex over that of the other")
    max_class_ratio: float = _limit(2, 0, inf, "time of a noise class over that of the median class")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`lrac-deploy curate --help` describes each field."""

    speech: Sequence[Path] = ()
    noise: Sequence[Path] = ()
    out: Path
    root: Path | None = None
    folder_labels: bool = False
    clap: str | None = None
    classes: Sequence[str] | None = None
    limits: Limits = Limits()
    seed: int = 0
    workers: int | None = None

"""A judge is what listens to audio: a formula or a model. Metrics are worked out from its answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from lrac_deploy.evaluate.metrics import METRIC_RATE, NotMeasured
from lrac_deploy.evaluate.weights import Unavailable, fetch
from lrac_deploy.export.bundle import sha256
from lrac_deploy.files import PathLike

PIECE_SECONDS = 30  # Attention's memory grows with the square of the length.

Answer = Any  # Whatever JSON can hold.
Listen = Callable[..., Answer]


class Score(NamedTuple):
    value: float
    weight: float = 1  # Its share of the mean.


@dataclass(frozen=True)
class Judge(ABC):
    """Cheap to make and to send to a worker, which calls `load` once."""

    name: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ()
    extra: ClassVar[str] = "metrics"  # The one that installs them.
    default_source: ClassVar[str] = ""
    files: ClassVar[tuple[str, ...]] = ()  # Patterns of all that it reads from its model's folder.
    sample_rate: ClassVar[int | None] = METRIC_RATE  # None for the audio's own, which comes last in a call.
    compares: ClassVar[bool] = False  # Whether it hears the reference and then the coded audio, or one file.

    weights: Path
    versions: tuple[str, ...]  # Of its packages and its weights, so that answers are never mixed up.
    classes: tuple[str, ...] = ()

    @classmethod
    def find(cls, source: PathLike | None = None, classes: tuple[str, ...] = ()) -> Self:
        try:
            versions = tuple(map(version, cls.packages))
        except PackageNotFoundError as error:
            raise Unavailable(f"{error.name} is not installed; it is in the extra `{cls.extra}`") from error
        if not cls.files:
            return cls(Path(), versions)
        try:
            weights = fetch(source, cls.files) if source else cls.download()
        except Unavailable as reason:
            raise Unavailable(f"{reason}; --model {cls.name}=PATH takes a local copy") from reason
        files = [weights] if weights.is_file() else [f for name in cls.files for f in weights.glob(name)]
        return cls(weights, versions + tuple(map(sha256, sorted(files))), classes)

    @classmethod
    def download(cls) -> Path:
        return fetch(cls.default_source, cls.files)

    @property
    def checkpoint(self) -> Path:
        """A model of one file may be given as that file."""
        return self.weights if self.weights.is_file() else self.weights / self.files[0]

    @abstractmethod
    def load(self) -> Listen:
        """A function of float32 samples that gives an answer, or raises `NotMeasured`."""


def over_pieces(model: Callable[[Any], Any], samples: np.ndarray) -> Answer:
    """The mean answer of a PyTorch model, which takes [1, samples], over equal pieces of 16 kHz audio."""
    import torch

    if len(samples) < METRIC_RATE // 4:
        raise NotMeasured("it needs a quarter of a second of audio")
    pieces = torch.from_numpy(samples).tensor_split(math.ceil(len(samples) / (PIECE_SECONDS * METRIC_RATE)))
    with torch.inference_mode():
        return torch.stack([model(piece[None]) for piece in pieces]).mean(0).squeeze().tolist()


def cosine(first: Answer, second: Answer) -> float:
    return float(np.dot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second)))

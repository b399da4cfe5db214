"""Runs work on every core. Each result is kept under a hash of all that it came from, so runs resume."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed
from platformdirs import user_cache_path
from tqdm import tqdm

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.weights import Unavailable
from lrac_deploy.export.bundle import sha256
from lrac_deploy.files import PathLike

FORMAT_VERSION = 1  # Raise it whenever the same inputs would give other audio or other answers.

Key = TypeVar("Key", bound=Hashable)


class Workshop:
    def __init__(self, folder: PathLike | None = None, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"the number of workers is 1 or more, unlike {workers}")
        self.folder = Path(folder or user_cache_path("lrac-deploy") / "evaluate").absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.workers = workers or -1
        self._release = FORMAT_VERSION, version("lrac-deploy")
        self._digest = cache(_digest)

    def place(self, suffix: str, *origins: object) -> Path:
        """Where a result belongs. An origin that is a path counts by its content."""
        contents = [self._digest(origin) if isinstance(origin, Path) else origin for origin in origins]
        name = hashlib.sha256(json.dumps([self._release, contents]).encode()).hexdigest()[:32]
        # Hidden, so that a cache inside a data set is not taken for its audio.
        return self.folder / f".v{FORMAT_VERSION}" / name[:2] / f"{name}{suffix}"

    def make(
        self, title: str, work: Callable[..., None], orders: Mapping[Key, tuple[Path, tuple]]
    ) -> dict[Key, Path | NotMeasured]:
        """Calls `work(place, *arguments)` for each order whose place is still empty."""
        pending = {place: arguments for place, arguments in orders.values() if not place.exists()}
        failures: dict[Path, NotMeasured | None] = {}
        if pending:
            calls = (delayed(_attempt)(work, place, *arguments) for place, arguments in pending.items())
            outcomes = Parallel(self.workers, return_as="generator")(calls)
            progress = tqdm(outcomes, title, len(pending), leave=False, unit="file", disable=None)
            try:
                failures = dict(zip(pending, progress, strict=True))
            except BrokenProcessPool as error:
                raise InputError(
                    f"{title}: a worker died, perhaps for lack of memory; try --workers 1"
                ) from error
        return {key: failures.get(place) or place for key, (place, _) in orders.items()}


def _digest(path: Path) -> str:
    try:
        return sha256(path)
    except OSError as error:
        return f"{path}: {error.strerror}"  # The work then fails for this file alone, and says why.


def _attempt(work: Callable[..., None], *arguments: Any) -> NotMeasured | None:
    try:
        work(*arguments)
    except Unavailable:
        raise
    except NotMeasured as reason:
        return reason
    return None

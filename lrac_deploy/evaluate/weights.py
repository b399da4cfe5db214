"""Finds a model's files, and loads them strictly: no code from a hub runs, and no weight is left random."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.files import PathLike

TRANSFORMERS_FILES = "*.json", "*.txt", "model.safetensors", "model-*.safetensors"


class Unavailable(NotMeasured):
    """A model's package or weights cannot be had, so it scores no file."""


def fetch(source: PathLike, patterns: Sequence[str]) -> Path:
    """A local file or folder as it is, or else the matching files of a model on the Hugging Face hub."""
    from huggingface_hub import snapshot_download

    path = Path(source).expanduser()
    if path.exists():
        return path.absolute()
    if isinstance(source, Path) or len(path.parts) != 2 or source.startswith((".", "/", "~")):
        raise InputError(f"{source}: no such file or folder")
    try:
        return Path(snapshot_download(source, allow_patterns=list(patterns)))
    except Exception as error:  # Being offline or refused takes many forms.
        raise Unavailable(f"the hub did not give {source} ({type(error).__name__})") from error


@contextmanager
def importing() -> Iterator[None]:
    try:
        with _hushed():
            yield
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed; see the extra `metrics`") from error
    except (ImportError, OSError) as error:
        raise Unavailable(f"a library does not load: {error}") from error


@contextmanager
def loading(path: Path, model: str) -> Iterator[None]:
    try:
        with _hushed():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries report damage through many unrelated types.
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]:.120}"
        raise InputError(f"{path} does not hold {model} ({reason})") from error


def read_state(path: Path) -> dict[str, Any]:
    import torch

    return torch.load(path, map_location="cpu", weights_only=True)


def filled(module: Any, state: dict[str, Any], prefix: str = "") -> Any:
    """The module, ready to run. Checkpoints may hold more than it needs, such as pre-training's heads."""
    state = {key.removeprefix(prefix): value for key, value in state.items()}
    _refuse_gaps(module.load_state_dict(state, strict=False).missing_keys)
    return module.eval()


def pretrained(architecture: Any, folder: Path, attention: str = "eager", **options: Any) -> Any:
    """A `transformers` model. Naming its attention keeps a config from fetching a kernel."""
    import torch
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, outcome = architecture.from_pretrained(
        folder, dtype=torch.float32, attn_implementation=attention, output_loading_info=True, **options
    )
    _refuse_gaps(sorted(outcome["missing_keys"]))
    return model.eval()


@contextmanager
def _hushed() -> Iterator[None]:
    """The libraries print notes to their own developers, which would end up in `--json -`."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield


def _refuse_gaps(missing: Sequence[str]) -> None:
    if missing:
        raise ValueError(f"it lacks {missing[0]}")

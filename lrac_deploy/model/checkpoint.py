"""Reads the generator out of an ESPnet checkpoint and folds its weight norm."""

import os
import pickle
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from lrac_deploy.errors import InputError
from lrac_deploy.files import reading
from lrac_deploy.model.limits import MAX_WEIGHTS

MAX_CHECKPOINT_BYTES = 2 << 30  # Unpacked. A resume file also holds discriminators and optimizers.
GENERATOR_PREFIX = "codec.generator."
TRAINING_STATE = ("._codebook.embed_avg", "._codebook.cluster_size", "._codebook.inited")
WEIGHT_NORM_NAMES = [
    ("parametrizations.weight.original0", "parametrizations.weight.original1"),
    ("weight_g", "weight_v"),
]


def read_checkpoint(path: Path) -> dict[str, np.ndarray]:
    """The folded float32 weights, keyed as in ESPnet's generator. Only tensors are unpickled."""
    with reading(path) as file, warnings.catch_warnings(action="ignore"):
        _check_file(file, path)
        import torch

        try:
            # ESPnet's resume files keep their statistics as dates and NumPy scalars.
            with torch.serialization.safe_globals(_plain_values()):
                state = torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path} is not a checkpoint of plain tensors; other pickled objects are never loaded"
            ) from error
        except Exception as error:  # PyTorch reports damage through many unrelated types.
            raise InputError(f"{path} is truncated, damaged or not a PyTorch checkpoint") from error
    if isinstance(state, dict) and isinstance(state.get("model"), dict):
        state = state["model"]
    tensors = {
        key.removeprefix(GENERATOR_PREFIX): value
        for key, value in (state.items() if isinstance(state, dict) else ())
        if isinstance(key, str) and key.startswith(GENERATOR_PREFIX) and isinstance(value, torch.Tensor)
    }
    if not tensors:
        raise InputError(f"{path} is not an ESPnet codec checkpoint: no key starts with {GENERATOR_PREFIX}")
    tensors = {key: value for key, value in tensors.items() if not key.endswith(TRAINING_STATE)}
    # A tensor's shape can claim far more than the file stores. The factor allows for weight norm's gains.
    if sum(value.numel() for value in tensors.values()) > 2 * MAX_WEIGHTS:
        raise InputError(f"{path} holds a generator of over {MAX_WEIGHTS:,} weights, the limit")
    for key, value in tensors.items():
        if value.layout != torch.strided or value.is_meta or value.is_nested or not value.is_floating_point():
            raise InputError(f"{path}: {key:.100} is not a dense tensor of floats")
    return fold_weight_norm({key: value.float().numpy(force=True) for key, value in tensors.items()})


def _check_file(file: IO[bytes], path: Path) -> None:
    if file.read(24).startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer; `git lfs pull` fetches the checkpoint")
    size = file.seek(0, os.SEEK_END)
    with suppress(Exception), zipfile.ZipFile(file) as archive:  # Anything else is left to PyTorch to judge.
        size = max(size, sum(member.file_size for member in archive.infolist()))
    if size > MAX_CHECKPOINT_BYTES:
        raise InputError(
            f"{path} unpacks to over {MAX_CHECKPOINT_BYTES >> 30} GB, the limit for a checkpoint"
        )
    file.seek(0)


def fold_weight_norm(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Replaces each pair `g`, `v` by `weight = g * v / norm(v)`. Anything unpaired is left as it is."""
    folded = dict(tensors)
    for gain_name, direction_name in WEIGHT_NORM_NAMES:
        for prefix in [key.removesuffix(direction_name) for key in tensors if key.endswith(direction_name)]:
            gain, direction = tensors.get(prefix + gain_name), tensors[prefix + direction_name]
            paired = gain is not None and direction.ndim == 3 and gain.shape == (len(direction), 1, 1)
            if paired and prefix + "weight" not in folded:
                norm = np.sqrt(np.square(direction, dtype=np.float64).sum(axis=(1, 2), keepdims=True))
                with np.errstate(all="ignore"):  # The model's own check names weights that are not finite.
                    folded[prefix + "weight"] = (gain * (direction / norm)).astype(np.float32)
                del folded[prefix + gain_name], folded[prefix + direction_name]
    return folded


def _plain_values() -> list:
    from datetime import timedelta

    scalar = np.float64().__reduce__()[0]
    dtypes = [type(np.dtype(name)) for name in ("float32", "float64", "int32", "int64")]
    return [timedelta, np.dtype, scalar, (scalar, "numpy.core.multiarray.scalar"), *dtypes]

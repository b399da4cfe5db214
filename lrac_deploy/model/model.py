"""A config with its folded float weights, and the file that stores the two together."""

import hashlib
import json
import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from lrac_deploy.errors import InputError
from lrac_deploy.files import PathLike, replacing
from lrac_deploy.model.architecture import decoder_layers, encoder_layers, weight_shapes
from lrac_deploy.model.checkpoint import read_checkpoint
from lrac_deploy.model.config import CodecConfig, read_config

FORMAT_VERSION = 1
BUNDLED = Path(__file__).with_name("bundled")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    config: CodecConfig
    weights: dict[str, np.ndarray]  # float32, keyed and shaped as `weight_shapes` says

    def __post_init__(self) -> None:
        shapes = weight_shapes(self.config)
        for key, shape in shapes.items():
            if key not in self.weights:
                raise InputError(f"the config needs {key}, which the weights lack")
            if self.weights[key].shape != shape:
                raise InputError(f"{key} has shape {self.weights[key].shape}, but the config needs {shape}")
            if not np.isfinite(self.weights[key]).all():
                raise InputError(f"{key} holds NaN or infinite values")
        if unused := sorted(self.weights.keys() - shapes.keys()):
            raise InputError(f"the weights hold {unused[0]}, which the config has no place for")

    @cached_property
    def fingerprint(self) -> str:
        """Says who can decode a stream: the same for every precision and target."""
        layers = self.config.sampling_rate, encoder_layers(self.config), decoder_layers(self.config)
        digest = hashlib.sha256(repr(layers).encode())
        for key in sorted(self.weights):
            digest.update(self.weights[key].astype("<f4").tobytes())
        return digest.hexdigest()[:16]

    def save(self, path: Path, dtype: type[np.floating] = np.float32) -> None:
        header = {"format_version": FORMAT_VERSION, "codec_conf": self.config.model_dump()}
        tensors = {key: np.ascontiguousarray(value, dtype) for key, value in self.weights.items()}
        with replacing(path) as draft:
            draft.write_bytes(safetensors.numpy.save(tensors, {"lrac": json.dumps(header)}))

    @classmethod
    def blank(cls, config: CodecConfig) -> "Model":
        """With zeros for weights: enough to count its cost."""
        return cls(config, {key: np.zeros(shape, np.float32) for key, shape in weight_shapes(config).items()})

    @classmethod
    def read(cls, path: Path) -> "Model":
        try:
            with safe_open(path, "numpy") as file:
                header = json.loads(file.metadata()["lrac"])
                weights = {key: file.get_tensor(key).astype(np.float32) for key in file.keys()}  # noqa: SIM118
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer lrac-deploy; upgrade to read it")
            return cls(CodecConfig.model_validate(header["codec_conf"]), weights)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged or not a model file") from error


def config_path(track: int | None, config: PathLike | None) -> Path:
    """The user's config, or the official one of a track."""
    if (track is None) == (config is None):
        raise InputError("give either a track or a config")
    if config is None and track not in (1, 2):
        raise InputError(f"there is no track {track}, only 1 and 2")
    return Path(config or BUNDLED / f"track{track}.yaml")


def load_model(
    track: int | None = None, config: PathLike | None = None, checkpoint: PathLike | None = None
) -> Model:
    """A checkpoint with its config or track. A track alone gives the bundled weights."""
    path = config_path(track, config)
    codec_config = read_config(path)
    if checkpoint is None:
        if config:
            raise InputError(f"{config} holds no weights: give its checkpoint too")
        log.info(f"Using the bundled Track {track} weights, which are this project's and not the challenge's")
        return Model.read(path.with_suffix(".safetensors"))
    weights = read_checkpoint(Path(checkpoint))
    try:
        return Model(codec_config, weights)
    except InputError as error:
        raise InputError(f"{checkpoint} does not match {config or f'Track {track}'}: {error}") from error

"""Checkpoints with ESPnet's keys, and the file that a run resumes from."""

import logging
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lrac_deploy.errors import InputError
from lrac_deploy.files import replacing
from lrac_deploy.model.architecture import ConvLayer
from lrac_deploy.model.checkpoint import GENERATOR_PREFIX, WEIGHT_NORM_NAMES
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.train.discriminator import Discriminator
from lrac_deploy.train.espnet import Losses
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.mel_loss import MelLoss

log = logging.getLogger(__name__)

RESUME_VERSION = 2
DISCRIMINATOR_PREFIX = "codec.discriminator.msstft."


def has_weight_norm(config: CodecConfig, layer: ConvLayer) -> bool:
    side = config.encoder_params if layer.name.startswith("encoder") else config.decoder_params
    return side.norm == "weight_norm"


def espnet_state(generator: Generator, discriminator: nn.Module | None, losses: Losses) -> dict[str, Tensor]:
    """Every key of ESPnet's model. A recipe with no discriminator gets an untrained one."""
    folded = generator.folded_state()
    gain_name, direction_name = WEIGHT_NORM_NAMES[0]
    for layer in (conv.layer for conv in generator.convolutions()):
        if has_weight_norm(generator.config, layer):
            weight = folded[f"{layer.key}.{direction_name}"] = folded.pop(f"{layer.key}.weight")
            folded[f"{layer.key}.{gain_name}"] = weight.norm(dim=(1, 2), keepdim=True)
    state = {GENERATOR_PREFIX + key: value for key, value in folded.items()}
    with torch.random.fork_rng([]):  # Only one process saves, and it must draw what the others draw.
        discriminator = discriminator or Discriminator(
            losses.discriminator_params.msstft_discriminator_params
        )
    state |= discriminator.state_dict(prefix=DISCRIMINATOR_PREFIX)
    for index, scale in enumerate(MelLoss(generator.config.sampling_rate, losses.mel_loss_params).scales):
        state[f"codec.mel_loss.mel_loss.{index}.wav_to_mel.logmel.melmat"] = scale.get_buffer("filters")
    return {key: value.cpu() for key, value in state.items()}


def save(state: dict[str, Any], path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())  # Days of work should outlive a power cut too.


def read_discriminator(path: Path, discriminator: nn.Module) -> None:
    """Loads the checkpoint's discriminator, if it holds one that fits."""
    try:
        state = _load(path)
        discriminator.load_state_dict(
            {key: state[DISCRIMINATOR_PREFIX + key] for key in discriminator.state_dict()}
        )
    except (InputError, KeyError, RuntimeError):
        log.warning("%s gives no discriminator for this config, so a new one is trained", path)


def read_resume(path: Path) -> dict[str, Any]:
    state = _load(path)
    if not isinstance(state, dict) or state.get("lrac_resume_version") != RESUME_VERSION:
        raise InputError(f"{path} was not written by this version of lrac-deploy train")
    return state


def _load(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # PyTorch reports damage through many unrelated types.
        raise InputError(f"{path} is damaged, or holds more than tensors") from error

"""What the training loop needs from a recipe."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from lrac_deploy.train.data import Augmentation, Batch
from lrac_deploy.train.generator import Generator


class Diverged(Exception):
    """Training has gone wrong, and going on would not mend it."""


class Moment(NamedTuple):
    step: int
    progress: float  # from 0 to 1, by steps or by the clock
    rng: np.random.Generator  # the same in every process


class Recipe(ABC):
    generator: Generator
    discriminator: nn.Module | None = None
    optimizers: list[torch.optim.Optimizer]
    augmentation: Augmentation
    batch_size: int  # in each process
    crop_samples: int
    steps: int

    @abstractmethod
    def step(self, batch: Batch, moment: Moment) -> dict[str, Tensor]:
        """Updates the weights once, and gives the losses."""

    @abstractmethod
    def distance(self, output: Tensor, batch: Batch) -> Tensor:
        """The loss by which checkpoints are chosen."""

    def parts(self) -> list[Any]:
        """Everything with a `state_dict` that resuming needs."""
        return [part for part in (self.generator, self.discriminator, *self.optimizers) if part is not None]


def in_parallel(module: nn.Module, partly_used: bool = False) -> nn.Module:
    if not distributed.is_initialized():
        return module
    # Codebooks keep themselves in step, so there are no buffers to broadcast.
    return DistributedDataParallel(module, broadcast_buffers=False, find_unused_parameters=partly_used)


def descend(loss: Tensor, module: nn.Module, optimizer: torch.optim.Optimizer, max_norm: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    # Gradients are shared by now, so every process stops at the same step.
    if not nn.utils.clip_grad_norm_(module.parameters(), max_norm, foreach=True).isfinite():
        raise Diverged("the gradients are no longer finite")
    optimizer.step()

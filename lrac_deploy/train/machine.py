"""Sets up the device, and the other processes when `torchrun` started this one."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import distributed

from lrac_deploy.errors import InputError
from lrac_deploy.train.settings import Settings

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Machine(NamedTuple):
    device: torch.device
    rank: int = 0
    processes: int = 1

    def agree(self, value: float) -> float:
        """The first process's value, so that all take the same decision."""
        if self.processes == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def claim(settings: Settings) -> Iterator[Machine]:
    kind = settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(kind)
    if kind == "cuda":
        if not torch.cuda.is_available():
            raise InputError("PyTorch finds no CUDA device; --device cpu trains without one")
        device = torch.device(kind, int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    _keep_freed_memory()
    if not distributed.is_torchelastic_launched():
        yield Machine(device)
        return
    distributed.init_process_group("nccl" if kind == "cuda" else "gloo")
    try:
        yield Machine(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _keep_freed_memory() -> None:
    """Otherwise glibc hands every activation back to the kernel, and each step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in (M_TRIM_THRESHOLD, 1 << 30), (M_MMAP_THRESHOLD, 1 << 25):
            ctypes.CDLL(None).mallopt(option, size)

"""The errors of a device's integers, exaggerated, so that training does not rely on finer detail.

Steps are a differentiable share of the peak, so a channel pays for peaks that cost its quiet moments.
"""

import math

import torch
from torch import Tensor

STEPS_IN_A_ROW = 64  # A few channels alone would not fill a vector.
STEADY_SHARE = 0.5


def noisy_weight(weight: Tensor, steps_to_peak: int) -> Tensor:
    step = weight.abs().amax((1, 2), keepdim=True) / steps_to_peak
    return weight + (torch.rand_like(weight) - 0.5) * step


def noisy_activations(x: Tensor, steps_to_peak: int) -> Tensor:
    """For [batch, channels, 1, steps]. Part of the noise is steady, as when a faint signal is rounded."""
    batch, channels, _, steps = x.shape
    rows, peaks = _rows(x), channel_peaks(x)
    # An outer product is as white as a draw for each value, and costs nothing.
    down, across = torch.randn_like(rows[:, :1]), torch.randn_like(rows[0]).view(-1, channels)
    shift = STEADY_SHARE * torch.randn_like(peaks).expand_as(across)
    patterns = (torch.stack([across, shift]) * (peaks / steps_to_peak)).flatten(1)
    rows = rows.addmm(torch.cat([down, torch.ones_like(down)], 1), patterns, alpha=12**-0.5)
    return rows.view(batch, 1, steps, channels).movedim(3, 1)


def channel_peaks(x: Tensor) -> Tensor:
    rows, channels = _rows(x), x.shape[1]
    # Only the columns that hold the peaks need gradients.
    loudest = rows.detach().abs().amax(0).view(-1, channels).argmax(0)
    return rows.index_select(1, loudest * channels + torch.arange(channels, device=x.device)).abs().amax(0)


def _rows(x: Tensor) -> Tensor:
    """Several steps to a row."""
    batch, channels, _, steps = x.shape
    return x.movedim(1, 3).reshape(-1, math.gcd(batch * steps, STEPS_IN_A_ROW) * channels)

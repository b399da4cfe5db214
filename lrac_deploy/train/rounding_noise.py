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
    group = math.gcd(batch * steps, STEPS_IN_A_ROW)
    rows = x.movedim(1, 3).reshape(-1, group * channels)
    # Only the columns that hold the peaks need gradients.
    loudest = rows.detach().abs().amax(0).view(group, channels).argmax(0)
    peaks = rows.index_select(1, loudest * channels + torch.arange(channels, device=x.device)).abs().amax(0)
    # An outer product is as white as a draw for each value, and costs nothing.
    down, across = (x.new_empty(size).normal_() for size in ((len(rows), 1), (group, channels)))
    shift = STEADY_SHARE * torch.randn_like(peaks).expand_as(across)
    patterns = (torch.stack([across, shift]) * (peaks / steps_to_peak)).flatten(1)
    rows = rows.addmm(torch.cat([down, torch.ones_like(down)], 1), patterns, alpha=12**-0.5)
    return rows.view(batch, 1, steps, channels).movedim(3, 1)

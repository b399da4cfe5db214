"""Short-time spectra and the filter banks that the losses share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def spectrum(samples: Tensor, window: Tensor, hop: int) -> Tensor:
    """Complex [batch, frames, bins], of frames centred by reflection. The hop divides the window."""
    padded = functional.pad(samples, (len(window) // 2,) * 2, "reflect")
    return _Spectrum.apply(padded, window, hop)


def power(spectrum: Tensor) -> Tensor:
    return (spectrum * spectrum.conj()).real


class _Spectrum(torch.autograd.Function):
    """As `torch.stft`, whose gradient is several times slower."""

    @staticmethod
    def forward(ctx: Any, samples: Tensor, window: Tensor, hop: int) -> Tensor:
        ctx.window, ctx.hop, ctx.shape = window, hop, samples.shape
        return torch.fft.rfft(samples.unfold(1, len(window), hop) * window)

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor, None, None]:
        errors = errors.clone()
        errors[..., :: errors.shape[-1] - 1] *= 2  # The inverse counts every other bin twice.
        frames = torch.fft.irfft(errors, norm="forward") * (ctx.window / 2)
        gradient = frames.new_zeros(ctx.shape)
        for index, part in enumerate(frames.split(ctx.hop, 2)):
            start = index * ctx.hop
            gradient[:, start : start + part[0].numel()].view_as(part).add_(part)
        return gradient, None, None


def mel_filters(sample_rate: int, window: int, bands: int) -> Tensor:
    """[bins, bands]: triangles of equal area on Slaney's scale, which is linear up to 1 kHz (15 mel)."""
    per_log, nyquist = 27 / np.log(6.4), sample_rate / 2
    mels = np.linspace(0, 15 + np.log(nyquist / 1000) * per_log, bands + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) / per_log))
    hertz = np.linspace(0, nyquist, window // 2 + 1)
    corners = zip(edges, edges[1:], edges[2:], strict=False)
    filters = [np.interp(hertz, corner, [0, 2 / (corner[2] - corner[0]), 0]) for corner in corners]
    return torch.tensor(np.stack(filters, 1), dtype=torch.float32)

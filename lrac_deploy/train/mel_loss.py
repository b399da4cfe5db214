"""The official recipe's multi-scale mel loss."""

import torch
from torch import Tensor, nn

from lrac_deploy.train.espnet import MelScales
from lrac_deploy.train.spectra import mel_filters, power, spectrum

FLOOR = 1e-10


class _LogMel(nn.Module):
    window: Tensor
    filters: Tensor

    def __init__(self, sample_rate: int, length: int, bands: int) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(length))
        self.register_buffer("filters", mel_filters(sample_rate, length, bands))

    def forward(self, samples: Tensor) -> Tensor:
        magnitudes = power(spectrum(samples, self.window, len(self.window) // 4)).clamp(min=FLOOR).sqrt()
        return (magnitudes @ self.filters).clamp(min=FLOOR).log()


class MelLoss(nn.Module):
    def __init__(self, sample_rate: int, scales: MelScales) -> None:
        super().__init__()
        lengths = [2**exponent for exponent in range(scales.range_start, scales.range_end)]
        self.scales = nn.ModuleList(
            _LogMel(sample_rate, *pair) for pair in zip(lengths, scales.n_mels, strict=False)
        )
        self.weights = [(length - 1) ** 0.5 for length in lengths]

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        errors = (scale(output) - scale(target) for scale in self.scales)
        terms = [
            e.abs().mean() + weight * e.square().mean()
            for e, weight in zip(errors, self.weights, strict=True)
        ]
        return torch.stack(terms).sum() / (sum(self.weights) + len(self.weights))

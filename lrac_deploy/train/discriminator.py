"""The official recipe's discriminators, which judge complex spectrograms, and their losses."""

from collections import OrderedDict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from lrac_deploy.train.espnet import StftDiscriminators

Features = list[list[Tensor]]  # For each scale, each layer's output. The last is the verdict.


def _conv(
    inputs: int, outputs: int, bins: int, stride: int = 1, dilation: int = 1, norm: bool = True
) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, (3, bins), (1, stride), (dilation, bins // 2), (dilation, 1))
    return nn.Sequential(OrderedDict(conv=weight_norm(conv) if norm else conv))  # ESPnet's key names


class _Scale(nn.Module):
    window: Tensor

    def __init__(self, config: StftDiscriminators, index: int) -> None:
        super().__init__()
        self.size, self.hop = config.n_ffts[index], config.hop_lengths[index]
        self.slope = config.activation_params.negative_slope
        window, width = torch.hann_window(config.win_lengths[index]), config.filters
        self.register_buffer("window", window / window.norm(), persistent=False)
        strided = [_conv(width, width, 9, 2, dilation) for dilation in (1, 2, 4)]
        self.convs = nn.ModuleList([_conv(2, width, 9, norm=False), *strided, _conv(width, width, 3)])
        self.conv_post = _conv(width, 1, 3)

    def forward(self, samples: Tensor) -> list[Tensor]:
        spectrum = samples.stft(
            self.size, self.hop, len(self.window), self.window, center=False, return_complex=True
        )
        x = torch.view_as_real(spectrum).transpose(1, 3)
        features = []
        for conv in self.convs:
            x = functional.leaky_relu(conv(x), self.slope)
            features.append(x)
        return [*features, self.conv_post(x)]


class Discriminator(nn.Module):
    def __init__(self, config: StftDiscriminators) -> None:
        super().__init__()
        self.discriminators = nn.ModuleList(_Scale(config, index) for index in range(len(config.n_ffts)))

    def forward(self, samples: Tensor) -> Features:
        return [scale(samples) for scale in self.discriminators]


def adversarial_loss(fake: Features) -> Tensor:
    return _mean(-layers[-1].mean() for layers in fake)


def feature_loss(fake: Features, real: Features) -> Tensor:
    scales = zip(fake, real, strict=True)
    return _mean(torch.stack(list(map(functional.l1_loss, *scale))).sum() for scale in scales)


def hinge_loss(both: Features) -> Tensor:
    """For a batch whose first half is real and whose second is fake."""
    halves = (layers[-1].chunk(2) for layers in both)
    return _mean((1 - real).relu().mean() + (1 + fake).relu().mean() for real, fake in halves)


def _mean(terms: Iterable[Tensor]) -> Tensor:
    return torch.stack(list(terms)).mean()

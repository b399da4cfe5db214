"""The encoder's and the decoder's layers as PyTorch modules.

Tensors are [batch, channels, 1, steps] with the channels last in memory, where convolutions are fastest.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrac_deploy.model.architecture import Activation, ConvLayer, Layer, ResidualBlock
from lrac_deploy.train.rounding_noise import noisy_activations, noisy_weight

VECTOR_WIDTH = 16
NARROW_CHANNELS = 16


class Convolution(nn.Module):
    """Its weights count `gain` times, its bias `bias_gain` times. `steps_to_peak` is as in `Stack`."""

    def __init__(self, layer: ConvLayer) -> None:
        super().__init__()
        self.layer = layer
        self.weight = nn.Parameter(torch.empty(layer.weight_shape))
        self.bias = nn.Parameter(torch.empty(layer.outputs))
        nn.init.kaiming_uniform_(self.weight, a=5**0.5)  # PyTorch's own start, and so ESPnet's.
        bound = self.weight[0].numel() ** -0.5
        nn.init.uniform_(self.bias, -bound, bound)
        self.gain = self.bias_gain = 1.0
        self.steps_to_peak: int | None = None

    def folded(self) -> tuple[Tensor, Tensor]:
        if self.gain == self.bias_gain == 1:
            return self.weight, self.bias
        return self.weight * self.gain, self.bias * self.bias_gain

    def forward(self, x: Tensor) -> Tensor:
        layer, (weight, bias) = self.layer, self.folded()
        if self.training and self.steps_to_peak:
            weight = noisy_weight(weight, self.steps_to_peak)
        weight = weight[:, :, None]
        if layer.transposed:
            y = functional.conv_transpose2d(x, weight, bias, (1, layer.stride))
            return y[..., layer.left : y.shape[-1] - layer.right]
        if 1 in (layer.inputs, layer.outputs) and layer.stride == layer.dilation == 1:
            with torch.autocast(x.device.type, enabled=False):  # A waveform needs more than bfloat16.
                return _many_steps_at_once(x.to(weight.dtype), weight, bias, layer)
        x = functional.pad(x, (layer.left, layer.right + -x.shape[-1] % layer.stride))
        return functional.conv2d(x, weight, bias, (1, layer.stride), dilation=(1, layer.dilation))


def _many_steps_at_once(x: Tensor, weight: Tensor, bias: Tensor, layer: ConvLayer) -> Tensor:
    """The same convolution with steps moved into the channels, since one channel cannot fill a vector."""
    steps, width = x.shape[-1], VECTOR_WIDTH
    spare = (1 - layer.kernel) % width  # Taps of zero, which make the shifted kernels whole groups of steps.
    shifted = torch.cat([functional.pad(weight, (i, width - 1 - i + spare)) for i in range(width)])
    x = functional.pad(x, (layer.left, layer.right + spare + -steps % width))
    y = functional.conv2d(_regrouped(x, layer.inputs * width), _regrouped(shifted, layer.inputs * width))
    return _regrouped(y, layer.outputs)[..., :steps] + bias[:, None, None]


def _regrouped(x: Tensor, channels: int) -> Tensor:
    return x.movedim(1, 3).reshape(len(x), 1, -1, channels).movedim(3, 1)


class Residual(nn.Module):
    def __init__(self, block: ResidualBlock) -> None:
        super().__init__()
        self.body = nn.Sequential(*map(_module, block.body))
        self.shortcut = Convolution(block.shortcut) if block.shortcut else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.body(x)


class Stack(nn.Module):
    """Layers in a row. In training, `steps_to_peak` adds the noise of rounding to the narrow ones."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(_module, layers))
        self.steps_to_peak: int | None = None

    def forward(self, x: Tensor) -> Tensor:
        """[batch, steps, channels] to the same."""
        x = x[:, None].movedim(3, 1)
        for layer in self.layers:
            x = layer(x)
            is_narrow = isinstance(layer, Convolution | Residual) and 1 < x.shape[1] <= NARROW_CHANNELS
            if is_narrow and self.training and self.steps_to_peak:
                x = noisy_activations(x, self.steps_to_peak)
        return x[:, :, 0].mT


def _module(layer: Layer) -> nn.Module:
    match layer:
        case Activation("elu", alpha):
            return nn.ELU(alpha)
        case Activation("leaky_relu", slope):
            return nn.LeakyReLU(slope)
        case Activation():
            return nn.Tanh()
    return Convolution(layer) if isinstance(layer, ConvLayer) else Residual(layer)

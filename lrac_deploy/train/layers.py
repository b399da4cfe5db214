"""The encoder's and the decoder's layers as PyTorch modules, on [batch, channels, steps]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrac_deploy.model.architecture import Activation, ConvLayer, Layer, ResidualBlock


def activate(x: Tensor, activation: Activation | None) -> Tensor:
    if activation is None:
        return x
    if activation.kind == "tanh":
        return torch.tanh(x)
    return (functional.elu if activation.kind == "elu" else functional.leaky_relu)(x, activation.alpha)


class Convolution(nn.Module):
    """`skip + convolution(activation(x))`. Its weights count `gain` times, its bias `bias_gain` times."""

    def __init__(self, layer: ConvLayer, activation: Activation | None = None) -> None:
        super().__init__()
        self.layer, self.activation = layer, activation
        self.weight = nn.Parameter(torch.empty(layer.weight_shape))
        self.bias = nn.Parameter(torch.empty(layer.outputs))
        nn.init.kaiming_uniform_(self.weight, a=5**0.5)  # PyTorch's own start, and so ESPnet's.
        bound = self.weight[0].numel() ** -0.5
        nn.init.uniform_(self.bias, -bound, bound)
        self.gain = self.bias_gain = 1.0

    def folded(self) -> tuple[Tensor, Tensor]:
        if self.gain == self.bias_gain == 1:
            return self.weight, self.bias
        return self.weight * self.gain, self.bias * self.bias_gain

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        layer, (weight, bias) = self.layer, self.folded()
        x = activate(x, self.activation)
        if layer.transposed:
            y = functional.conv_transpose1d(x, weight, bias, layer.stride)
            y = y[..., layer.left : y.shape[-1] - layer.right]
        else:
            x = functional.pad(x, (layer.left, layer.right + -x.shape[-1] % layer.stride))
            y = functional.conv1d(x, weight, bias, layer.stride, dilation=layer.dilation)
        return y if skip is None else y + skip


class Residual(nn.Module):
    def __init__(self, block: ResidualBlock) -> None:
        super().__init__()
        self.body = Stack(block.body)
        self.shortcut = Convolution(block.shortcut) if block.shortcut else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        *first, last = self.body.layers
        skip = self.shortcut(x)
        for layer in first:
            x = layer(x)
        return last(x, skip)


class Stack(nn.Module):
    """Layers in a row. Each activation joins the convolution that follows it."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        activation = None
        for layer in layers:
            if isinstance(layer, ConvLayer):
                self.layers.append(Convolution(layer, activation))
            elif isinstance(layer, ResidualBlock):
                self.layers.append(Residual(layer))
            activation = layer if isinstance(layer, Activation) else None
        self.final_activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x)
        return activate(x, self.final_activation)

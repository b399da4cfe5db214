"""The encoder's and the decoder's layers as PyTorch modules, on [batch, channels, steps]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrac_deploy.model.architecture import Activation, ConvLayer, Layer, ResidualBlock
from lrac_deploy.train import fused

ELU = Activation("elu", 1.0)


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
        self.fused = False

    def folded(self) -> tuple[Tensor, Tensor]:
        if self.gain == self.bias_gain == 1:
            return self.weight, self.bias
        return self.weight * self.gain, self.bias * self.bias_gain

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        layer, (weight, bias) = self.layer, self.folded()
        if self.fused and self.training and self._is_fusable(x.shape[-1]):
            return self._fused(x, weight, bias, skip)
        x = activate(x, self.activation)
        if layer.transposed:
            y = functional.conv_transpose1d(x, weight, bias, layer.stride)
            y = y[..., layer.left : y.shape[-1] - layer.right]
        else:
            x = functional.pad(x, (layer.left, layer.right + -x.shape[-1] % layer.stride))
            y = functional.conv1d(x, weight, bias, layer.stride, dilation=layer.dilation)
        return y if skip is None else y + skip

    def _is_fusable(self, steps: int) -> bool:
        layer = self.layer
        if self.activation not in (None, ELU):
            return False
        if layer.transposed:
            return layer.kernel == layer.stride
        return not any(count % layer.stride for count in (layer.kernel, layer.left, steps))

    def _fused(self, x: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None) -> Tensor:
        """Resampling is a convolution at stride 1, with the phases of a stride as channels."""
        layer, stride, elu = self.layer, self.layer.stride, self.activation == ELU
        if layer.transposed:
            weight, bias = weight.flatten(1).T[..., None], bias.repeat_interleave(stride)
            phases = fused.convolve(x, weight, bias, None, 1, 0, elu)
            return torch.stack(phases.unflatten(1, (-1, stride)).unbind(2), -1).flatten(2)
        if stride > 1:
            x, weight = (t.unflatten(2, (-1, stride)).transpose(2, 3).flatten(1, 2) for t in (x, weight))
        return fused.convolve(x, weight, bias, skip, layer.dilation, layer.left // stride, elu)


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

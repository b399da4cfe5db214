"""Turns a config into layers. The trainer, the checkpoint loader and the compiler all start here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # A config checks its own size by these layers.
    from lrac_deploy.model.config import ActivationParams, CodecConfig, DecoderConfig, EncoderConfig


@dataclass(frozen=True)
class ConvLayer:
    """`left` and `right` count zeros added to the input or, when transposed, outputs dropped."""

    name: str  # ESPnet's module path, such as encoder.model.1.block.3
    inputs: int
    outputs: int
    kernel: int
    stride: int
    dilation: int
    left: int
    right: int
    transposed: bool = False

    @property
    def key(self) -> str:
        """The prefix of this layer's entries in a generator's state dict."""
        return self.name + (".convtr.convtr" if self.transposed else ".conv.conv")

    @property
    def weight_shape(self) -> tuple[int, int, int]:
        if self.transposed:
            return self.inputs, self.outputs, self.kernel
        return self.outputs, self.inputs, self.kernel


@dataclass(frozen=True)
class Activation:
    """`alpha` is the ELU's scale or the leaky ReLU's slope. A ReLU is a leaky one of slope zero."""

    kind: Literal["elu", "leaky_relu", "tanh"]
    alpha: float = 0.0


@dataclass(frozen=True)
class ResidualBlock:
    """`shortcut(x) + body(x)`; with no shortcut, `x + body(x)`."""

    name: str
    body: tuple[ConvLayer | Activation, ...]
    shortcut: ConvLayer | None


Layer = ConvLayer | Activation | ResidualBlock


def encoder_layers(config: CodecConfig) -> list[Layer]:
    side = config.encoder_params
    stack = _Stack("encoder", side)
    widths = side.n_filters
    stack.add_conv(1, widths[0], side.input_kernel_size, side.input_layer_causal)
    for stage, stride in enumerate(side.strides):
        stack.add_blocks(stage, widths[stage])
        stack.add_activation()
        kernel, causal = side.downsampling_kernel_sizes[stage], side.downsampling_causality_modes[stage]
        stack.add_conv(widths[stage], widths[stage + 1], kernel, causal, stride)
    if side.enable_output_layer:
        stack.add_activation()
        stack.add_conv(widths[-1], side.output_dimension, side.output_kernel_size, side.output_layer_causal)
    return stack.layers


def decoder_layers(config: CodecConfig) -> list[Layer]:
    side = config.decoder_params
    stack = _Stack("decoder", side)
    widths = side.n_filters
    if side.enable_input_layer:
        stack.add_conv(side.input_dimension, widths[0], side.input_kernel_size, side.input_layer_causal)
    for stage, stride in enumerate(side.strides):
        stack.add_activation()
        kernel, causal = side.upsampling_kernel_sizes[stage], side.upsampling_causality_modes[stage]
        dropped = kernel - stride
        right = math.ceil(dropped * side.trim_right_ratio) if causal else dropped // 2
        inputs, outputs = widths[stage : stage + 2]
        stack.layers.append(
            ConvLayer(stack.next_name, inputs, outputs, kernel, stride, 1, dropped - right, right, True)
        )
        stack.add_blocks(stage, outputs)
    stack.add_activation()
    stack.add_conv(widths[-1], 1, side.output_kernel_size, side.output_layer_causal)
    if side.final_activation:
        stack.layers.append(_activation(side.final_activation, side.final_activation_params))
    return stack.layers


def convolutions(layers: Iterable[Layer]) -> Iterator[ConvLayer]:
    for layer in layers:
        if isinstance(layer, ConvLayer):
            yield layer
        elif isinstance(layer, ResidualBlock):
            yield from convolutions(layer.body)
            if layer.shortcut:
                yield layer.shortcut


def stage_key(stage: int) -> str:
    return f"quantizer.vq.layers.{stage}"


def weight_shapes(config: CodecConfig) -> dict[str, tuple[int, ...]]:
    """Every tensor of a generator whose weight norm is folded, by its key."""
    shapes: dict[str, tuple[int, ...]] = {}
    for conv in convolutions(encoder_layers(config) + decoder_layers(config)):
        shapes[f"{conv.key}.weight"] = conv.weight_shape
        shapes[f"{conv.key}.bias"] = (conv.outputs,)
    latent, dim = config.latent_dim, config.codebook_dim
    for key in map(stage_key, range(config.stages)):
        shapes[f"{key}._codebook.embed"] = (config.bins, dim)
        if dim != latent:
            shapes[f"{key}.project_in.weight"] = (dim, latent)
            shapes[f"{key}.project_in.bias"] = (dim,)
            shapes[f"{key}.project_out.weight"] = (latent, dim)
            shapes[f"{key}.project_out.bias"] = (latent,)
    return shapes


class _Stack:
    """One side's layers, numbered as ESPnet numbers them: activations count."""

    def __init__(self, name: str, side: EncoderConfig | DecoderConfig) -> None:
        self.name = name
        self.side = side
        self.activation = _activation(side.activation, side.activation_params)
        self.layers: list[Layer] = []

    @property
    def next_name(self) -> str:
        return f"{self.name}.model.{len(self.layers)}"

    def add_activation(self) -> None:
        self.layers.append(self.activation)

    def add_conv(self, inputs: int, outputs: int, kernel: int, causal: bool, stride: int = 1) -> None:
        self.layers.append(_conv(self.next_name, inputs, outputs, kernel, causal, stride))

    def add_blocks(self, stage: int, width: int) -> None:
        side = self.side
        tables = side.residual_kernel_sizes, side.residual_dilations, side.residual_causality_modes
        # ESPnet builds as many blocks as the shortest table lists.
        for kernels, dilations, causal in zip(*(table[stage] for table in tables), strict=False):
            name = self.next_name
            widths = [width] + [width // side.compress] * (len(kernels) - 1) + [width]
            body: list[ConvLayer | Activation] = []
            for i, kernel in enumerate(kernels):
                conv_name = f"{name}.block.{2 * i + 1}"
                conv = _conv(conv_name, widths[i], widths[i + 1], kernel, causal[i], dilation=dilations[i])
                body += [self.activation, conv]
            shortcut = None if side.true_skip else _conv(f"{name}.shortcut", width, width, 1, causal=True)
            self.layers.append(ResidualBlock(name, tuple(body), shortcut))


def _conv(
    name: str, inputs: int, outputs: int, kernel: int, causal: bool, stride: int = 1, dilation: int = 1
) -> ConvLayer:
    padding = (kernel - 1) * dilation + 1 - stride
    right = 0 if causal else padding // 2
    return ConvLayer(name, inputs, outputs, kernel, stride, dilation, padding - right, right)


def _activation(name: str, params: ActivationParams) -> Activation:
    return {
        "ELU": Activation("elu", params.alpha),
        "LeakyReLU": Activation("leaky_relu", params.negative_slope),
        "ReLU": Activation("leaky_relu", 0.0),
        "Tanh": Activation("tanh"),
    }[name]

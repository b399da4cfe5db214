"""Lowers a model's offline layers to the streaming graph: look-ahead becomes delay."""

from dataclasses import replace
from typing import Any

import numpy as np

from lrac_deploy.graph.ir import (
    Activate,
    Add,
    Codec,
    Conv,
    Delay,
    Graph,
    Lookup,
    Mask,
    Op,
    Search,
    Tensor,
    Unfold,
)
from lrac_deploy.model.architecture import (
    Activation,
    ConvLayer,
    Layer,
    ResidualBlock,
    decoder_layers,
    encoder_layers,
    stage_key,
)
from lrac_deploy.model.model import Model

PROJECTION = "quantizer.project_in"


def lower(model: Model) -> Codec:
    """The graph with one convolution for each of the model's."""
    config = model.config
    search, lookup, projection = _quantizer_weights(model)

    encoder = _Builder(model, "encoder")
    x = encoder.layers(Tensor("encoder.pcm", config.frame_samples, 1, 0), encoder_layers(config))
    x = encoder.add(Conv, x, PROJECTION, channels=len(projection["bias"]), stride=1, dilation=1, **projection)
    codes = encoder.add(Search, x, "encoder.codes", channels=config.stages, **search)

    decoder = _Builder(model, "decoder")
    x = replace(codes, name="decoder.codes")
    x = decoder.add(Lookup, x, "quantizer.project_out", channels=config.latent_dim, **lookup)
    x = decoder.masked(decoder.layers(x, decoder_layers(config)))
    decoder.delayed(x, -x.delay % config.frame_samples)
    return Codec(encoder.graph, decoder.graph, config.sampling_rate)


def deployed(model: Model) -> Codec:
    """What back ends print: the RVQ's projections merge into the last convolution if that is cheaper."""
    codec = lower(model)
    *rest, last, projection, search = codec.encoder.ops
    assert isinstance(last, Conv) and isinstance(projection, Conv)
    matrix = projection.weight[:, 0].astype(np.float64)
    merged = replace(
        last,
        output=projection.output,
        weight=np.tensordot(matrix, last.weight, 1).astype(np.float32),
        bias=(matrix @ last.bias + projection.bias).astype(np.float32),
    )
    if merged.macs >= last.macs + projection.macs:
        return codec
    return replace(codec, encoder=Graph("encoder", (*rest, merged, search)))


class _Builder:
    def __init__(self, model: Model, name: str) -> None:
        self.weights = model.weights
        self.name = name
        self.ops: list[Op] = []

    @property
    def graph(self) -> Graph:
        return Graph(self.name, tuple(self.ops))

    def add(self, kind: type[Op], x: Tensor, name: str, **fields: Any) -> Tensor:
        """Appends an operator. Its output is like `x` but for the tensor fields given."""
        changes = {key: fields.pop(key) for key in ("steps", "channels", "delay") if key in fields}
        self.ops.append(kind(x, replace(x, name=name, **changes), **fields))
        return self.ops[-1].output

    def masked(self, x: Tensor) -> Tensor:
        return self.add(Mask, x, f"{x.name}.masked") if x.delay else x

    def delayed(self, x: Tensor, steps: int) -> Tensor:
        return self.add(Delay, x, f"{x.name}.delayed", delay=x.delay + steps) if steps else x

    def layers(self, x: Tensor, layers: list[Layer] | tuple[Layer, ...]) -> Tensor:
        for layer in layers:
            match layer:
                case Activation():
                    x = self.add(Activate, x, f"{x.name}.{layer.kind}", function=layer)
                case ResidualBlock():
                    skip = self.conv(x, layer.shortcut) if layer.shortcut else x
                    x = self.layers(x, layer.body)
                    x = self.add(Add, x, layer.name, skip=self.delayed(skip, x.delay - skip.delay))
                case ConvLayer():
                    x = self.transposed(x, layer) if layer.transposed else self.conv(x, layer)
        return x

    def conv(self, x: Tensor, layer: ConvLayer) -> Tensor:
        if layer.left + layer.right:
            x = self.masked(x)
        x = self.delayed(x, -(x.delay + layer.right) % layer.stride)  # Keeps the stride's phase.
        return self.add(
            Conv,
            x,
            layer.name,
            steps=x.steps // layer.stride,
            channels=layer.outputs,
            delay=(x.delay + layer.right) // layer.stride,
            weight=np.ascontiguousarray(self.weights[f"{layer.key}.weight"].transpose(0, 2, 1)),
            bias=self.weights[f"{layer.key}.bias"],
            stride=layer.stride,
            dilation=layer.dilation,
        )

    def transposed(self, x: Tensor, layer: ConvLayer) -> Tensor:
        """An ordinary convolution with an output channel for each phase, then a reshape."""
        taps = -(-layer.kernel // layer.stride)
        weight = np.zeros((layer.inputs, layer.outputs, taps * layer.stride), np.float32)
        weight[..., : layer.kernel] = self.weights[f"{layer.key}.weight"]
        # The newest input meets the kernel's first `stride` entries.
        weight = weight.reshape(layer.inputs, layer.outputs, taps, layer.stride)[:, :, ::-1]
        x = self.add(
            Conv,
            self.masked(x) if taps > 1 else x,
            layer.name,
            channels=layer.stride * layer.outputs,
            weight=np.ascontiguousarray(weight.transpose(3, 1, 2, 0).reshape(-1, taps, layer.inputs)),
            bias=np.tile(self.weights[f"{layer.key}.bias"], layer.stride),
            stride=1,
            dilation=1,
        )
        steps, delay = x.steps * layer.stride, x.delay * layer.stride + layer.left
        return self.add(Unfold, x, f"{x.name}.unfolded", steps=steps, channels=layer.outputs, delay=delay)


def _quantizer_weights(model: Model) -> tuple[dict[str, np.ndarray], ...]:
    """The fields of the search, the lookup and the projection that comes before the search."""
    stages, dim, latent = model.config.stages, model.config.codebook_dim, model.config.latent_dim

    def stacked(name: str, without_projections: np.ndarray | None = None) -> np.ndarray:
        keys = [f"{stage_key(stage)}.{name}" for stage in range(stages)]
        return np.array([model.weights.get(key, without_projections) for key in keys], np.float64)

    codebooks = stacked("_codebook.embed")
    down, down_bias = stacked("project_in.weight", np.eye(dim)), stacked("project_in.bias", np.zeros(dim))
    up, up_bias = stacked("project_out.weight", np.eye(dim)), stacked("project_out.bias", np.zeros(dim))
    up = up.transpose(1, 0, 2).reshape(latent, stages * dim)
    # A stage projects the latent less the earlier stages' outputs, and projecting is linear.
    earlier = np.arange(stages * dim) < dim * np.arange(stages)[:, None, None]
    down_bias -= np.einsum("sdl,sl->sd", down, up_bias.cumsum(axis=0) - up_bias)
    groups = (
        {"codebooks": codebooks, "cross": down @ up * earlier},
        {"codebooks": codebooks, "weight": up, "bias": up_bias},
        {"weight": down.reshape(-1, 1, latent), "bias": down_bias.ravel()},
    )
    return tuple({key: value.astype(np.float32) for key, value in group.items()} for group in groups)

"""Refuses a model far beyond any device, from its config alone, before anything of that size is allocated."""

import math
from typing import TYPE_CHECKING

from lrac_deploy.model.architecture import convolutions, decoder_layers, encoder_layers, weight_shapes

if TYPE_CHECKING:
    from lrac_deploy.model.config import CodecConfig

MAX_CONVOLUTIONS = 512
MAX_WEIGHTS = 32_000_000
MAX_VALUES = 8_000_000  # Of history, and of every layer's output for one frame.
MAX_MFLOPS = 50_000


def check_size(config: "CodecConfig") -> None:
    convs = list(convolutions(encoder_layers(config) + decoder_layers(config)))
    steps, values = config.frame_samples, 0
    macs = config.stages * config.bins * config.codebook_dim
    for conv in convs:
        steps //= 1 if conv.transposed else conv.stride
        macs += steps * math.prod(conv.weight_shape)
        steps *= conv.stride if conv.transposed else 1
        values += (conv.left + conv.right) * conv.inputs + steps * conv.outputs
    for amount, limit, unit in (
        (len(convs), MAX_CONVOLUTIONS, "convolutions"),
        (sum(map(math.prod, weight_shapes(config).values())), MAX_WEIGHTS, "weights"),
        (values, MAX_VALUES, "values of history and activations"),
        (round(2 * macs * config.frame_rate / 1e6), MAX_MFLOPS, "MFLOPS"),
    ):
        if amount > limit:
            raise ValueError(f"the model has {amount:,} {unit}; the limit is {limit:,}")

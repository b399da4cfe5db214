"""What a model costs, counted from its graph, and the challenge's limits."""

from dataclasses import dataclass
from typing import Any

from lrac_deploy.graph.ir import Conv, Delay, Graph, Op
from lrac_deploy.graph.lower import deployed, lower
from lrac_deploy.model.architecture import convolutions, decoder_layers, encoder_layers
from lrac_deploy.model.model import Model


@dataclass(frozen=True)
class Limits:
    total_mflops: float
    receive_mflops: float
    latency_ms: float


TRACK_LIMITS = {1: Limits(700, 300, 30), 2: Limits(2600, 600, 50)}


def cost(model: Model) -> dict[str, Any]:
    """`mflops` is the challenge's count: 2 FLOPs for each multiply-accumulate of the offline model."""
    config, codec, merged = model.config, lower(model), deployed(model)
    layers = _layers(model, codec.graphs)
    projections = config.latent_dim if config.codebook_dim != config.latent_dim else 0
    macs = {
        "encoder": sum(layer["macs"] for layer in layers if layer["name"].startswith("encoder")),
        "rvq": config.stages * config.codebook_dim * (config.bins + projections),
        "decoder": sum(layer["macs"] for layer in layers if layer["name"].startswith("decoder")),
    }
    frame_ms = 1000 / config.frame_rate
    encoder_frames = codec.encoder.output.delay
    latency_frames = {
        "buffering": 1,
        "encoder": encoder_frames,
        "decoder": codec.delay_samples // codec.frame_samples - encoder_frames,
    }
    deployed_macs = {graph.name: sum(op.macs for op in graph.ops) for graph in merged.graphs}
    to_mflops = 2 * config.frame_rate / 1e6
    return {
        "track": config.track,
        "sample_rate": config.sampling_rate,
        "frame_samples": codec.frame_samples,
        "delay_samples": codec.delay_samples,
        "rates_kbps": list(config.rates),
        "macs_per_frame": _totalled(macs),
        "mflops": _totalled(macs, to_mflops),
        "deployed_macs_per_frame": _totalled(deployed_macs),
        "deployed_mflops": _totalled(deployed_macs, to_mflops),
        "latency_ms": _totalled(latency_frames, frame_ms),
        "convolution_weights": sum(layer["weights"] for layer in layers),
        "history_values": _totalled({graph.name: _history(graph, Conv) for graph in codec.graphs}),
        "delay_line_values": _totalled({graph.name: _history(graph, Delay) for graph in codec.graphs}),
        "limits": vars(TRACK_LIMITS[config.track]),
        "layers": layers,
    }


def _layers(model: Model, graphs: tuple[Graph, ...]) -> list[dict[str, Any]]:
    offline = convolutions(encoder_layers(model.config) + decoder_layers(model.config))
    ops = {op.name: op for graph in graphs for op in graph.ops}
    frame_ms = 1000 / model.config.frame_rate
    rows = []
    for layer in offline:
        op, weights = ops[layer.name], layer.inputs * layer.outputs * layer.kernel
        rows.append(
            {
                key: getattr(layer, key)
                for key in ("name", "inputs", "outputs", "kernel", "stride", "dilation")
            }
            | {
                "macs": op.output.steps * weights,
                "weights": weights,
                "history": op.history * op.input.channels,
                "delay_ms": op.output.delay / op.output.steps * frame_ms,
            }
        )
    return rows


def _history(graph: Graph, kind: type[Op]) -> int:
    return sum(op.history * op.input.channels for op in graph.ops if isinstance(op, kind))


def _totalled(parts: dict[str, int], factor: float = 1) -> dict[str, float]:
    return {
        name: round(value * factor, 4) for name, value in (parts | {"total": sum(parts.values())}).items()
    }

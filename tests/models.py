"""Small random models and signals, for tests that need no files."""

import numpy as np
import yaml
from hypothesis import strategies as st

from lrac_deploy.model.architecture import stage_key, weight_shapes
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.model.model import Model


def random_config(seed):
    """Draws on everything that a config can say."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def side(strides, widths, resampling):
        blocks = [[pick(1, 2, 2, 3) for _ in range(pick(0, 1, 2))] for _ in strides]

        def table(*options):
            return [[[pick(*options) for _ in range(convs)] for convs in stage] for stage in blocks]

        return {
            "strides": strides,
            "n_filters": widths,
            "activation": pick("ELU", "ELU", "LeakyReLU", "ReLU"),
            "activation_params": {"alpha": pick(1.0, 1.0, 0.5, 1.7), "negative_slope": 0.2},
            "norm": pick("weight_norm", "none"),
            "input_kernel_size": pick(1, 4, 7),
            "output_kernel_size": pick(1, 4, 11),
            "input_layer_causal": pick(True, False),
            "output_layer_causal": pick(True, False),
            "residual_kernel_sizes": table(1, 2, 3, 5),
            "residual_dilations": table(1, 2, 9),
            "residual_causality_modes": table(True, False),
            "true_skip": pick(True, False),
            "compress": pick(1, 2),
            f"{resampling}_kernel_sizes": [stride + pick(0, 1, stride, stride + 2) for stride in strides],
            f"{resampling}_causality_modes": [pick(True, False) for _ in strides],
        }

    strides = [pick(1, 2, 3, 4, 5, 8) for _ in range(pick(1, 2, 3))]
    down, up = ([pick(3, 8, 12, 16, 22, 40) for _ in range(len(strides) + 1)] for _ in range(2))
    latent, output_layer, input_layer = pick(5, 8, 20), pick(True, False), pick(True, False)
    down[-1], up[0] = down[-1] if output_layer else latent, up[0] if input_layer else latent
    encoder = {"output_dimension": latent, "enable_output_layer": output_layer}
    decoder = {
        "input_dimension": latent,
        "enable_input_layer": input_layer,
        "trim_right_ratio": pick(1.0, 0.5, 0.0),
        "final_activation": pick("Tanh", "Tanh", None, "ELU"),
    }
    return CodecConfig(
        encoder_params=side(strides, down, "downsampling") | encoder,
        decoder_params=side([int(s) for s in rng.permutation(strides)], up, "upsampling") | decoder,
        quantizer_params={
            "quantizer_codebook_dim": pick(None, 3, 4),
            "quantizer_n_q": pick(1, 3, 4),
            "quantizer_bins": pick(8, 50, 64),
            "quantizer_target_bandwidth": [0.001, 10000],
        },
    )


def random_model(seed, config=None):
    """The biases are large, so that one added twice or before time zero shows."""
    config = config or random_config(seed)
    rng = np.random.default_rng(seed)
    weights = {}
    for key, shape in weight_shapes(config).items():
        fan_in = shape[0] if "convtr" in key else np.prod(shape[1:])
        spread = 0.8 / np.sqrt(fan_in) if key.endswith("weight") else 0.25
        weights[key] = rng.normal(0, spread, shape).astype(np.float32)
    return Model(config, weights)


def speech_model():
    """A tiny codec that carries speech: each stage codes 8 samples more finely than the one before."""
    side = {"residual_kernel_sizes": [[[3, 1]]], "residual_dilations": [[[2, 1]]], "strides": [8]}
    side |= {"residual_causality_modes": [[[False, True]]], "input_kernel_size": 1, "output_kernel_size": 1}
    encoder = {"n_filters": [2, 8], "output_dimension": 8, "enable_output_layer": False}
    decoder = {
        "n_filters": [8, 2],
        "input_dimension": 8,
        "enable_input_layer": False,
        "final_activation": "Tanh",
    }
    config = CodecConfig(
        sampling_rate=8000,
        encoder_params=side | encoder | {"downsampling_kernel_sizes": [8]},
        decoder_params=side | decoder | {"upsampling_kernel_sizes": [8]},
        quantizer_params={"quantizer_n_q": 4, "quantizer_bins": 256, "quantizer_target_bandwidth": [16, 32]},
    )
    weights = {key: value / 50 for key, value in random_model(0, config).weights.items()}
    for key in "encoder.model.0.conv.conv", "decoder.model.4.conv.conv":
        weights[f"{key}.weight"][0, 0] = 1
    for key in "encoder.model.3.conv.conv", "decoder.model.1.convtr.convtr":
        weights[f"{key}.weight"][:, 0] = np.eye(8)
    rng = np.random.default_rng(0)
    for stage in range(4):
        sizes = np.geomspace(0.002, 0.2, 256)[:, None] / 2**stage
        smooth = rng.normal(size=(256, 8)).cumsum(axis=1) / 2 if stage < 2 else rng.normal(size=(256, 8))
        weights[f"{stage_key(stage)}._codebook.embed"] = (smooth * sizes).astype(np.float32)
    return Model(config, {key: value * (not key.endswith("bias")) for key, value in weights.items()})


def write_checkpoint(folder, model):
    """The model as ESPnet would save it, weight norm aside. Returns `export`'s arguments for it."""
    import torch

    folder.mkdir(parents=True, exist_ok=True)
    config, checkpoint = folder / "config.yaml", folder / "checkpoint.pth"
    config.write_text(yaml.safe_dump({"codec": "lrac", "codec_conf": model.config.model_dump()}))
    torch.save(
        {f"codec.generator.{key}": torch.tensor(value) for key, value in model.weights.items()}, checkpoint
    )
    return {"config": config, "checkpoint": checkpoint}


def noise(length, seed=0, level=0.3):
    return np.random.default_rng(seed).normal(0, level, length).clip(-1, 0.999).astype(np.float32)


seeds = st.integers(0, 2**32 - 1)

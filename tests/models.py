"""Small random models and signals, for tests that need no files."""

import numpy as np
from hypothesis import strategies as st

from lrac_deploy.model.architecture import weight_shapes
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


def noise(length, seed=0, level=0.3):
    return np.random.default_rng(seed).normal(0, level, length).clip(-1, 0.999).astype(np.float32)


seeds = st.integers(0, 2**32 - 1)

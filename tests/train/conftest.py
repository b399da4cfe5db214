import numpy as np
import pytest
import soundfile
import yaml

from lrac_deploy.model.config import read_document
from lrac_deploy.model.model import config_path


def voice(seed, seconds=1.0, rate=24000):
    """Harmonics of a wavering pitch, in syllables."""
    rng, time = np.random.default_rng(seed), np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * (rng.uniform(100, 220) * time + np.sin(9 * time))
    harmonics = sum(np.sin(k * phase) / k for k in range(1, 12))
    return 0.05 * harmonics * np.sin(10 * time) ** 2 + 0.001 * rng.standard_normal(len(time))


@pytest.fixture(scope="session")
def sounds(tmp_path_factory):
    """Folders of speech, noise and room responses."""
    folder, rng = tmp_path_factory.mktemp("sounds"), np.random.default_rng(0)
    files = {f"speech/{seed}.wav": voice(seed) for seed in range(5)}
    files["noise/hiss.wav"] = 0.1 * rng.standard_normal(20000)
    files["rir/room.wav"] = np.r_[0.9, 0.05 * rng.standard_normal(4799) * np.linspace(1, 0, 4799)]
    for name, samples in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        soundfile.write(folder / name, samples, 24000)
    return folder


@pytest.fixture(scope="session")
def small_config(tmp_path_factory):
    """Track 1 cut down to train in a moment: 3 stages of 0.4 kbps."""
    document = read_document(config_path(1, None))
    codec = document["codec_conf"]
    blocks = {"residual_kernel_sizes": [[[3, 1]]] * 4}
    codec["encoder_params"] |= blocks | {"n_filters": [4, 4, 8, 8, 16], "output_dimension": 16}
    codec["decoder_params"] |= blocks | {"n_filters": [16, 8, 8, 4, 4], "input_dimension": 16}
    codec["quantizer_params"] |= {
        "quantizer_codebook_dim": 4,
        "quantizer_n_q": 3,
        "quantizer_bins": 16,
        "quantizer_target_bandwidth": [0.4, 1.2],
    }
    sizes = {"filters": 2, "n_ffts": [128, 256], "hop_lengths": [32, 64], "win_lengths": [128, 256]}
    codec["discriminator_params"]["msstft_discriminator_params"] |= sizes
    path = tmp_path_factory.mktemp("config") / "small.yaml"
    path.write_text(yaml.safe_dump(document))
    return path

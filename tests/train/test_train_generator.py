import numpy as np
import pytest
import torch

from lrac_deploy.model.model import load_model
from lrac_deploy.train.generator import Generator


def reference(shared, name):
    folder = shared / "models" / name
    model = load_model(config=folder / "config.yaml", checkpoint=folder / "checkpoint.pth")
    golden = np.load(folder / "golden.npz")
    return model, golden, torch.tensor(golden["pcm"])[None] / 32768


@pytest.mark.parametrize(("name", "gain"), [("track1", 1), ("track1", 16), ("track2", 1), ("variant", 1)])
def test_forward_pass_equals_espnets(shared, name, gain):
    model, golden, samples = reference(shared, name)
    generator = Generator.from_model(model, gain)
    np.testing.assert_allclose(generator.latent(samples)[0].detach(), golden["latent"], atol=1e-4)
    codes = generator.encode(samples, model.config.stages)
    np.testing.assert_array_equal(codes[0], golden["codes"])
    np.testing.assert_allclose(generator.decode(codes)[0], golden["output_all"], atol=1e-5)
    output, _ = generator(samples, torch.tensor([1]))
    np.testing.assert_allclose(output[0].detach(), golden["output_one"][: samples.shape[1]], atol=1e-5)
    assert generator.to_model().fingerprint == model.fingerprint

import numpy as np
import pytest
import torch

from lrac_deploy.model.architecture import ConvLayer
from lrac_deploy.model.model import load_model
from lrac_deploy.train import fused
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.layers import ELU, Convolution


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


@pytest.mark.parametrize("activation", [None, ELU])
@pytest.mark.parametrize("steps", [12, 96, 4500])
@pytest.mark.parametrize(
    "layer",
    [
        ConvLayer("input", 1, 8, 7, 1, 1, 6, 0),
        ConvLayer("output", 8, 1, 21, 1, 1, 20, 0),
        ConvLayer("dilated", 12, 12, 5, 1, 27, 108, 0),
        ConvLayer("centred", 13, 13, 4, 1, 3, 5, 4),
        ConvLayer("strided", 8, 16, 6, 3, 1, 3, 0),
        ConvLayer("transposed", 16, 7, 4, 4, 1, 0, 0, True),
    ],
    ids=lambda layer: layer.name,
)
def test_fused_convolution_and_its_gradients_equal_pytorchs(layer, steps, activation):
    if fused.library() is None:
        pytest.skip("this CPU has no AVX-512 BF16")
    torch.manual_seed(0)
    conv = Convolution(layer, activation)
    x = torch.randn(3, layer.inputs, steps, requires_grad=True)
    skip = torch.randn_like(x, requires_grad=True) if layer.inputs == layer.outputs else None
    errors = torch.randn_like(conv(x)) + 0.5
    wanted = [tensor for tensor in (x, skip, conv.weight, conv.bias) if tensor is not None]
    results = []
    for conv.fused in (False, True):
        y = conv(x, skip)
        results.append([y, *torch.autograd.grad(y, wanted, errors)])
    for exact, rounded in zip(*results, strict=True):
        assert (exact - rounded).abs().max() < 0.01 * exact.abs().max()
    assert not torch.equal(results[0][0], results[1][0])

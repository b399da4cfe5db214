import numpy as np
import pytest
import torch

from lrac_deploy.model.config import read_config
from lrac_deploy.model.model import load_model
from lrac_deploy.train.checkpoints import espnet_state
from lrac_deploy.train.discriminator import adversarial_loss, feature_loss, hinge_loss
from lrac_deploy.train.espnet import read_training_config
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.integers import CREST, IntegerFitness
from lrac_deploy.train.mel_loss import MelLoss
from lrac_deploy.train.perceptual import PerceptualLoss, without_rumble
from lrac_deploy.train.quantizer import Codebook, nearest
from lrac_deploy.train.rounding_noise import noisy_activations, noisy_weight
from lrac_deploy.train.soap import Soap
from lrac_deploy.train.spectra import spectrum


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("track", ["track1", "track2"])
def test_mel_loss_equals_espnets(shared, track):
    golden = np.load(shared / "models" / track / "golden.npz")
    scales = read_training_config(shared / "models" / track / "config.yaml").codec_conf.mel_loss_params
    target = torch.tensor(golden["pcm"])[None] / 32768
    output = torch.tensor(golden["output_all"])[None, : target.shape[1]]
    assert MelLoss(24000, scales)(output, target).item() == pytest.approx(golden["mel_loss"], rel=1e-4)


@pytest.mark.parametrize("track", ["track1", "track2"])
def test_checkpoints_have_every_key_and_shape_of_espnets(shared, tmp_path, track):
    config, checkpoint = (shared / "models" / track / name for name in ("config.yaml", "checkpoint.pth"))
    model, theirs = load_model(config=config, checkpoint=checkpoint), torch.load(checkpoint)
    ours = espnet_state(Generator.from_model(model, 50), None, read_training_config(config).codec_conf)
    assert {key: value.shape for key, value in ours.items()} == {
        key: value.shape for key, value in theirs.items()
    }
    for key in (key for key in ours if key.endswith("melmat")):
        torch.testing.assert_close(ours[key], theirs[key])
    torch.save(ours, tmp_path / "ours.pth")
    reloaded = load_model(config=config, checkpoint=tmp_path / "ours.pth")
    torch.testing.assert_close(reloaded.weights, model.weights)


def test_spectrum_and_its_gradient_equal_pytorchs():
    samples, window = torch.randn(2, 1001, requires_grad=True), torch.hann_window(64)
    ours = spectrum(samples, window, 16)
    theirs = samples.stft(64, 16, window=window, return_complex=True).mT
    errors = torch.randn_like(ours)
    torch.testing.assert_close(*([x, *torch.autograd.grad(x, samples, errors)] for x in (ours, theirs)))


def test_adversarial_losses_follow_their_definitions():
    real = [[torch.full((1, 2), 1.0), torch.full((1, 2), verdict)] for verdict in (2.0, 0.5)]
    fake = [[torch.full((1, 2), 4.0), torch.full((1, 2), verdict)] for verdict in (-3.0, 0.0)]
    assert adversarial_loss(fake) == 1.5
    assert feature_loss(fake, real) == (3 + 5 + 3 + 0.5) / 2
    assert hinge_loss([[torch.cat([a[-1], b[-1]])] for a, b in zip(real, fake, strict=True)]) == (0.5 + 1) / 2


def test_perceptual_loss_grows_with_the_error_and_survives_silence():
    loss, target, noise = PerceptualLoss(24000), torch.randn(2, 4800), torch.randn(2, 4800)
    small, large = (loss(target + level * noise, target) for level in (0.2, 1))
    assert all(small[name] < large[name] for name in small)
    silence = torch.zeros(2, 4800, requires_grad=True)
    sum(loss(silence, silence.detach()).values()).backward()
    assert silence.grad.isfinite().all()


def test_codewords_follow_the_data_and_dead_ones_are_replaced(small_config):
    codebook, centres = Codebook(read_config(small_config)), torch.randn(4, 4)
    codebook.start(centres.repeat(16, 1))
    assert torch.cdist(centres, codebook.embed).amin(1).max() < 1e-3
    for _ in range(600):
        vectors = 20 + torch.randn(64, 4)
        codebook.update(vectors, nearest(vectors, codebook.embed))
    assert (codebook.embed - 20).abs().max() < 4


@pytest.mark.parametrize(("spacing", "is_crowded"), [(0, True), (0.2, False)])
def test_spacing_replaces_a_codeword_that_crowds_a_busier_one(small_config, spacing, is_crowded):
    codebook = Codebook(read_config(small_config))
    codebook.spacing = spacing
    centres = torch.randn(16, 4)
    centres[1] = centres[0] + 0.01
    codebook.start(centres)
    vectors = torch.cat([centres[:1], centres, torch.randn(2, 4)])
    codebook.update(vectors, nearest(vectors, codebook.embed))
    assert (len(nearest(centres[:2], codebook.embed).unique()) == 2) == is_crowded


def test_rounding_noise_follows_each_channels_peak_and_makes_it_pay():
    sizes = torch.tensor([1.0, 100.0])
    x = (torch.rand(4, 2, 1, 4096) * sizes[:, None, None]).requires_grad_()
    errors = torch.stack([noisy_activations(x, 10) - x for _ in range(50)])
    steps = errors.movedim(2, 0).flatten(1).std(1) * 12**0.5
    torch.testing.assert_close(steps, sizes / 10, rtol=0.25, atol=0)
    errors.square().sum().backward()
    assert x.grad[:, 1].argmax() == x[:, 1].argmax()
    weight = torch.rand(2, 16, 16) * sizes[:, None, None]
    largest = (noisy_weight(weight, 10) - weight).abs().amax((1, 2))
    torch.testing.assert_close(largest, sizes / 20, rtol=0.05, atol=0)


def test_trimming_wears_down_an_outsize_weight_and_spares_the_rest(small_config):
    generator = Generator(read_config(small_config))
    fitness, convs = IntegerFitness(generator), generator.convolutions()
    plain, transposed = convs[-1].weight.data, next(c for c in convs if c.layer.transposed).weight.data
    plain.fill_(1)[0, 0, 0] = transposed.fill_(1)[0, 0, 0] = 10
    transposed[:, 1] = 100  # Another output channel, with steps of its own.
    fitness.trim_weights()
    assert 9.9 < plain.max() < 10
    for _ in range(1000):
        fitness.trim_weights()
    for row in plain[0], transposed[:, 0]:
        assert row.max() / row.square().mean().sqrt() == pytest.approx(CREST, rel=0.01)
        assert (row.flatten()[1:] == 1).all()
    assert (transposed[:, 1] == 100).all()


def test_hiss_follows_the_last_activations_peaks_and_the_last_weights(small_config):
    generator = Generator(read_config(small_config)).train()
    fitness = IntegerFitness(generator)
    *_, before, last = generator.convolutions()

    def hiss():
        generator(torch.randn(2, 2400) * 0.05, torch.tensor([1, 1]))
        return fitness.hiss()

    start = hiss().item()
    last.weight.data /= 10
    assert hiss().item() < start - 2
    before.bias.data += 100
    (penalty := hiss()).backward()
    assert penalty.item() > start and (before.bias.grad > 0).all()


@pytest.mark.parametrize(("hertz", "least", "most"), [(30, 0, 0.01), (60, 0, 0.15), (120, 0.95, 1.01)])
def test_the_low_cut_takes_rumble_and_leaves_voices_in_phase(hertz, least, most):
    tone = (torch.arange(24000) * (2 * torch.pi * hertz / 24000)).sin() * torch.hann_window(24000)
    assert least <= without_rumble(tone + 0.1, 24000) @ tone / (tone @ tone) <= most


def test_soap_beats_adam_on_correlated_inputs():
    inputs = torch.randn(256, 12) * torch.logspace(0, -2, 12) @ torch.linalg.qr(torch.randn(12, 12)).Q
    targets, errors = inputs @ torch.randn(12, 8), []
    for optimizer_type in Soap, torch.optim.Adam:
        weight = torch.zeros(8, 4, 3, requires_grad=True)
        optimizer = optimizer_type([weight], 0.03)
        for _ in range(300):
            optimizer.zero_grad()
            (error := (inputs @ weight.flatten(1).T - targets).square().mean()).backward()
            optimizer.step()
        errors.append(error.item())
    assert errors[0] < errors[1] / 5

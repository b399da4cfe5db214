import numpy as np
import pytest
import torch
from hypothesis import given, settings
from models import noise, random_model, seeds

from lrac_deploy.audio import to_float
from lrac_deploy.backends.reference import FloatBackend
from lrac_deploy.graph.cost import cost
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import load_model
from lrac_deploy.train.generator import Generator


def test_streaming_equals_espnet_from_the_first_sample(reference):
    model, golden = reference
    backend = FloatBackend(deployed(model))
    codec, samples = backend.codec, to_float(golden["pcm"])
    # Only the last frames may differ: there, offline padding stands in for audio that never came.
    exact = len(samples) - codec.delay_samples - codec.frame_samples
    frames = exact // codec.frame_samples
    codes = backend.encode(samples, codec.stages)
    assert np.array_equal(codes[codec.encoder.output.delay :][:frames], golden["codes"][:frames])
    for name, stages in ("output_all", codec.stages), ("output_one", 1):
        output = backend.decode(codes[:, :stages], exact)
        assert np.abs(output - golden[name].ravel()[:exact]).max() < 1e-4


@pytest.mark.parametrize("length", [0, 1, 239, 240, 241, 1000])
def test_output_is_as_long_as_the_input_whatever_the_blocks(length):
    backend = FloatBackend(deployed(load_model(track=1)))
    samples = noise(length, level=0.05)
    whole = backend.decode(backend.encode(samples, 6), length)
    assert len(whole) == length
    for size in 1, 7, 240:
        blocks = [samples[start : start + size] for start in range(0, length, size)]
        assert np.allclose(np.concatenate(list(backend.resynthesize(blocks, 6))), whole, atol=1e-5)


def test_interleaved_streams_do_not_disturb_each_other():
    backend = FloatBackend(deployed(random_model(3)))
    signals = [noise(20 * backend.codec.frame_samples, seed) for seed in (1, 2)]
    encoders = [backend.encoder(1), backend.encoder(1)]
    pieces = [[encoders[i](signals[i].reshape(20, -1)[frame]) for i in (0, 1)] for frame in range(20)]
    for i in 0, 1:
        assert np.array_equal(np.concatenate([piece[i] for piece in pieces]), backend.encoder(1)(signals[i]))


@pytest.mark.parametrize(
    ("track", "mflops", "latency", "weights", "history", "receiver"),
    [
        (1, [377.47, 17.05, 296.83, 691.35], [10, 10, 10, 30], 413_920, [23_870, 16_160], 299.14),
        (2, [1944.19, 38.71, 594.05, 2576.95], [10, 20, 20, 50], 1_503_584, [69_686, 23_504], 603.26),
    ],
)
def test_costs_are_the_baselines(track, mflops, latency, weights, history, receiver):
    figures = cost(load_model(track=track))
    assert list(figures["mflops"].values()) == pytest.approx(mflops, abs=0.005)
    assert list(figures["latency_ms"].values()) == latency
    assert figures["convolution_weights"] == weights
    assert list(figures["history_values"].values())[:2] == history
    assert figures["deployed_mflops"]["decoder"] == pytest.approx(receiver, abs=0.005)


@settings(max_examples=60)
@given(seeds)
def test_random_configs_equal_the_offline_model(seed):
    model = random_model(seed)
    backend, offline = FloatBackend(deployed(model)), Generator.from_model(model)
    codec = backend.codec
    # Over twice the receptive field, and the tail where offline padding shows is left out.
    frames = 50 + 2 * sum(-(-op.history // op.input.steps) for graph in codec.graphs for op in graph.ops)
    samples = noise(frames * codec.frame_samples + codec.delay_samples, seed)
    with torch.inference_mode():
        wanted_codes = offline.encode(torch.from_numpy(samples)[None], codec.stages)
        wanted = offline.decode(wanted_codes)[0].numpy()
    early = codec.encoder.output.delay
    codes = backend.encoder(codec.stages)(samples)
    # A near tie may go either way in float32.
    assert (codes[early:][:frames] == wanted_codes[0, :frames].numpy()).mean() > 0.995
    output = backend.decoder()(np.concatenate([codes[:early], wanted_codes[0].numpy()]))
    assert not output[: codec.delay_samples].any()
    length = frames * codec.frame_samples
    assert np.abs(output[codec.delay_samples :][:length] - wanted[:length]).max() < 1e-4

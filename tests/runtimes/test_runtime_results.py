"""What the exported files compute, in ONNX Runtime, LiteRT and TFLite Micro."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from exports import (
    LEVEL,
    RUNTIMES,
    MicroRunner,
    open_backend,
    quantized,
    random_case,
    snr_db,
    speech,
    write_both,
)
from models import noise, random_model

from lrac_deploy.audio import to_float
from lrac_deploy.backends.reference import FloatBackend, IntegerBackend
from lrac_deploy.backends.tflite import TfliteRunner
from lrac_deploy.bench.peers import time_onnx, time_tflite
from lrac_deploy.errors import InputError
from lrac_deploy.export.frame.program import PCM
from lrac_deploy.export.tflite import to_tflite
from lrac_deploy.export.tflite_program import TfliteProgram
from lrac_deploy.graph.interpreter import activate
from lrac_deploy.graph.ir import ABSENT
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.architecture import Activation
from lrac_deploy.quantize.integer import to_integer

# The least share of codes kept, and the least SNR of a decoder against its reference, given the same codes.
PARITY = {"float32": (0.99, 90), "w8a16": (0.9, 45), "w8a8": (0.6, 15)}


def test_float_exports_equal_espnet_from_the_first_sample(tmp_path, reference):
    model, golden = reference
    codec = deployed(model)
    write_both(tmp_path, model, codec, None)
    samples = to_float(golden["pcm"])
    whole = (len(samples) - codec.delay_samples) // codec.frame_samples - 1
    for name, frames in ("onnx", whole), ("litert", whole), ("micro", 20):
        backend, length = open_backend(name, codec, tmp_path), frames * codec.frame_samples
        codes = backend.encoder(codec.stages)(samples[: length + codec.delay_samples])
        assert np.array_equal(codes[codec.encoder.output.delay :][:frames], golden["codes"][:frames])
        for key, stages in ("output_all", codec.stages), ("output_one", 1):
            assert (
                np.abs(backend.decode(codes[:, :stages], length) - golden[key].ravel()[:length]).max() < 1e-4
            )


def check_parity(folder, model, codec, quantization, precision):
    write_both(folder, model, codec, quantization)
    exact, samples = FloatBackend(codec), noise(200 * codec.frame_samples, level=LEVEL)
    codes = exact.encode(samples, codec.stages)
    varied = np.random.default_rng(0).integers(model.config.bins, size=codes.shape)
    sent = np.where(np.arange(codec.stages) <= np.arange(len(codes))[:, None] % 5 - 1, varied, ABSENT)
    sent = sent if precision == "float32" else np.where(sent == ABSENT, ABSENT, codes)
    if precision == "w8a16":  # The same rounded weights, as the C runs them. It would conceal lost frames.
        exact, sent[:, 0] = IntegerBackend(to_integer(codec, quantization)), codes[:, 0]
    wanted = exact.decoder()(sent).clip(-1, 1)
    least_kept, least_snr = PARITY[precision]
    for name in RUNTIMES:
        backend = open_backend(name, codec, folder)
        assert np.mean(backend.encode(samples, codec.stages) == codes) >= least_kept, name
        assert snr_db(wanted, backend.decoder()(sent).clip(-1, 1)) > least_snr, name


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("precision", PARITY)
def test_random_models(tmp_path, precision, seed):
    check_parity(tmp_path, *random_case(seed, precision), precision)


def test_weight_scales_follow_the_output_channels(tmp_path):
    model = random_model(1)
    key = next(key for key in model.weights if key.endswith("convtr.weight"))
    spread = np.geomspace(1e-3, 1, model.weights[key].shape[1], dtype=np.float32)[:, None]
    model = replace(model, weights=model.weights | {key: model.weights[key] * spread})
    codec = deployed(model)
    check_parity(tmp_path, model, codec, quantized(codec, "w8a16", [noise(24000)], 0.2), "w8a16")


@pytest.mark.parametrize("runner", [TfliteRunner, MicroRunner])
@pytest.mark.parametrize(("reach", "alpha", "gain"), [(1, 1, 1), (8, 0.5, 1), (16, 1.7, 0.3), (360, 1, 0.09)])
def test_the_int16_elu_on_every_input(runner, reach, alpha, gain):
    program, function, gains = TfliteProgram(), Activation("elu", alpha), np.array([1, gain])
    encoding, every = PCM.holding(reach), np.arange(-32768, 32768).repeat(2) / 32768
    x = program.reshape(program.input("x", every.shape, encoding), 1, 1, 65536, 2)
    program.output("y", program.activate(x, function, encoding, gains))
    got = runner(to_tflite(program, "elu", "", {}))(every).reshape(-1, 2) * reach * gains
    wanted = activate(function, every.reshape(-1, 2) * reach * gains)
    assert np.array_equal(got[32768:], wanted[32768:])
    assert np.all(np.abs(got - wanted) < 8e-4 * alpha + reach * gains / 32768)


def test_streams_cross_between_formats(track1_bundle):
    samples, exact = speech(60), track1_bundle.backend("float")
    for sender, receiver in itertools.product(["c", "onnx", "tflite"], repeat=2):
        codes = track1_bundle.backend(sender).encode(samples, 6)
        assert np.mean(codes == exact.encode(samples, 6)) > 0.8, sender
        for stages in 1, 6:
            heard = track1_bundle.backend(receiver).decode(codes[:, :stages], len(samples))
            assert snr_db(exact.decode(codes[:, :stages], len(samples)), heard) > 35, (sender, receiver)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    model, codec, quantization = random_case(3, "w8a16")
    return codec, write_both(tmp_path_factory.mktemp("small"), model, codec, quantization)


@pytest.mark.parametrize("name", ["onnx", "litert"])
def test_streams_keep_their_own_state_whatever_the_pieces(small, name):
    backend = open_backend(name, *small)
    signals = [noise(21 * backend.codec.frame_samples, seed).reshape(7, -1) for seed in (1, 2)]
    streams = [(backend.encoder(1), backend.decoder()) for _ in signals]
    pieces = [[], []]
    for index, stream in itertools.product(range(7), (0, 1)):
        encode, decode = streams[stream]
        pieces[stream] += [decode(encode(piece)) for piece in (signals[stream][index], np.zeros(0))]
    for signal, got in zip(signals, pieces, strict=True):
        assert np.array_equal(np.concatenate(got), backend.decoder()(backend.encoder(1)(signal.ravel())))


@pytest.mark.parametrize("name", ["onnx", "litert"])
def test_bad_input_is_named(tmp_path, small, name):
    codec, folder = small
    for code in -2, 1024:
        with pytest.raises(InputError, match="a code is outside"):
            open_backend(name, codec, folder).decoder()(np.array([[code]]))
    with pytest.raises(InputError, match="not this model's encoder"):
        open_backend(name, deployed(random_model(4)), folder).encoder(1)
    backend = RUNTIMES[name](codec, tmp_path)
    with pytest.raises(InputError, match="is missing"):
        backend.encoder(1)
    (tmp_path / f"encoder{backend.suffix}").write_bytes(
        next(folder.glob(f"*/encoder{backend.suffix}")).read_bytes()[:999]
    )
    with pytest.raises(InputError, match="is damaged"):
        backend.encoder(1)


@pytest.mark.parametrize(("name", "timer"), [("onnx", time_onnx), ("tflite", time_tflite)])
def test_every_whole_frame_is_timed(small, name, timer):
    codec, folder = small
    times = timer(codec, folder / name, noise(30 * codec.frame_samples + 1))
    assert {part: values.shape for part, values in times.items()} == {"encode": (30,), "decode": (30,)}
    with pytest.raises(InputError, match="less than a frame"):
        timer(codec, folder / name, noise(0))

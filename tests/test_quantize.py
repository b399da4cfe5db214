"""The quantized codec against the float one."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from building import random_integer_codec
from models import noise, speech_model

from lrac_deploy.audio import at_level, find_audio, read_audio, rms, to_float, to_pcm
from lrac_deploy.backends.reference import FloatBackend, IntegerBackend
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.graph.lower import deployed
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.quantize.diagnosis import diagnose

RATE = 24000


def snr(reference, output):
    return 20 * np.log10(rms(reference - reference.mean()) / max(rms(output - reference), 1e-12))


def pcm(samples):
    return to_float(to_pcm(samples))


def round_trip(backend, samples, stages=6):
    return backend.decode(backend.encode(samples, stages), len(samples))


@pytest.mark.parametrize("seed", range(8))
def test_random_models_stay_close(seed):
    model, codec, _ = random_integer_codec(seed)
    exact, integer = FloatBackend(deployed(model)), IntegerBackend(codec)
    samples = pcm(noise(300 * codec.frame_samples, level=0.1))
    codes = exact.encode(samples, codec.stages)
    assert (integer.encode(samples, codec.stages) == codes)[:, 0].mean() > 0.9
    assert snr(exact.decode(codes, len(samples)).clip(-1, 1), integer.decode(codes, len(samples))) > 20


def test_channels_a_thousand_times_apart_keep_their_precision():
    """A square transposed convolution, so that scales on the wrong axis would go unnoticed by the shapes."""
    model = speech_model()
    up, last = "decoder.model.1.convtr.convtr.weight", "decoder.model.4.conv.conv.weight"
    weights = {key: value.copy() for key, value in model.weights.items()}
    weights[up][:, 0] /= 1000
    weights[up][:, 1] = weights[up][:, 0] * 1000
    weights[last][0, :, 0] = 0, 1
    codec = deployed(replace(model, weights=weights))
    rounded = quantize(codec, calibration_clips(None, 8000), seconds=2).convs["decoder.model.1"]
    assert (np.abs(rounded.weight).max(axis=(1, 2))[1::2] > 80).all()
    assert np.median(rounded.scale[1::2] / rounded.scale[::2]) > 10


def real_speech(shared):
    return [
        pcm(at_level(read_audio(path, RATE), -26)) for path in find_audio(shared / "audio/speech/test")[::6]
    ]


def test_real_speech_keeps_its_pesq(shared, track1_bundle):
    exact, integer = track1_bundle.backend("float"), track1_bundle.backend("c")
    scores = []
    for samples in real_speech(shared):
        scores.append([pesq_score(samples, round_trip(each, samples), RATE) for each in (exact, integer)])
    assert abs(np.diff(np.mean(scores, axis=0))[0]) < 0.03


TRAINED = pytest.mark.parametrize("name", ["reference_bundle", "track1_bundle", "track2_bundle"])


@TRAINED
def test_the_decoder_stays_close_on_every_clip(shared, request, name):
    exact, integer = map(request.getfixturevalue(name).backend, ("float", "c"))
    for samples in real_speech(shared):
        codes = exact.encode(samples, 6)
        assert snr(*(each.decode(codes, len(samples)) for each in (exact, integer))) > 40
        assert snr(*(each.decode(codes[:, :1], len(samples)) for each in (exact, integer))) > 35


@TRAINED
def test_real_speech_keeps_its_codes(shared, request, name):
    exact, integer = map(request.getfixturevalue(name).backend, ("float", "c"))
    same = [exact.encode(samples, 6) == integer.encode(samples, 6) for samples in real_speech(shared)]
    assert np.concatenate(same).mean() > 0.9


@TRAINED
@pytest.mark.parametrize("signal", ["clipped", "low tone", "high tone", "dc", "nyquist"])
def test_extreme_input_neither_wraps_nor_rings(request, name, signal):
    time = np.arange(RATE)
    loud = {
        "clipped": at_level(calibration_clips(None, RATE)[3][:RATE], 0),
        "low tone": np.sin(time * 0.05),
        "high tone": np.sin(time * 2.0),
        "dc": np.ones(RATE),
        "nyquist": (-1.0) ** time,
    }[signal]
    samples = pcm(np.pad(loud, (0, 2 * RATE)))
    exact, integer = map(request.getfixturevalue(name).backend, ("float", "c"))
    codes = exact.encode(samples, 6)
    wanted, output = exact.decode(codes, len(samples)), round_trip(integer, samples)
    assert np.abs(integer.decode(codes, len(samples)) - wanted).max() < 0.5  # A wrap would be off by 2.
    assert rms(output[:RATE]) < 2 * rms(wanted[:RATE]) + 0.01
    idle = round_trip(integer, np.zeros_like(samples))
    assert np.array_equal(output[-RATE // 2 :], idle[-RATE // 2 :])


@TRAINED
def test_silence_is_as_quiet_as_floats_from_the_start(request, name):
    bundle = request.getfixturevalue(name)
    wanted, output = (round_trip(bundle.backend(backend), np.zeros(RATE)) for backend in ("float", "c"))
    assert rms(output) < max(rms(wanted) * 2**0.5, 1e-4)
    assert np.abs(output[: RATE // 10]).max() < np.abs(wanted[: RATE // 10]).max() + 0.001


@pytest.mark.parametrize("name", ["track1_bundle", "track2_bundle"])
def test_pauses_rest_at_floats_level(request, name):
    exact, integer = map(request.getfixturevalue(name).backend, ("float", "c"))
    codes = exact.encode(np.zeros(RATE, np.float32), 6)
    wanted, output = (to_pcm(each.decode(codes, RATE))[RATE // 2 :] for each in (exact, integer))
    assert abs(output.mean() - wanted.mean()) < 0.15


def test_diagnosis_points_at_a_damaged_layer(tiny_bundle):
    codec, quantization = tiny_bundle.codec, tiny_bundle.quantization
    samples = at_level(calibration_clips(None, 8000)[0][2000:6000], -26)
    name = "encoder.model.3"
    conv = quantization.convs[name]
    damaged = replace(quantization, convs=quantization.convs | {name: replace(conv, weight=conv.weight // 2)})
    before, after = (
        {row["name"]: row for row in diagnose(codec, q, samples)} for q in (quantization, damaged)
    )
    assert before[name]["added_error_db"] < -30 and after[name]["added_error_db"] > -10
    assert (
        after["quantizer.project_in"]["added_error_db"]
        < -30
        < after["quantizer.project_in"]["total_error_db"]
    )
    assert before[name]["saturated"] == 0 and before[name]["headroom_db"] > 6
    loud = {row["name"]: row for row in diagnose(codec, quantization, samples * 1000)}
    assert loud[name]["saturated"] > 0.1 and loud[name]["headroom_db"] < 0


def test_calibration_is_repeatable_and_follows_the_audio():
    codec, clips = deployed(speech_model()), calibration_clips(None, 8000)
    first, again, other = (quantize(codec, audio, seconds=1) for audio in (clips, clips, [noise(8000)]))
    assert first.scales == again.scales
    assert all(np.array_equal(conv.weight, again.convs[name].weight) for name, conv in first.convs.items())
    assert any(
        not np.array_equal(conv.weight, other.convs[name].weight) for name, conv in first.convs.items()
    )


def test_silent_calibration_audio_is_refused(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(48000), RATE)
    with pytest.raises(InputError, match="calibration needs speech"):
        calibration_clips(tmp_path, RATE)

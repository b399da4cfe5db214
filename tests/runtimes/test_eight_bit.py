import numpy as np
import pytest
from exports import open_backend, snr_db, speech, track1_case, write_both

from lrac_deploy.audio import rms
from lrac_deploy.backends.reference import FloatBackend
from lrac_deploy.quantize.calibrate import calibration_clips
from lrac_deploy.quantize.eight_bit import quantize_eight_bit
from lrac_deploy.quantize.quantization import Quantization, dither


@pytest.mark.parametrize("copies", [1, 2, 5, 16])
def test_the_mean_of_rounded_copies_has_finer_steps(copies):
    values = np.linspace(-3, 3, 10007)
    error = np.rint(values[:, None] + dither(copies)).mean(axis=1) - values
    assert np.abs(error).max() == pytest.approx(0.5 / copies, abs=1e-3)


def test_it_survives_being_saved(tmp_path):
    model, codec, quantization = track1_case("w8a8")
    quantization.save(tmp_path / "saved")
    read = Quantization.read(tmp_path / "saved")
    assert read.precision == "w8a8"
    folders = (
        write_both(tmp_path / "a", model, codec, quantization),
        write_both(tmp_path / "b", model, codec, read),
    )
    assert len({(folder / "tflite/encoder.tflite").read_bytes() for folder in folders}) == 1


def test_copies_beat_plain_int8_and_silence_stays_quiet(tmp_path):
    model, codec, copied = track1_case("w8a8")
    plain = quantize_eight_bit(codec, calibration_clips(None, codec.sample_rate), 6, copies=False)
    exact, samples = FloatBackend(codec), speech(200, -32)
    codes = exact.encode(samples, 6)
    wanted = exact.decode(codes, len(samples))
    kept, snr = {}, {}
    for name, quantization in ("plain", plain), ("copied", copied):
        backend = open_backend("litert", codec, write_both(tmp_path / name, model, codec, quantization))
        kept[name] = np.mean(backend.encode(samples, 6) == codes)
        snr[name] = snr_db(wanted, backend.decode(codes, len(samples)))
    assert kept["copied"] > kept["plain"] + 0.05
    assert snr["copied"] > snr["plain"] + 3
    assert rms(backend.decode(backend.encode(np.zeros(24000), 6), 24000)) < 10 ** (-55 / 20)

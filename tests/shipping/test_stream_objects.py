import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import noise
from using import speech

import lrac_deploy
from lrac_deploy import Decoder, Encoder, InputError
from lrac_deploy.audio import to_float, to_pcm


def coded(bundle, samples, chunk):
    encoder = Encoder(bundle)
    parts = [encoder.encode(samples[start : start + chunk]) for start in range(0, len(samples), chunk)]
    return np.concatenate([*parts, encoder.flush()])


@pytest.mark.parametrize("chunk", [1, 7, 8, 240, 10**6])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", ">i2"])
def test_neither_chunks_nor_types_change_the_codes(tiny_bundle, chunk, dtype):
    samples = np.concatenate([speech(8000, 0.1), [1.5, -1.5, 0.5 / 32768]], dtype=np.float32)
    wanted = tiny_bundle.backend("integer").encode(samples, 4)
    given = (to_pcm(samples) if np.dtype(dtype).kind == "i" else samples).astype(dtype)
    assert np.array_equal(coded(tiny_bundle, given, chunk), wanted)


def test_strided_and_read_only_chunks(tiny_bundle):
    stereo = noise(1600).reshape(-1, 2)
    stereo.flags.writeable = False
    wanted = coded(tiny_bundle, stereo[:, 0].copy(), 80)
    assert np.array_equal(coded(tiny_bundle, stereo[:, 0], 80), wanted)
    assert np.array_equal(coded(tiny_bundle, stereo[:, :1], 80), wanted)


def test_a_frame_at_a_time_gives_arrays_that_stay_the_callers(tiny_bundle):
    codes, decoder = coded(tiny_bundle, speech(8000, 0.2), 80), Decoder(tiny_bundle, np.int16)
    frames = [decoder.decode([frame.tolist()]) for frame in codes]
    assert np.array_equal(to_float(np.concatenate(frames)), tiny_bundle.backend("integer").decoder()(codes))
    decoder.reset()
    assert np.array_equal(decoder.decode(codes), np.concatenate(frames))


def test_the_rate_changes_on_any_frame(tiny_bundle):
    samples, encoder, decoder = speech(8000, 0.2), Encoder(tiny_bundle), Decoder(tiny_bundle)
    wanted, output = Encoder(tiny_bundle).encode(samples), []
    for number, frame in enumerate(samples.reshape(-1, 8)):
        encoder.kbps = 16 if number % 3 else 32
        codes = encoder.encode(frame)
        assert np.array_equal(codes[0], wanted[number, : 2 if number % 3 else 4])
        wanted[number, codes.shape[1] :] = -1
        output.append(decoder.decode(codes))
    assert np.array_equal(np.concatenate(output), tiny_bundle.backend("integer").decoder()(wanted))
    with pytest.raises(InputError, match="not trained for 24 kbps; its rates are 16, 32"):
        encoder.kbps = 24


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.float32([0.5] * 15 + [np.nan]), "NaN"),
        (np.array([np.inf]), "NaN"),
        (np.zeros((8, 2), np.float32), "mono"),
        (np.zeros(8, np.int32), "int16"),
    ],
)
def test_bad_samples_are_refused_and_change_nothing(tiny_bundle, samples, cause):
    encoder = Encoder(tiny_bundle)
    with pytest.raises(InputError, match=cause):
        encoder.encode(samples)
    assert np.array_equal(encoder.encode(noise(80)), Encoder(tiny_bundle).encode(noise(80)))


@pytest.mark.parametrize(
    "codes",
    [[[1, 2], [256, 0]], [[65537, 0]], [[-2, 0]], [[-1, 5]], [[1, 2, 3]], [[0] * 40], [1, 2], [[0.0, 1.0]]],
)
def test_bad_codes_are_refused_and_change_nothing(tiny_bundle, codes):
    decoder, good = Decoder(tiny_bundle), np.arange(40).reshape(-1, 4)
    with pytest.raises(InputError):
        decoder.decode(codes)
    assert np.array_equal(decoder.decode(good), Decoder(tiny_bundle).decode(good))


def test_threads_do_not_disturb_each_other(tiny_bundle):
    def round_trip(seed):
        decoder, codes = Decoder(tiny_bundle), coded(tiny_bundle, noise(8000, seed, 0.05), 50)
        return np.concatenate([decoder.decode(part) for part in np.array_split(codes, 200)])

    with ThreadPoolExecutor(8) as pool:
        assert np.array_equal(list(pool.map(round_trip, range(8))), list(map(round_trip, range(8))))


def test_every_public_name_exists_and_is_imported_lazily():
    assert sorted(lrac_deploy.__all__) == sorted(lrac_deploy._HOMES)
    assert all(callable(getattr(lrac_deploy, name)) for name in lrac_deploy.__all__)
    script = """
import sys, lrac_deploy.cli.main
lrac_deploy.cli.main.build_parser()
assert "numpy" not in sys.modules
from lrac_deploy import Bundle, Encoder, encode_file, resynthesize_files
assert not {"torch", "onnx", "onnxruntime", "ai_edge_litert", "scipy"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", script], check=True)

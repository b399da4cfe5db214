import ctypes

import numpy as np
import pytest
from building import STRICT, run
from models import noise
from needs import require_tool
from using import snr_db

from lrac_deploy.audio import to_pcm

PAIRS = [pair for other in (8000, 16000, 48000) for pair in ((other, 24000), (24000, other))]
DELAY = 16


@pytest.fixture(scope="module")
def library(tiny_bundle, tmp_path_factory):
    require_tool("gcc")
    path = tmp_path_factory.mktemp("resampler") / "resampler.so"
    flags = "-O1", "-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"
    run("gcc", *STRICT, *flags, "c/lrac_resampler.c", "-o", path, cwd=tiny_bundle.path)
    return ctypes.CDLL(str(path))


def resampled(library, pcm, from_hz, to_hz, chunk=10**6):
    state, parts = ctypes.create_string_buffer(b"\xff" * 1024), []
    assert library.lrac_resampler_reset(state, from_hz, to_hz) == 0
    for part in np.split(pcm, range(chunk, len(pcm), chunk)):
        output = np.zeros(3 * len(part), np.int16)
        count = library.lrac_resample(state, part.ctypes, len(part), output.ctypes)
        assert abs(count - len(part) * to_hz / from_hz) < 1
        parts.append(output[:count])
    return np.concatenate(parts)


def tone(hz, sample_rate, delay_seconds=0):
    return 0.9 * np.sin(2 * np.pi * hz * (np.arange(sample_rate // 10) / sample_rate - delay_seconds))


@pytest.mark.parametrize(("from_hz", "to_hz"), PAIRS)
def test_the_pass_band_comes_out_after_the_stated_delay(library, from_hz, to_hz):
    lower = min(from_hz, to_hz)
    for hz in np.linspace(0.01, 0.39, 12) * lower:
        output = resampled(library, to_pcm(tone(hz, from_hz)), from_hz, to_hz)
        assert snr_db(tone(hz, to_hz, DELAY / lower)[200:], output[200:] / 32768) > 60


@pytest.mark.parametrize(("from_hz", "to_hz"), [pair for pair in PAIRS if pair[0] > pair[1]])
def test_the_stop_band_does_not_alias(library, from_hz, to_hz):
    for hz in np.linspace(0.53 * to_hz, 0.49 * from_hz, 12):
        assert (
            np.abs(resampled(library, to_pcm(tone(hz, from_hz)), from_hz, to_hz)[200:]).max()
            < 0.9 * 32768 / 1000
        )


@pytest.mark.parametrize(("from_hz", "to_hz"), PAIRS)
def test_chunks_change_nothing_and_full_scale_saturates(library, from_hz, to_hz):
    pcm = to_pcm(np.concatenate([np.sign(noise(600)), np.zeros(150), np.ones(450)]))
    whole = resampled(library, pcm, from_hz, to_hz)
    assert len(whole) == len(pcm) * to_hz // from_hz and whole[-len(whole) // 4 :].min() > 32000
    for chunk in 1, 7:
        assert np.array_equal(resampled(library, pcm, from_hz, to_hz, chunk), whole)


def test_equal_rates_copy_and_other_pairs_are_refused(library):
    pcm, state = to_pcm(noise(100)), ctypes.create_string_buffer(1024)
    assert np.array_equal(resampled(library, pcm, 24000, 24000), pcm)
    for pair in (44100, 24000), (0, 0), (-1, -1), (2**31 - 1, 24000):
        assert library.lrac_resampler_reset(state, *pair) == -4
        assert library.lrac_resample(state, pcm.ctypes, 100, None) == 0

import numpy as np
import pytest
from using import snr_db, speech

from lrac_deploy import Decoder, Encoder
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.quantize.concealment import Concealment


@pytest.fixture(params=["tiny_bundle", "reference_bundle"])
def bundle(request):
    return request.getfixturevalue(request.param)


def by_frame(bundle, codes):
    return Decoder(bundle).decode(codes).reshape(len(codes), -1)


def without(codes, lost):
    codes = codes.copy()
    codes[lost] = -1
    return codes


@pytest.mark.parametrize("first_lost", [0, 3])
def test_the_c_conceals_as_the_interpreter_does(bundle, first_lost):
    rng, config = np.random.default_rng(first_lost), bundle.model.config
    codes = Encoder(bundle).encode(speech(config.sampling_rate, 1.2) * 8)[:120]
    codes[90:] = rng.integers(config.bins, size=codes[90:].shape)
    codes = without(codes, [*range(first_lost), *range(30, 50), *np.flatnonzero(rng.random(120) < 0.2)])
    reference = bundle.backend("integer").decoder()
    wanted = np.concatenate([reference(part) for part in np.array_split(codes, 7)])
    assert wanted.any() and np.array_equal(Decoder(bundle).decode(codes), wanted)


def test_a_long_gap_fades_to_silence_and_the_decoder_recovers(bundle):
    second = round(bundle.model.config.frame_rate)
    codes = Encoder(bundle).encode(speech(bundle.codec.sample_rate, 3))
    whole = by_frame(bundle, codes)
    start = int(np.abs(whole[:second]).max(axis=1).argmax())
    end = start + second // 2
    output = by_frame(bundle, without(codes, slice(start, end)))
    assert np.array_equal(output[:start], whole[:start])
    assert output[start + 2].any() and not output[start + second // 6 : end].any()
    assert np.abs(output[end:]).max() < 1.5 * np.abs(whole[end:]).max()
    assert np.array_equal(output[end + second :], whole[end + second :])


def test_nothing_stale_sounds_after_a_gap_in_loud_speech(bundle):
    rate, second = bundle.codec.sample_rate, round(bundle.model.config.frame_rate)
    codes = Encoder(bundle).encode(np.concatenate([speech(rate, 1) * 4, np.zeros(rate)]))
    start = int(np.abs(by_frame(bundle, codes)).max(axis=1).argmax())
    output = by_frame(bundle, without(codes, slice(start, second * 3 // 2)))
    assert np.abs(output[second * 3 // 2 :]).max() < np.abs(output[:start]).max() / 30


def test_joining_midway_brings_no_burst(bundle):
    second = round(bundle.model.config.frame_rate)
    codes = Encoder(bundle).encode(speech(bundle.codec.sample_rate, 3))
    whole = by_frame(bundle, codes)
    for start in range(second // 2, 2 * second, second // 10):
        output = by_frame(bundle, without(codes[start - 10 :], slice(10)))[10:]
        assert np.abs(output[: second // 10]).max() < 1.5 * np.abs(whole[start:][: second // 10]).max()
        assert np.array_equal(output[-second // 4 :], whole[-second // 4 :])


def test_before_the_first_frame_there_is_silence(bundle):
    assert not Decoder(bundle).conceal(50).any()


def test_concealment_beats_muting(reference_bundle):
    bundle, samples = reference_bundle, speech(24000, 12)
    codes = Encoder(bundle).encode(samples)
    lost = np.random.default_rng(0).random(len(codes)) < 0.1
    heard, whole = np.roll(lost, Concealment.of(bundle.codec).lag_frames), by_frame(bundle, codes)
    muted, concealed = whole * ~heard[:, None], by_frame(bundle, without(codes, lost))
    scores = [pesq_score(samples[:-480], output.ravel()[480:], 24000) for output in (muted, concealed)]
    assert scores[1] > scores[0] + 0.2
    assert snr_db(whole, concealed) > snr_db(whole, muted)

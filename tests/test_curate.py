"""Each filter drops what it is there for and keeps clean speech; the balance and the list are as promised."""

import contextlib
import json
import os
import shutil
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import fftconvolve

from lrac_deploy.audio import at_level, find_audio, read_audio, rms
from lrac_deploy.cli.main import main
from lrac_deploy.curate.balance import balance_classes, balance_sexes, cap_speakers
from lrac_deploy.curate.candidates import Candidate, kept, total_seconds
from lrac_deploy.curate.estimates import estimate
from lrac_deploy.curate.filters import faults, measure
from lrac_deploy.curate.pipeline import curate
from lrac_deploy.curate.settings import Limits, Settings
from lrac_deploy.errors import InputError
from lrac_deploy.quantize.calibrate import calibration_clips
from lrac_deploy.train.sources import Recording, list_audio, list_recordings

RATE = 24000


def noisy(speech, snr_db, noise=None):
    noise = (
        np.random.default_rng(0).normal(size=len(speech)) if noise is None else np.resize(noise, len(speech))
    )
    return speech + noise * rms(speech) / rms(noise) * 10 ** (-snr_db / 20)


def narrowed(speech, rate):
    return soxr.resample(soxr.resample(speech, RATE, rate), rate, RATE)


def in_room(speech, response=None):
    if response is None:  # Falls by 60 dB in a second.
        response = np.random.default_rng(0).normal(size=RATE) * np.logspace(0, -3, RATE)
    return at_level(fftconvolve(speech, response)[: len(speech)], -26)


@pytest.fixture(scope="module")
def speech():
    return at_level(calibration_clips(None, RATE)[0][: 3 * RATE], -26)


@pytest.fixture
def corpus(speech, tmp_path, monkeypatch):
    """In the working folder: Ann has four clean files and Bob one, and there are seven files of noise."""
    monkeypatch.chdir(tmp_path)
    names = [*(f"speech/ann/{n}.wav" for n in range(4)), "speech/bob/é 0.WAV"]
    names += [*(f"noise/rain/{n}.wav" for n in range(5)), "noise/dog/0.wav", "noise/stray.wav"]
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, speech, RATE)
    return names


def run(*arguments):
    return main(["curate", "--out", "out.jsonl", "--workers", "1", *arguments])


def written():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_each_filter_on_degraded_copies_of_real_speech(shared):
    clips = [read_audio(file, RATE)[: 6 * RATE] for file in find_audio(shared / "audio/speech/test")[::3]]
    rain = read_audio(shared / "audio/noise/test/ambientsounds-heavy-rain.ogg", RATE)
    hall = read_audio(shared / "audio/rir/test/air-air_binaural_lecture_1_0_3.flac", RATE)

    def shares(degrade):
        found = Counter(fault for clip in clips for fault in faults(estimate(degrade(clip)), Limits()))
        return Counter({fault: count / len(clips) for fault, count in found.items()})

    assert shares(lambda clip: clip).total() < 0.1
    assert shares(lambda clip: noisy(clip, 35, rain)).total() < 0.1
    assert shares(lambda clip: noisy(clip, 10, rain))["noisy"] > 0.9
    for degrade, fault in (
        (lambda x: narrowed(x, 16000), "narrow band"),
        (lambda x: in_room(x, hall), "reverberant"),
    ):
        found = shares(degrade)
        assert found.pop(fault) > 0.9 and found.total() < 0.2


def test_estimates_follow_the_truth_at_any_level_and_ignore_padding(speech):
    for snr_db in 10, 20, 30:
        assert estimate(noisy(speech, snr_db)).snr_db == pytest.approx(snr_db, abs=5)
    for rate in 8000, 16000:
        assert estimate(narrowed(speech, rate)).bandwidth_khz == pytest.approx(rate / 2000, abs=0.4)
    copy = noisy(speech, 10)
    assert estimate(copy / 100) == pytest.approx(estimate(copy), abs=0.01)
    assert estimate(np.pad(copy, RATE)) == pytest.approx(estimate(copy), abs=1)


@settings(max_examples=40)
@given(arrays(np.float32, st.integers(0, 30000), elements=st.floats(-1, 1, width=32)))
def test_any_signal_gives_finite_estimates_or_none(samples):
    with np.errstate(divide="raise", invalid="raise"):
        assert np.isfinite(estimate(samples) or 0).all()


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [("a.wav", 48000, 2, "FLOAT"), ("a.FLAC", 44100, 1, "PCM_24"), ("a.wav", 22050, 6, "PCM_16")],
)
def test_rate_channels_and_format_change_little(speech, tmp_path, name, rate, channels, subtype):
    copy = narrowed(noisy(speech, 25), 20000)
    soundfile.write(
        tmp_path / name, np.tile(soxr.resample(copy, RATE, rate)[:, None], channels), rate, subtype
    )
    found = measure(tmp_path / name, is_speech=True)
    assert found.estimates == pytest.approx(estimate(copy), abs=0.5)
    assert found.seconds == pytest.approx(len(speech) / RATE, abs=0.001)


def test_a_long_file_needs_no_more_memory_and_its_pauses_do_not_count(speech, tmp_path):
    peaks, pause = [], np.random.default_rng(0).normal(0, 5e-4, 20 * RATE)
    for repeats in 1, 6:
        samples = np.tile(np.concatenate([np.resize(speech, 10 * RATE), pause]), repeats)
        soundfile.write(tmp_path / "long.wav", samples, RATE)
        tracemalloc.start()
        found = measure(tmp_path / "long.wav", is_speech=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found.seconds == 30 * repeats and not faults(found.estimates, Limits())
    assert peaks[1] < 1.1 * peaks[0]


def test_every_file_is_kept_or_has_its_reason(corpus, speech, capsys):
    bad = {
        "noisy": noisy(speech, 15),
        "narrow band": narrowed(speech, 16000),
        "reverberant": in_room(speech),
        "silent": 0 * speech,
        "too short": speech[:9000],
        "unreadable": speech * np.nan,
    }
    for reason, samples in bad.items():
        soundfile.write(f"speech/{reason}.wav", samples, RATE, "FLOAT")
    Path("speech/text.wav").write_text("not audio")
    shutil.copy(corpus[0], os.fsdecode(b"speech/latin \xe9.wav"))
    Path("speech/link.wav").symlink_to("ann/0.wav")
    assert run("speech", "--json", "why.json") == 0

    account = json.loads(Path("why.json").read_text())
    reasons = {Path(entry["audio_path"]).stem: entry["reason"] for entry in account["dropped"]}
    assert all(reason in reasons.pop(reason) for reason in bad)
    assert reasons == {"text": "unreadable", "latin \udce9": "unreadable", "link": "listed twice"}
    assert account["totals"]["speech"]["kept"] == {
        "files": 5,
        "hours": pytest.approx(5 * len(speech) / RATE / 3600),
    }
    output = capsys.readouterr().out
    assert "dropped: narrow band" in output and "5 of 5 speech files name no speaker" in output
    assert list_audio(Path("out.jsonl"), "speech") == [str(Path(name).absolute()) for name in corpus[:5]]


def test_folders_kaldi_tables_and_manifests_give_the_same_list(corpus):
    labels = [Path(name).parts[1] if name.count("/") > 1 else None for name in corpus]
    rows = [(f"id{n}", name, labels[n]) for n, name in enumerate(corpus)]
    sexes = {"ann": "F", "bob": "Male"}
    manifest = [
        {"audio_path": name, "media_kind": "speech", "speaker_id": who, "gender": sexes[who], "text": "é\n"}
        for _, name, who in rows[:5]
    ]
    manifest += [{"audio_path": name, "media_kind": "noise", "class": what} for _, name, what in rows[5:]]
    files = {
        "wav.scp": [f"{key} {name}" for key, name, _ in rows[:5]],
        "noise.scp": [f"{key}\t{name}" for key, name, _ in rows[5:]],
        "utt2spk": [f"{key} {who}" for key, _, who in rows[:5]],
        "utt2class": [f"{key} {what.upper() if key == 'id5' else what}" for key, _, what in rows[5:-1]],
        "spk2gender": map(" ".join, sexes.items()),
        "all.jsonl": map(json.dumps, reversed(manifest)),
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines) + "\n", "utf-8-sig", newline="\r\n")

    def chosen(*arguments):
        assert run(*arguments) == 0
        return {Path(entry["audio_path"]) for entry in written()}

    by_kaldi = chosen("wav.scp", "--noise", "noise.scp")
    assert Counter(path.parent.name for path in by_kaldi) == {
        "ann": 1,
        "bob": 1,
        "rain": 2,
        "dog": 1,
        "noise": 1,
    }
    assert (
        chosen("speech", "--noise", "noise", "--folder-labels", "--max-speaker-minutes", "0.01") == by_kaldi
    )
    assert chosen("all.jsonl", "--noise", "all.jsonl", "--seed", "1") != by_kaldi
    assert chosen("all.jsonl", "--noise", "all.jsonl") == by_kaldi
    bob, _ = list_recordings(Path("out.jsonl"), "speech")
    assert (bob.speaker_id, bob.gender, bob.text) == ("bob", "Male", "é\n")
    assert len(chosen("speech", "--noise", "noise", "--max-speaker-minutes", "0.01")) == len(corpus)


def test_two_processes_write_the_same_list(corpus):
    lists = []
    for workers in 1, 2:
        curate(Settings(speech=[Path("speech")], out=Path("out.jsonl"), workers=workers))
        lists.append(Path("out.jsonl").read_bytes())
    assert lists[0] == lists[1] and lists[0].count(b"\n") == 5


def test_a_classifier_labels_only_what_has_no_class(corpus, monkeypatch, capsys):
    class HearsRain:
        def probabilities(self, samples, sample_rate, labels):
            assert "dog" in labels and len(samples) > sample_rate
            return np.array([label == "rain" for label in labels])

    monkeypatch.setattr("lrac_deploy.curate.classes.Clap", lambda source: HearsRain())
    assert run("--noise", "noise", "--folder-labels", "--clap", "--max-class-ratio", "inf") == 0
    (guessed,) = (entry for entry in written() if "class_is_model_labelled" in entry)
    assert (Path(guessed["audio_path"]).name, guessed["class"]) == ("stray.wav", "rain")
    assert "model-labelled" in capsys.readouterr().out


def candidates(kind, *rows):
    """From (seconds, speaker or class, gender)."""
    return [
        Candidate(Recording(str(number), None, label, gender, label), kind, seconds)
        for number, (seconds, label, gender) in enumerate(rows)
    ]


@given(
    st.lists(
        st.tuples(
            st.integers(1, 40), st.sampled_from([*"abcd", None]), st.sampled_from(["f", "m", "x", None])
        ),
        max_size=40,
    )
)
def test_balancing_keeps_its_limits_and_spares_the_unlabelled(rows):
    files = candidates("speech", *rows)
    cap_speakers(files, 0.5)
    for speaker in {row[1] for row in rows} - {None}:
        left = [file for file in kept(files, "speech") if file.recording.speaker_id == speaker]
        assert len(left) == 1 or 0 < total_seconds(left) <= 30
    assert not any(file.dropped for file in files if not file.recording.speaker_id)

    files = candidates("speech", *rows)
    notes = balance_sexes(files, 1)
    rarer, commoner = sorted(
        ([f for f in files if f.sex == sex] for sex in ("female", "male")), key=total_seconds
    )
    assert not any(file.dropped for file in files if file not in commoner)
    if total_seconds(rarer) >= 0.1 * total_seconds(rarer + commoner):
        assert abs(total_seconds(kept(commoner, "speech")) - total_seconds(rarer)) < 40
    else:
        assert "not balanced" in notes[-1] and not any(file.dropped for file in files)


def test_the_cut_falls_on_the_speaker_and_the_class_with_the_most():
    files = candidates("speech", *[(5, "talker", "m")] * 9, (5, "quiet", "m"), *[(5, "ann", "f")] * 3)
    balance_sexes(files, 1)
    assert Counter(file.recording.speaker_id for file in kept(files, "speech")) == {
        "talker": 2,
        "quiet": 1,
        "ann": 3,
    }
    files = candidates("noise", *((5, label, None) for label in "aaaaaaaaabbc"))
    balance_classes(files, 2)
    assert "".join(file.noise_class for file in kept(files, "noise")) == "aaaabbc"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give speech"),
        ("gone", "no such file"),
        ("speech --min-snr-db nan", "--min-snr-db must be from"),
        ("speech --max-sex-ratio 0.5", "--max-sex-ratio must be from 1"),
        ("speech --workers 0", "--workers must be"),
        ("speech --min-c50-db 99", "no speech is left, so nothing was written: 5 reverberant"),
        ("speech --out mine.jsonl", "is not a curated list"),
        ("speech --json mine.jsonl", "is not an account"),
        ("speech --json out.jsonl", "different files"),
        ("mine.jsonl --out mine.jsonl", "is an input"),
        ("speech --out list.wav", "must end in .jsonl"),
        ("speech --clap", "give --noise"),
        ("--noise noise --classes a,b", "give --clap"),
        ("--noise noise --clap --classes a,a", "two or more"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(corpus, capsys, arguments, message):
    Path("mine.jsonl").write_text(mine := '{"audio_path": "speech/ann/0.wav"}')
    assert run(*arguments.split()) == 2 and message in capsys.readouterr().err
    assert (
        sorted(map(str, Path().iterdir())) == ["mine.jsonl", "noise", "speech"]
        and Path("mine.jsonl").read_text() == mine
    )


FIELDS = st.sampled_from(["audio_path", "id", "speaker_id", "gender", "class", "text", "media_kind"])
VALUES = st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.lists(st.text(), max_size=1)


@settings(max_examples=60)
@given(st.dictionaries(FIELDS, VALUES), st.binary(max_size=30) | st.text(max_size=30).map(str.encode))
def test_any_labels_are_read_as_text_or_explained(tmp_path, fields, table):
    (tmp_path / "a.wav").touch()
    (tmp_path / "list.jsonl").write_text(json.dumps({"audio_path": "a.wav"} | fields))
    (tmp_path / "wav.scp").write_text("a a.wav")
    (tmp_path / "utt2spk").write_bytes(b"a " + table)
    for name in "list.jsonl", "wav.scp":
        with contextlib.suppress(InputError):
            (recording,) = list_recordings(tmp_path / name, "speech")
            assert isinstance(recording.speaker_id, str | None) and isinstance(recording.gender, str | None)
    assert list_audio(tmp_path / "wav.scp", "speech") == [str(tmp_path / "a.wav")]

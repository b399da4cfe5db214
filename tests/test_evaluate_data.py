"""Layouts, lists, labels, and the figures over a corpus."""

import contextlib
import json

import numpy as np
import pytest
from evaluating import write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.clips import mirrored
from lrac_deploy.evaluate.datasets import Dataset, read_corpus
from lrac_deploy.evaluate.labels import Trial, read_labels, read_trials
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.statistics import equal_error_rate, weighted_mean


def empty(*names):
    return dict.fromkeys(names, "")


def references(path, base):
    return {
        (condition, clip.name): None
        if isinstance(clip.reference, NotMeasured)
        else str(clip.reference.relative_to(base))
        for condition, clips in read_corpus(Dataset(path)).conditions.items()
        for clip in clips
    }


def labels(path, kind, **options):
    (clips,) = read_corpus(Dataset(path, **options)).conditions.values()
    return [clip.labels.get(kind) for clip in clips]


def test_lracs_layout_and_each_of_its_conditions(tmp_path):
    inputs = empty("clean/a.wav", "Noisy/a.wav", "Noisy/b.wav", "reverb/x/a.wav")
    write(tmp_path, inputs | empty("reference_noisy/a.flac", "Reference_Reverb/x/a.wav"))
    assert references(tmp_path, tmp_path) == {
        ("clean", "clean/a.wav"): "clean/a.wav",
        ("noisy", "Noisy/a.wav"): "reference_noisy/a.flac",
        ("noisy", "Noisy/b.wav"): None,
        ("reverb", "reverb/x/a.wav"): "Reference_Reverb/x/a.wav",
    }
    assert references(tmp_path / "reverb", tmp_path) == {("reverb", "x/a.wav"): "Reference_Reverb/x/a.wav"}


def test_references_are_never_taken_for_inputs(tmp_path):
    write(tmp_path, empty("track_1/noisy/a.wav", "track_1/reference_noisy/a.wav"))
    with pytest.raises(InputError, match="reference_noisy holds references"):
        references(tmp_path, tmp_path)


def test_a_folder_named_clean_among_others_is_not_lracs_layout(tmp_path):
    write(tmp_path, empty("clean/a.wav", "other/a.wav"))
    assert list(references(tmp_path, tmp_path)) == [("all", "clean/a.wav"), ("all", "other/a.wav")]


def test_a_kaldi_list_brings_references_and_text_by_id(tmp_path):
    lists = {
        "wav.scp": "\ufeffu1 in/my talk.wav\r\nu2 in/b.wav\r\n",
        "reference.scp": "u2 dry/1.wav\nu1 dry/2.wav\n",
        "text": "u2 second one\r\nu1\r\n",
    }
    write(tmp_path, lists | empty("in/my talk.wav", "in/b.wav", "dry/1.wav", "dry/2.wav", "out/u2.wav"))
    assert list(references(tmp_path / "wav.scp", tmp_path).values()) == ["dry/2.wav", "dry/1.wav"]
    assert labels(tmp_path / "wav.scp", "transcripts") == [None, "second one"]
    clips = read_corpus(Dataset(tmp_path / "wav.scp")).conditions["all"]
    assert mirrored(clips, tmp_path / "out")[1] == tmp_path / "out/u2.wav"


def test_a_manifest_brings_text_and_pairs_by_its_whole_path(tmp_path):
    entries = [
        {"audio_path": "speech/en/a.wav", "text": "hi"},
        {"audio_path": "n.wav", "media_kind": "noise"},
    ]
    write(tmp_path, {"list.jsonl": "\n".join(map(json.dumps, entries))})
    write(tmp_path, empty("speech/en/a.wav", "out/speech/en/a.wav"))
    (clip,) = read_corpus(Dataset(tmp_path / "list.jsonl")).conditions["all"]
    assert clip.labels == {"transcripts": "hi"}
    assert mirrored([clip], tmp_path / "out") == [tmp_path / "out/speech/en/a.wav"]


def test_codec_superbs_data_sets_bring_their_labels(tmp_path):
    write(tmp_path, empty("Libri/1/2/1-2-0.flac", "Libri/1/2/1-2-1.flac", "ESC/audio/1-7-A-0.wav"))
    write(tmp_path, empty("ravdess/angry-03.wav", "ravdess/other.wav"))
    table = "filename,fold,target,category\n1-7-A-0.wav,1,0,dog\n1-9-A-1.wav,1,1,sea_waves\n"
    write(
        tmp_path, {"Libri/1/2/1-2.trans.txt": "1-2-1 THERE\n1-2-0 HELLO YOU\n", "ESC/meta/esc50.csv": table}
    )
    assert labels(tmp_path / "Libri", "transcripts") == ["HELLO YOU", "THERE"]
    assert labels(tmp_path / "ravdess", "emotions") == ["angry", None]
    assert labels(tmp_path / "ESC", "events") == labels(tmp_path / "ESC/audio", "events") == ["dog"]
    assert read_corpus(Dataset(tmp_path / "ESC")).classes == ("dog", "sea_waves")


def test_a_label_that_fits_two_clips_goes_to_neither(tmp_path):
    write(tmp_path, empty("s/a/1.wav", "s/b/1.wav") | {"labels.txt": "1.wav sad\nb\\1.WAV happy\n"})
    assert labels(tmp_path / "s", "emotions", emotions=tmp_path / "labels.txt") == [None, "happy"]


@pytest.mark.parametrize(
    "name, text",
    [
        ("l.txt", "\ufeff# notes\r\na.wav\t rain, heavy \r\n\r\n"),
        ("l.CSV", '\ufeffFile,Label\r\na.wav,"rain, heavy"\r\n,\r\n'),
        ("l.csv", "label;filename\nrain, heavy;a.wav"),
        ("l.tsv", "id\ttext\ra.wav\train, heavy\r"),
    ],
)
def test_labels_as_people_save_them(name, text, tmp_path):
    assert read_labels(write(tmp_path, {name: text}) / name) == {"a.wav": "rain, heavy"}


def test_trials_as_voxceleb_and_kaldi_write_them(tmp_path):
    write(tmp_path, {"trials": "1 a b\r\n0 a c\n1 2 nontarget\n"})
    assert read_trials(tmp_path / "trials") == [
        Trial(True, "a", "b"),
        Trial(False, "a", "c"),
        (False, "1", "2"),
    ]


PIECES = [b"file", b"label", b"1", b"target", b"\xff\xfe", *(bytes([byte]) for byte in b' ,;"\r\n\t\0#')]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES)).map(b"".join) | st.binary(), st.sampled_from([b"", b"file,label\n"]))
def test_any_bytes_are_read_or_refused(tmp_path, content, header):
    for name in "labels.txt", "labels.csv":
        (tmp_path / name).write_bytes(header + content)
        with contextlib.suppress(InputError):
            assert all("\r" not in label for label in read_labels(tmp_path / name).values())
        with contextlib.suppress(InputError):
            assert all(trial.first and trial.second for trial in read_trials(tmp_path / name))


def test_the_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(0).normal(3, 0.5, 400)
    mean, (low, high) = weighted_mean([(value, 1) for value in values])
    assert low < mean < high and high - low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    assert weighted_mean([(100, 1), (0, 9)]).value == 10 and weighted_mean([(2, 1)]) == (2, None)


def test_the_equal_error_rate():
    rng = np.random.default_rng(0)
    _, (low, high) = equal_error_rate(rng.normal(2, 1, 1000), rng.normal(0, 1, 2000))
    assert low < 100 * norm.cdf(-1) < high < low + 4
    cases = {
        ((3, 4), (1, 2)): 0,
        ((1, 2), (3, 4)): 100,
        ((1, 1), (1, 1)): 50,
        ((2, 4, 5, 6), (0, 1, 1, 3)): 25,
    }
    assert {case: equal_error_rate(*case).value for case in cases} == cases
    with pytest.raises(NotMeasured):
        equal_error_rate([1], [])

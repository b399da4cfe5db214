"""The command and its pipeline: systems, pairing, resuming, and what could not be scored."""

import json
import shutil

import numpy as np
import pesq
import pytest
import soundfile
import soxr
from evaluating import RATE, hiss, utterance, write

from lrac_deploy import BundleCodec, CodedFolder, Dataset, Uncoded, evaluate_codecs, resynthesize_files
from lrac_deploy.cli.main import main
from lrac_deploy.evaluate import hearing
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.export.bundle import Bundle, sha256
from lrac_deploy.model.model import Model


@pytest.fixture
def speech(tmp_path):
    return write(tmp_path / "speech", {"ann/1.wav": utterance(0), "bob/1.wav": utterance(5)})


@pytest.fixture
def evaluate(tmp_path):
    def groups(data, *systems, metrics="pesq"):
        return evaluate_codecs(data, systems, metrics, cache=tmp_path / "cache", workers=1).groups

    return groups


@pytest.fixture
def command(tmp_path):
    def run(*arguments):
        return main(["evaluate", "--cache", str(tmp_path / "cache"), "--workers", "1", *map(str, arguments)])

    return run


def scores(group, metric="pesq"):
    return {file.name: file.scores.get(metric) for file in group.files}


def test_the_command_scores_what_resynthesize_writes(speech, tiny_bundle, tmp_path, command, capsys):
    outputs = "--json", tmp_path / "out.json", "--workers", 2
    assert command(speech, "--bundle", tiny_bundle.path, "--kbps", 16, *outputs) == 0
    document = json.loads((tmp_path / "out.json").read_text())
    written = resynthesize_files(speech, tmp_path / "coded", tiny_bundle, kbps=16)
    wanted = [
        pesq.pesq(RATE, utterance(number), soxr.resample(*soundfile.read(file), RATE), "wb")
        for number, file in zip((0, 5), written, strict=True)
    ]
    assert document["mean"]["pesq"] == pytest.approx(np.mean(wanted), abs=0.02)
    assert document["interval"]["pesq"] == pytest.approx(sorted(wanted), abs=0.02)
    assert f"{document['mean']['stoi']:.3f}" in capsys.readouterr().out


def test_each_system_condition_and_rate_is_a_group(speech, tiny_bundle, tmp_path, command):
    write(tmp_path, {"noise.wav": hiss(np.zeros(3000, np.float32), 0.1)})
    systems = "--bundle", tiny_bundle.path, "--backend", "float,c", "--kbps", "16,32", "--uncoded"
    outputs = "--json", tmp_path / "out.json", "--report", tmp_path / "out.html"
    assert command(speech / "ann", *systems, "--noise", tmp_path / "noise.wav", *outputs) == 0
    document = json.loads((tmp_path / "out.json").read_text())
    means = {(g["system"], g["condition"], g["kbps"]): g["mean"]["pesq"] for g in document["groups"]}
    assert len(means) == 10 and "mean" not in document
    assert means["uncoded", "clean", None] > means["c", "clean", 32] > means["c", "noisy", 32]
    assert means["c", "clean", 16] != means["c", "clean", 32]
    assert f"{means['float', 'noisy', 16]:.3f}" in (tmp_path / "out.html").read_text("utf-8")


def test_files_pair_by_relative_path_however_they_were_saved(speech, tmp_path, evaluate):
    quiet, loud = hiss(utterance(0), 0.001), hiss(utterance(5), 0.01)
    coded = write(tmp_path / "coded", {"1.wav": loud, "a/first.wav": loud, "bob/1.wav": loud})
    write(coded, {"ann/1.FLAC": np.stack([soxr.resample(quiet, RATE, 44100)] * 2, 1)}, 44100)
    (group,) = evaluate(speech, CodedFolder(coded))
    wanted = pesq_score(utterance(0), quiet, RATE), pesq_score(utterance(5), loud, RATE)
    assert list(scores(group).values()) == pytest.approx(wanted, abs=0.1)


def test_what_cannot_be_scored_is_counted_and_named(tmp_path, command, capsys):
    clip, names = utterance(0), ["good", "missing", "damaged", "silent", "empty", "short", "[b]nan"]
    speech = write(
        tmp_path / "speech", {f"{name}.wav": clip for name in names} | {"short.wav": clip[8000:8900]}
    )
    outputs = {"good": hiss(clip, 0.003), "damaged": "RIFF", "silent": 0 * clip, "empty": clip[:0]}
    coded = write(
        tmp_path / "coded", {f"{n}.wav": x for n, x in (outputs | {"short": clip[8009:8900]}).items()}
    )
    soundfile.write(coded / "[b]nan.wav", clip * np.nan, RATE, "FLOAT")
    assert command(speech, "--coded", coded, "--metrics", "PESQ, sdr", "--json", tmp_path / "out.json") == 0
    (group,) = json.loads((tmp_path / "out.json").read_text())["groups"]
    files = {file["name"].removesuffix(".wav"): file for file in group["files"]}
    assert group["mean"] == files.pop("good")["scores"] and group["scored"] == {"pesq": 1, "sdr": 1}
    reasons = "no such file", "cannot be read", "silent", "no audio", "quarter of a second", "NaN"
    for name, reason in zip(names[1:], reasons, strict=True):
        assert not files[name]["scores"] and all(
            reason in files[name]["not_scored"][m] for m in group["mean"]
        )
    printed = capsys.readouterr().out
    assert "1 of 7" in printed and "Not scored: 6 files" in printed and "[b]nan.wav" in printed


def test_an_output_that_stops_early_pays_for_it(speech, tmp_path, evaluate):
    coded = write(tmp_path / "coded", {"1.wav": utterance(0)[: RATE // 2]})
    assert evaluate(speech / "ann", CodedFolder(coded), metrics="stoi")[0].mean["stoi"] < 0.6


def test_an_interrupted_run_resumes(speech, tiny_bundle, evaluate, monkeypatch, tmp_path):
    answered, answer = [], hearing._answer

    def interrupted_once(place, judge, files):
        answered.append(files[0].parent.name)
        if len(answered) == 2:
            raise KeyboardInterrupt
        answer(place, judge, files)

    monkeypatch.setattr(hearing, "_answer", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        evaluate(speech, BundleCodec(tiny_bundle))
    monkeypatch.setattr(BundleCodec, "code", None)
    resumed = evaluate(speech, BundleCodec(tiny_bundle))
    assert answered == ["ann", "bob", "bob"] and resumed[0].scored == {"pesq": 2}
    next((tmp_path / "cache").rglob("*.json")).write_text("")
    assert evaluate(speech, BundleCodec(tiny_bundle)) == resumed and len(answered) == 4


def test_other_audio_under_the_same_name_is_scored_again(speech, tiny_bundle, evaluate):
    before = scores(evaluate(speech, BundleCodec(tiny_bundle))[0])
    for old, new in ("ann", "swap"), ("bob", "ann"), ("swap", "bob"):
        (speech / old).rename(speech / new)
    write(speech, {"bob/1.wav": utterance(10)})
    after = scores(evaluate(speech, BundleCodec(tiny_bundle))[0])
    assert after["ann/1.wav"] == before["bob/1.wav"] and after["bob/1.wav"] not in before.values()


def test_another_model_or_edited_code_in_the_same_place_is_run_again(speech, tiny_bundle, evaluate, tmp_path):
    path = shutil.copytree(tiny_bundle.path, tmp_path / "bundle")

    def coded(backend):
        return evaluate(speech / "ann", BundleCodec(Bundle(path), backend))[0].files[0].coded

    before = {backend: coded(backend) for backend in ("float", "onnx")}
    (path / "onnx/notes.txt").write_text("edited")
    assert coded("onnx") != before["onnx"] and coded("float") == before["float"]

    weights = {key: value * np.float32(0.9) for key, value in tiny_bundle.model.weights.items()}
    Model(tiny_bundle.model.config, weights).save(path / "model.safetensors")
    manifest = json.loads((path / "manifest.json").read_text())
    manifest["files"]["model.safetensors"] = sha256(path / "model.safetensors")
    (path / "manifest.json").write_text(json.dumps(manifest))
    assert coded("float").read_bytes() != before["float"].read_bytes()


def test_built_conditions_are_seeded_and_do_not_depend_on_the_other_clips(speech, tmp_path, evaluate):
    room = np.zeros(2000, np.float32)
    room[[300, 1500]] = 0.9, 0.4
    write(tmp_path, {"noise/late.wav": np.pad(hiss(0 * room, 0.1), (40000, 0)), "room.wav": room})

    def heard(**options):
        data = Dataset(speech, noise=tmp_path / "noise", rir=tmp_path / "room.wav", snr_db=(5, 15), **options)
        groups = evaluate(data, Uncoded(), metrics="stoi")
        return {group.condition: soundfile.read(group.files[-1].coded)[0] for group in groups}

    first = heard()
    clean = first["clean"]
    assert 5 < 10 * np.log10(np.sum(clean**2) / np.sum((first["noisy"] - clean) ** 2)) < 15
    echoed = clean + 0.4 / 0.9 * np.pad(clean, (1200, 0))[: len(clean)]
    assert np.allclose(first["reverb"], echoed * clean.std() / echoed.std(), atol=2e-3)
    shutil.rmtree(tmp_path / "cache")
    shutil.rmtree(speech / "ann")
    assert np.array_equal(heard()["noisy"], first["noisy"])
    assert not np.array_equal(heard(seed=1)["noisy"], first["noisy"])


def test_sdr_forgives_a_filter_and_the_mel_loss_is_the_challenges(tmp_path, evaluate):
    clip = hiss(utterance(0), 0.01)
    speech = write(tmp_path / "speech", {"1.wav": clip})
    delayed = write(tmp_path / "delayed", {"1.wav": hiss(np.pad(-clip, (20, 0)), 0.005)})
    assert evaluate(speech, CodedFolder(delayed), metrics="sdr")[0].mean["sdr"] == pytest.approx(20, abs=1.5)

    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    wanted = 0
    for window, bands in (2048, 150), (512, 80):
        filters = mel_filter_bank(window // 2 + 1, bands, 0, RATE / 2, RATE, "slaney", "slaney")
        first, second = (
            spectrogram(soundfile.read(file)[0][: len(clip)], window_function(window), window, window // 4).T
            @ filters
            for file in (speech / "1.wav", delayed / "1.wav")
        )
        wanted += np.abs(np.log10(first**2 / second**2)).mean() + np.abs(first - second).mean()
    (group,) = evaluate(speech, CodedFolder(delayed), metrics="mel_loss")
    assert group.mean["mel_loss"] == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("speech --metrics pesq,mos", "no metric 'mos'"),
        ("speech --kbps 7", "not trained for 7 kbps"),
        ("speech --backend gpu", "no gpu back end"),
        ("nowhere", "nowhere: no such file"),
        ("speech --model wisper=x", "no model 'wisper'"),
        ("speech --metrics utmos --model utmos=./nothing", "./nothing: no such file"),
        ("speech --coded speech/ann", "pair by relative path"),
        ("speech --coded speech --noise speech", "leave out --noise"),
        ("speech --noise speech --snr-db 9 3", "from low to high"),
        ("speech --trials notes.txt", "notes.txt, line 1: expected 1 or 0"),
        ("speech --transcripts notes.txt", "names none of the clips"),
        ("speech --json notes.txt", "notes.txt exists and is not"),
        ("speech --workers 0", "1 or more"),
        ("notes.wav", "no file could be coded"),
    ],
)
def test_bad_input_is_named(arguments, message, speech, tiny_bundle, command, monkeypatch, capsys):
    monkeypatch.chdir(write(speech.parent, {"notes.txt": "my own notes", "notes.wav": "no audio"}))
    assert command(*arguments.split(), "--bundle", tiny_bundle.path) == 2
    assert message in capsys.readouterr().err

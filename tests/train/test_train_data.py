import json
import shutil

import numpy as np
import pytest
import soundfile
import torch

from lrac_deploy.audio import rms
from lrac_deploy.errors import InputError
from lrac_deploy.train import data
from lrac_deploy.train.corpus import read_corpora
from lrac_deploy.train.data import Augmentation, Corpus, Crops, read_excerpt
from lrac_deploy.train.settings import Settings
from lrac_deploy.train.sources import list_audio


def crops(sounds, length=24000, **augmentation):
    corpus = Corpus(*([list_audio(sounds / kind, kind)] for kind in ("speech", "noise", "rir")))
    return Crops(corpus, Augmentation(**augmentation), 24000, length, [0])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_folders_kaldi_lists_and_manifests_give_the_same_files(sounds, tmp_path, newline):
    shutil.copytree(sounds / "speech", tmp_path / "my speech é")
    files = list_audio(tmp_path / "my speech é", "speech")
    names = [f"my speech é/{number}.wav" for number in range(5)]
    entries = [{"id": "n", "audio_path": "noise.wav", "media_kind": "noise"}]
    entries += [{"id": name, "audio_path": name, "media_kind": "speech", "gender": None} for name in names]
    lists = {
        "wav.scp": [f"id{i}\t{name} " for i, name in enumerate(names)],
        "all.jsonl": map(json.dumps, entries),
    }
    (tmp_path / "lists").mkdir()
    for name, lines in lists.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n\n", "utf-8-sig", newline=newline)
        assert list_audio(tmp_path / name, "speech") == files
        assert list_audio((tmp_path / name).rename(tmp_path / "lists" / name), "speech", tmp_path) == files


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "lists no speech"),
        (b"a sox a.sph -t wav - |", "line 1: commands"),
        (b"a a.wav\nlonely", "line 2: expected an id and a path"),
        (b'{"id": "a"}', "line 1: audio_path"),
        (b'{"audio_path": "a.wav"', "line 1"),
        (b"a gone.wav", "none of its files exists"),
        (b"\xff\xfe\x00", "UTF-8"),
    ],
)
def test_a_bad_list_is_explained(tmp_path, content, message):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list_audio(tmp_path / "list", "speech")


def test_held_out_files_are_not_trained_on(sounds, tmp_path):
    corpus, held_out = read_corpora(Settings(speech=[sounds / "speech"], out=tmp_path), enhances=False)
    assert len(held_out.speech[0]) == 1
    assert sorted(corpus.speech[0] + held_out.speech[0]) == list_audio(sounds / "speech", "speech")


def test_unusable_files_are_named_once_and_skipped(sounds, tmp_path, monkeypatch):
    (tmp_path / "text.wav").write_text("not audio")
    for name, samples in {"empty": [], "silent": np.zeros(99), "nan": [np.nan]}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 24000, "FLOAT")
    bad = [*list_audio(tmp_path, "speech"), str(tmp_path / "gone.wav")]
    named = []
    monkeypatch.setattr(data.log, "warning", lambda _, error: named.append(str(error).split()[0]))
    batch = Crops(Corpus([[*bad, str(sounds / "speech/0.wav")]]), Augmentation(), 24000, 4800, [0]).batch(
        0, 40
    )
    assert batch.inputs.abs().amax(1).min() > 0.01
    assert sorted(named) == sorted(bad)
    with pytest.raises(InputError, match="holds usable audio"):
        Crops(Corpus([bad]), Augmentation(), 24000, 4800, [0]).batch(0, 1)


def test_a_long_stereo_file_is_read_in_part_and_resampled(tmp_path):
    ramp = np.linspace(0, 2, 60 * 8000)
    soundfile.write(tmp_path / "long.wav", np.stack([ramp, 2 * ramp], 1), 8000, "FLOAT")
    excerpt = read_excerpt(str(tmp_path / "long.wav"), 24000, 1)
    assert len(excerpt) == data.EXCERPT_SECONDS * 24000
    assert excerpt[-2400] == pytest.approx(3, abs=0.02)


def test_memory_does_not_grow_with_the_audio_seen(sounds, monkeypatch):
    monkeypatch.setattr(data, "POOL_CLIPS", 4)
    source = crops(sounds, 240)
    for number in range(50):
        source.batch(number, 12)
    cache = source.speech.clip.cache_info()
    assert cache.misses > 40
    assert cache.currsize == 8


def test_levels_span_their_range(sounds):
    levels = (
        20 * crops(sounds, levels_dbfs=(-46, -24, -16)).batch(0, 200).inputs.square().mean(1).sqrt().log10()
    )
    assert -46 <= levels.min() < -42
    assert -19 < levels.max() <= -16


def test_noise_is_added_to_the_input_alone_at_its_snr(sounds):
    noisy, clean = (crops(sounds, noise_probability=p, snr_db=(5, 5)).batch(0, 4) for p in (1, 0))
    assert torch.equal(noisy.targets, clean.targets)
    snr = 20 * np.log10(rms(noisy.targets.numpy()) / rms((noisy.inputs - noisy.targets).numpy()))
    assert snr == pytest.approx(5, abs=0.2)


def test_the_target_keeps_50_ms_of_reflections(sounds, tmp_path):
    soundfile.write(tmp_path / "click.wav", np.r_[0.5, np.zeros(4799)], 24000)
    corpus = Corpus([[str(tmp_path / "click.wav")]], rirs=[[str(sounds / "rir/room.wav")]])
    heard, target, _ = Crops(corpus, Augmentation(reverb_probability=1), 24000, 4800, [0]).batch(0, 1)
    torch.testing.assert_close(target[0, :1200], heard[0, :1200])
    assert target[0, 1200:].abs().max() < 1e-6 < 0.01 < heard[0, 1200:].abs().max()

import os

import numpy as np
import pytest
import soundfile
import soxr
from using import cli, snr_db, speech

from lrac_deploy import InputError, read_audio, resynthesize_files


def tone(sample_rate):
    return 0.4 * np.sin(2 * np.pi * 440 * np.arange(sample_rate // 2) / sample_rate)


@pytest.mark.parametrize(
    ("container", "subtype", "sample_rate", "channels"),
    [
        ("WAV", "PCM_U8", 8000, 1),
        ("WAV", "ULAW", 8000, 1),
        ("WAV", "PCM_16", 11025, 2),
        ("WAVEX", "PCM_24", 96000, 6),
        ("WAV", "PCM_32", 192000, 1),
        ("WAV", "FLOAT", 24000, 2),
        ("WAV", "DOUBLE", 32000, 1),
        ("FLAC", "PCM_24", 44100, 2),
        ("OGG", "VORBIS", 22050, 2),
        ("OGG", "OPUS", 48000, 1),
        ("MP3", "MPEG_LAYER_III", 44100, 2),
        ("AIFF", "PCM_16", 16000, 1),
    ],
)
def test_every_usual_format_gives_the_same_sound(tmp_path, container, subtype, sample_rate, channels):
    path = tmp_path / "misnamed.raw"
    soundfile.write(
        path, np.tile(tone(sample_rate)[:, None], channels), sample_rate, subtype, format=container
    )
    samples = read_audio(path, 24000)
    assert samples.dtype == np.float32 and abs(len(samples) - 12000) <= 1
    assert snr_db(tone(24000)[1000:11000], samples[1000:11000]) > 25


def test_blocks_join_without_a_seam(tmp_path):
    samples = np.resize(speech(16000, 1), 16000 * 20)
    soundfile.write(tmp_path / "long.wav", samples, 16000, "FLOAT")
    assert np.allclose(
        read_audio(tmp_path / "long.wav", 24000), soxr.resample(samples, 16000, 24000), atol=1e-5
    )


def test_a_messy_folder_is_mirrored_and_conversions_are_said_once(tmp_path, tiny_bundle, capsys):
    source, output = tmp_path / "in", tmp_path / "out"
    (source / "Größe 大/folder.wav").mkdir(parents=True)
    latin = os.fsdecode(b"caf\xe9.wav")
    for name in "A.WAV", "Größe 大/b.Flac", "c.MP3", "d.aiff", latin:
        soundfile.write(
            bytes(source / name), np.tile(tone(44100)[:, None], 2), 44100, format=name.split(".")[1]
        )
    for stray in "notes.txt", ".DS_Store", "._A.WAV":
        (source / stray).write_text("not audio")
    assert cli("resynthesize", source, output, "--bundle", tiny_bundle.path) == 0
    written = {str(path.relative_to(output)) for path in output.rglob("*") if path.is_file()}
    assert written == {"A.WAV", "Größe 大/b.Flac", "c.wav", "d.aiff", latin}
    assert all(snr_db(tone(8000), read_audio(output / name, 8000)) > 3 for name in written)
    assert capsys.readouterr().err.count("Converting 44100 Hz stereo audio to 8000 Hz mono") == 1


def test_one_bad_file_does_not_stop_a_folder(tmp_path, tiny_bundle):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.wav").touch()
    soundfile.write(tmp_path / "in/b.wav", tone(8000), 8000)
    with pytest.raises(InputError, match=r"1 of 2 files(.|\n)*a\.wav"):
        resynthesize_files(tmp_path / "in", tmp_path / "out", tiny_bundle)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.wav"]


@pytest.mark.parametrize("backend", ["float", "c", "onnx", "tflite"])
@pytest.mark.parametrize("length", [0, 1, 801])
def test_silence_of_any_length_stays_silent(tmp_path, tiny_bundle, backend, length):
    soundfile.write(tmp_path / "in.wav", np.zeros(length), 8000)
    resynthesize_files(tmp_path / "in.wav", tmp_path / "out.aiff", tiny_bundle, backend)
    output = read_audio(tmp_path / "out.aiff", 8000)
    assert len(output) == length and np.abs(output).max(initial=0) < 0.01


def test_audio_over_full_scale_is_clipped_and_said_so(tmp_path, tiny_bundle, capsys):
    for name, samples in ("loud", tone(8000) * 1e30), ("clipped", (tone(8000) * 1e30).clip(-1, 1)):
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000, "FLOAT")
        assert cli("encode", tmp_path / f"{name}.wav", tmp_path / name, "--bundle", tiny_bundle.path) == 0
        assert ("Clipping" in capsys.readouterr().err) == (name == "loud")
    assert (tmp_path / "loud").read_bytes() == (tmp_path / "clipped").read_bytes()


@pytest.mark.parametrize(
    ("value", "sample_rate", "cause"), [(np.nan, 8000, "NaN"), (-np.inf, 8000, "NaN"), (0, 1, "rate of 1 Hz")]
)
def test_senseless_audio_is_refused_and_leaves_no_output(tmp_path, tiny_bundle, value, sample_rate, cause):
    soundfile.write(tmp_path / "in.wav", np.append(np.zeros(90_000), value), sample_rate, "FLOAT")
    with pytest.raises(InputError, match=cause):
        resynthesize_files(tmp_path / "in.wav", tmp_path / "out.wav", tiny_bundle)
    assert [path.name for path in tmp_path.iterdir()] == ["in.wav"]


def test_an_empty_flac_is_never_written_unreadable(tmp_path, tiny_bundle):
    soundfile.write(tmp_path / "in.wav", np.zeros(0), 8000)
    with pytest.raises(InputError, match="FLAC cannot"):
        resynthesize_files(tmp_path / "in.wav", tmp_path / "out.flac", tiny_bundle)

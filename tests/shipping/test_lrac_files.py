import io
import os
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from using import COMMAND, cli, speech

from lrac_deploy import InputError, decode_file, encode_file, resynthesize_files
from lrac_deploy.container import HEADER_BYTES, read_header, write_header


@pytest.fixture
def folder(tmp_path, tiny_bundle, monkeypatch):
    """The current one, with `in.wav` and its `in.lrac`."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("in.wav", speech(8000, 0.01), 8000)
    encode_file("in.wav", "in.lrac", tiny_bundle)
    return tmp_path


@pytest.mark.parametrize("length", [0, 1, 239, 241, 24000 * 11 + 7])
@pytest.mark.parametrize("kbps", [1, 6])
def test_a_round_trip_equals_resynthesis(tmp_path, track1_bundle, length, kbps):
    source, coded, decoded, direct = (tmp_path / name for name in ("a.wav", "a.lrac", "b.wav", "c.wav"))
    soundfile.write(source, np.resize(speech(24000, 1), length), 24000)
    assert cli("encode", source, coded, "--bundle", track1_bundle.path, "--kbps", kbps) == 0
    assert cli("decode", coded, decoded, "--bundle", track1_bundle.path) == 0
    resynthesize_files(source, direct, track1_bundle, kbps=kbps)
    assert soundfile.info(decoded).frames == length and decoded.read_bytes() == direct.read_bytes()
    assert coded.stat().st_size == HEADER_BYTES + np.ceil(np.ceil(length / 240 + 2) * kbps * 10 / 8)


def test_the_layout_is_the_documented_one(folder, tiny_bundle):
    content = Path("in.lrac").read_bytes()
    frames, fingerprint = 10 + tiny_bundle.codec.delay_samples // 8, tiny_bundle.manifest.model_fingerprint
    lengths = frames.to_bytes(8, "little") + (80).to_bytes(8, "little")
    assert content[:31] == b"LRAC\x01" + bytes.fromhex(fingerprint) + bytes([4, 8]) + lengths
    assert len(content) == HEADER_BYTES + 4 * frames


def test_every_cut_and_every_flipped_bit_is_named(folder):
    content = Path("in.lrac").read_bytes()
    for length in range(len(content)):
        with pytest.raises(InputError, match="cut short" if length else "empty"):
            read_header(io.BytesIO(content[:length]), "file")
    for bit in range(8 * len(content)):
        damaged = (int.from_bytes(content, "little") ^ 1 << bit).to_bytes(len(content), "little")
        with pytest.raises(InputError, match="damaged" if bit >= 32 else r"not an \.lrac"):
            read_header(io.BytesIO(damaged), "file")
    with pytest.raises(InputError, match="bytes in place of"):
        read_header(io.BytesIO(content + b"\0"), "file")


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from(["stages", "code_bits", "frames", "samples"]), st.integers(0, 90), max_size=3
    ),
    st.sampled_from([0, 0, 0, 2**63]),
    st.randoms(),
)
def test_forged_files_decode_or_are_refused(folder, tiny_bundle, fields, extra_samples, rng):
    """Their checksums are right, so they reach the checks behind those."""
    with Path("in.lrac").open("rb") as file:
        header = read_header(file, "file")._replace(**fields)
    header = header._replace(samples=header.samples + extra_samples)
    payload = rng.randbytes(min((header.frames * header.stages * header.code_bits + 7) // 8, 4000))
    with Path("forged.lrac").open("wb") as file:
        write_header(file, header, zlib.crc32(payload))
        file.write(payload)
    try:
        assert decode_file("forged.lrac", "out.wav", tiny_bundle) == soundfile.info("out.wav").frames
    except InputError as error:
        assert fields or extra_samples, error


def test_the_wrong_bundle_is_named(folder, tiny_bundle, track1_bundle, capsys):
    assert cli("decode", "in.lrac", "out.wav", "--bundle", track1_bundle.path) == 2
    said = capsys.readouterr().err
    assert tiny_bundle.manifest.model_fingerprint in said and track1_bundle.manifest.model_fingerprint in said
    assert not Path("out.wav").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("encode in.lrac in.wav", "in.wav exists and is not an .lrac file"),
        ("encode in.wav in.wav", "in.wav exists and is not an .lrac file"),
        ("encode in.lrac in.lrac", "cannot be read as audio"),
        ("encode in.wav in.lrac --kbps 3", "its rates are 16, 32"),
        ("encode absent.wav in.lrac", "No such file"),
        ("encode . in.lrac", "directory"),
        ("encode in.wav .", "is a folder"),
        ("decode in.wav out.wav", "not an .lrac file"),
        ("decode in.lrac in.lrac", "is the input"),
        ("decode in.lrac out.mp3", "must end in"),
        ("resynthesize in.wav in.wav", "is the input"),
    ],
)
def test_mistakes_are_named_and_cost_nothing(folder, tiny_bundle, capsys, arguments, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli(*arguments.split(), "--bundle", tiny_bundle.path) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_standard_streams(folder, tiny_bundle):
    def piped(command, content):
        words = [*COMMAND, command, "-", "-", "--bundle", tiny_bundle.path]
        return subprocess.run(words, input=content, capture_output=True, check=True).stdout

    soundfile.write("in.flac", soundfile.read("in.wav", dtype="int16")[0], 8000)
    decode_file("in.lrac", "out.wav", tiny_bundle)
    assert piped("encode", Path("in.flac").read_bytes()) == Path("in.lrac").read_bytes()
    assert piped("decode", Path("in.lrac").read_bytes()) == Path("out.wav").read_bytes()
    assert piped("resynthesize", Path("in.wav").read_bytes()) == Path("out.wav").read_bytes()


def test_named_pipes_and_a_wav_of_unknown_length(folder, tiny_bundle):
    content = bytearray(Path("in.wav").read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4  # As a recorder writes it to a pipe.
    os.mkfifo("source")
    os.mkfifo("sink")
    with ThreadPoolExecutor() as pool:
        pool.submit(Path("source").write_bytes, content)
        pool.submit(encode_file, "source", "sink", tiny_bundle)
        assert Path("sink").read_bytes() == Path("in.lrac").read_bytes()
    assert Path("sink").is_fifo()

"""Signals, full disks and rivals never cost the previous output."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile
from models import noise, speech_model, write_checkpoint
from using import COMMAND, cli

from lrac_deploy import Bundle, InputError, export_bundle
from lrac_deploy.export import drafts, pipeline

QUICK = {"track": 1, "target": "host", "precision": "float32", "formats": ["tflite"]}
EXPORT = [
    "export",
    "--track",
    "1",
    "--target",
    "host",
    "--precision",
    "float32",
    "--format",
    "tflite",
    "--out",
]
SIGNALLED = """
import os, signal, sys
from lrac_deploy.cli.main import main
from lrac_deploy.export import pipeline
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
pipeline.write_tflite = lambda *_: signal.raise_signal(int(sys.argv[1]))
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def previous(tmp_path, tiny_bundle):
    return shutil.copytree(tiny_bundle.path, tmp_path / "bundle")


def is_still(path, bundle):
    return Bundle(path).manifest == bundle.manifest and not Bundle(path).changed_files()


def with_room_for(size, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return subprocess.run([*COMMAND, *arguments], preexec_fn=limit, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_the_previous_bundle(tmp_path, previous, tiny_bundle, sent, status):
    result = subprocess.run(
        [sys.executable, "-c", SIGNALLED, str(sent.value), *EXPORT, previous], capture_output=True
    )
    assert result.returncode == status and b"Traceback" not in result.stderr
    assert is_still(previous, tiny_bundle)
    assert len(list(tmp_path.iterdir())) == 1 + (sent == signal.SIGKILL)
    assert not export_bundle(out=previous, **QUICK).changed_files()
    assert list(tmp_path.iterdir()) == [previous]


def test_a_full_disk_leaves_the_previous_bundle(tmp_path, previous, tiny_bundle):
    result = with_room_for(100_000, *EXPORT, previous)
    assert result.returncode == 2 and "too large" in result.stderr and "Traceback" not in result.stderr
    assert is_still(previous, tiny_bundle) and list(tmp_path.iterdir()) == [previous]


@pytest.mark.parametrize("name", ["out.wav", "out.flac", "out.lrac"])
def test_a_disk_that_fills_at_the_last_byte_leaves_the_previous_file(tmp_path, tiny_bundle, name):
    soundfile.write(tmp_path / "in.wav", noise(30000), 8000)
    verb, output = "encode" if name == "out.lrac" else "resynthesize", tmp_path / name
    arguments = verb, tmp_path / "in.wav", output, "--bundle", tiny_bundle.path
    assert cli(*arguments) == 0
    content = output.read_bytes()
    result = with_room_for(len(content) - 1, *arguments)
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
    assert output.read_bytes() == content and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("can_exchange", [True, False])
def test_two_exports_at_once_leave_one_whole_bundle(tmp_path, previous, monkeypatch, can_exchange):
    both_drafting, write = threading.Barrier(2, timeout=120), pipeline.write_tflite
    monkeypatch.setattr(
        pipeline, "write_tflite", lambda *arguments: (both_drafting.wait(), write(*arguments))
    )
    if not can_exchange:
        monkeypatch.setattr(drafts, "_exchange", lambda *_: False)
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda target: export_bundle(out=previous, **QUICK | {"target": target}), ["host", "portable"]
            )
        )
    assert Bundle(previous).manifest.precision == "float32" and not Bundle(previous).changed_files()
    assert list(tmp_path.iterdir()) == [previous]


def test_ctrl_c_between_two_renames_puts_the_old_folder_back(previous, tiny_bundle, monkeypatch):
    rename = Path.rename

    def interrupted(source, destination):
        if source.name == "new" and not destination.exists():
            raise KeyboardInterrupt
        return rename(source, destination)

    monkeypatch.setattr(drafts, "_exchange", lambda *_: False)
    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), drafts.drafting(previous, lambda: None):
        pass
    assert is_still(previous, tiny_bundle)


def test_export_replaces_nothing_that_it_did_not_write(previous):
    (previous / "c/notes.txt").write_text("mine")
    for out in previous, previous / "c", previous / "c/notes.txt":
        with pytest.raises(InputError, match=r"did not write|is a file"):
            export_bundle(out=out, **QUICK)
    assert (previous / "c/notes.txt").read_text() == "mine"


def test_the_same_inputs_give_the_same_bytes(tmp_path, tiny_bundle):
    files = write_checkpoint(tmp_path, speech_model())
    assert export_bundle(out=tmp_path / "again", target="host", **files).manifest == tiny_bundle.manifest


def test_a_closed_pipe_ends_quietly(tmp_path, tiny_bundle):
    soundfile.write(tmp_path / "in.wav", np.zeros(100), 8000)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "resynthesize", tmp_path / "in.wav", "-", "--bundle", tiny_bundle.path]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.returncode == 141 and b"Error" not in result.stderr

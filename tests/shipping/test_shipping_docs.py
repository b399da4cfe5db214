"""The code in docs/python.md and docs/c.md, as it stands there."""

import ctypes
import re
from pathlib import Path

import numpy as np
import soundfile
from building import STRICT, run
from needs import require_tool
from using import speech

import lrac_deploy
from lrac_deploy import Decoder, Encoder, pack
from lrac_deploy.audio import to_pcm

DOCS = Path(__file__).parents[2] / "docs"


def code(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL))


def test_the_python_page(tmp_path, monkeypatch, track1_bundle):
    monkeypatch.chdir(tmp_path)
    Path("build").mkdir()
    Path("build/track1-host").symlink_to(track1_bundle.path)
    soundfile.write("talk.wav", speech(24000, 1), 24000)
    exec(code("python.md", "python"), names := {})
    assert np.array_equal(names["output"], soundfile.read("decoded.wav")[0])
    assert len(names["packet"]) == 5 and len(names["heard"]) == 960
    assert all(name in (DOCS / "python.md").read_text("utf-8") for name in lrac_deploy.__all__)


def test_the_c_page(tmp_path, tiny_bundle):
    require_tool("gcc")
    (tmp_path / "link.c").write_text(code("c.md", "c"))
    sources = tmp_path / "link.c", *tiny_bundle.path.glob("c/*.c")
    run("gcc", *STRICT, "-shared", "-fPIC", "-Ic", *sources, "-o", tmp_path / "link.so", cwd=tiny_bundle.path)
    link, packet = ctypes.CDLL(str(tmp_path / "link.so")), ctypes.create_string_buffer(16)
    encoder, decoder, heard = Encoder(tiny_bundle), Decoder(tiny_bundle, np.int16), np.zeros(32, np.int16)
    link.start()
    for number, pcm in enumerate(to_pcm(speech(8000, 0.2)).reshape(-1, 32)):
        codes, lost = encoder.encode(pcm), number % 7 == 6
        assert link.send_audio(pcm.ctypes, 4, packet) == 16 and packet.raw == pack(tiny_bundle, codes)
        link.receive_audio(packet, 0 if lost else 16, heard.ctypes)
        assert np.array_equal(heard, decoder.conceal(4) if lost else decoder.decode(codes))

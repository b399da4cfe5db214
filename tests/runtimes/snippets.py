"""Runs the streaming loops of docs/runtimes.md as a user would."""

import re
import subprocess
from pathlib import Path

import soundfile

from lrac_deploy.audio import read_audio

DOCS = Path(__file__).parents[2] / "docs/runtimes.md"
LOOP, *OPENERS = re.findall(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)
PROGRAMS = {name: opener + LOOP for name, opener in zip(("onnx", "litert", "micro"), OPENERS, strict=True)}


def run_program(python, program, bundle, stages, samples, scratch):
    soundfile.write(scratch / "in.wav", samples, 24000, "PCM_16")
    (scratch / "loop.py").write_text(program)
    command = [python, "loop.py", bundle, str(stages), "in.wav", "out.wav"]
    result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr[-3000:]
    return read_audio(scratch / "out.wav", 24000)

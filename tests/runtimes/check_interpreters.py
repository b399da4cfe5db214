"""Outside the default suite, as it installs two old or large runtimes: name this file to pytest."""

import subprocess
import venv

import numpy as np
import pytest
from exports import PRECISIONS, open_backend, snr_db, speech, track1_case, write_both
from snippets import PROGRAMS, run_program

LITERT = "from ai_edge_litert.interpreter import Interpreter"
INTERPRETERS = {
    "tflite-runtime": (
        ["tflite-runtime==2.14.0", "numpy<2"],
        "from tflite_runtime.interpreter import Interpreter",
    ),
    "tensorflow": (["tensorflow-cpu"], "import tensorflow as tf; Interpreter = tf.lite.Interpreter"),
}
LEAST_SNR_DB = {"float32": 60, "w8a16": 20, "w8a8": 10}  # End to end, where rounding changes some codes.


@pytest.fixture(scope="module", params=INTERPRETERS)
def interpreter(request, tmp_path_factory):
    packages, statement = INTERPRETERS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-compile", *packages], check=True)
    assert LITERT in PROGRAMS["litert"]
    return folder / "bin/python", PROGRAMS["litert"].replace(LITERT, statement)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_it_agrees_with_litert(tmp_path, interpreter, precision):
    model, codec, quantization = track1_case(precision)
    bundle, samples = write_both(tmp_path / "bundle", model, codec, quantization), speech(100)
    backend = open_backend("litert", codec, bundle)
    wanted = backend.decoder()(backend.encoder(6)(samples))
    assert np.any(wanted)
    assert snr_db(wanted, run_program(*interpreter, bundle, 6, samples, tmp_path)) > LEAST_SNR_DB[precision]

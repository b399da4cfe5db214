import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from building import run
from models import speech_model, write_checkpoint
from needs import require_tool
from using import speech

from lrac_deploy import Decoder, Encoder, unpack
from lrac_deploy.audio import to_pcm
from lrac_deploy.model.model import Model

EXAMPLES = Path(__file__).parents[2] / "examples"
LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def programs(track1_bundle, tmp_path_factory):
    require_tool("cmake")
    build = tmp_path_factory.mktemp("push_to_talk")
    options = f"-DBUNDLE={track1_bundle.path}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"
    run("cmake", "-S", EXAMPLES / "push_to_talk", "-B", build, *options)
    run("cmake", "--build", build)
    return build


@contextmanager
def listening(programs, output, presses):
    with output.open("wb") as file:
        command = [programs / "listen", LOOPBACK, "0", str(presses)]
        with subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE, text=True) as listener:
            try:
                yield int(listener.stderr.readline().split()[-1]), listener.stderr
                assert listener.wait(60) == 0
            finally:
                listener.kill()


def test_push_to_talk_between_two_programs_with_loss(tmp_path, programs):
    pcm = to_pcm(speech(24000, 1))
    with listening(programs, tmp_path / "heard", presses=2) as (port, log):
        run(programs / "talk", LOOPBACK, port, 6, stdin=pcm.tobytes())
        assert log.readline() == "26 packets, 0 concealed\n"
        run(programs / "talk", LOOPBACK, port, 1, 25, stdin=pcm.tobytes())
        played, concealed = map(int, log.readline().split()[::2])
    assert played == 26 and 0 < concealed < 13
    presses = np.fromfile(tmp_path / "heard", np.int16).reshape(2, 26 * 960)
    assert all(pcm.std() / 3 < press.std() < pcm.std() * 3 for press in presses)


def test_push_to_talk_through_a_link_that_drops_repeats_reorders_and_garbles(
    tmp_path, programs, track1_bundle
):
    pcm = to_pcm(speech(24000, 1))
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind((LOOPBACK, 0))
        relay.settimeout(60)
        run(programs / "talk", *relay.getsockname(), 1, stdin=pcm.tobytes())
        *sent, goodbye = (relay.recv(100) for _ in range(27))
        assert {len(datagram) for datagram in sent} == {4 + 5} and len(goodbye) == 4

        arriving = [sent[number] for number in (1, 0, 2, 2, 4, 6, 5, 7, 8, 9, 3, *range(15, 25))]
        arriving[7:7] = b"", b"?", sent[10][:-1], sent[11] + bytes(60)
        with listening(programs, tmp_path / "heard", presses=1) as (port, _):
            for datagram in *arriving, goodbye:
                relay.sendto(datagram, (LOOPBACK, port))

    codes = np.array([unpack(track1_bundle, datagram[4:], 4) for datagram in sent])
    assert np.array_equal(codes.reshape(-1, 1), Encoder(track1_bundle, 1).encode(np.pad(pcm, (0, 960))))
    codes[[3, 10, 11, 12, 13, 14, 25]] = -1
    wanted = Decoder(track1_bundle, np.int16).decode(codes.reshape(-1, 1))
    assert np.array_equal(np.fromfile(tmp_path / "heard", np.int16), wanted)


def fragile(model):
    """As good as before in floats, but its output is now the difference of two huge, equal terms."""
    weights = {key: value.copy() for key, value in model.weights.items()}
    weights["decoder.model.1.convtr.convtr.weight"][:, 1] = weights["decoder.model.1.convtr.convtr.weight"][
        :, 0
    ]
    for key in weights:
        if key.startswith("decoder.model.2."):
            weights[key][:] = 0
    weights["decoder.model.4.conv.conv.weight"][0, :, 0] = 201, -200
    return Model(model.config, weights)


@pytest.mark.parametrize("regressed", [False, True])
def test_the_ci_job_fails_on_a_parity_regression_and_only_then(tmp_path, regressed):
    files = write_checkpoint(tmp_path, fragile(speech_model()) if regressed else speech_model())
    soundfile.write(tmp_path / "speech.wav", speech(8000, 4), 8000)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TARGET": "host",
        "FORMATS": "c",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path / "no models"),
    }
    command = [EXAMPLES / "parity_ci/check_parity.sh", *files.values(), "--audio", "speech.wav"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == regressed, result.stdout + result.stderr
    checks = json.loads((tmp_path / "reports/parity.json").read_text())["checks"]
    failed = {check["metric"] for check in checks if check["status"] == "fail"}
    assert bool(failed & {"pesq", "gain"}) == regressed
    assert ("<failure" in (tmp_path / "reports/parity.xml").read_text()) == regressed

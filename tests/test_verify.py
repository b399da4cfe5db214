"""Each check passes on a sound bundle, and fails on the fault that it is there for."""

import json
import re
import shutil
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
import torch
from models import noise

from lrac_deploy.audio import at_level
from lrac_deploy.cli.main import main
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import Dnsmos, NotMeasured, Utmos, pesq_score
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.quantize.calibrate import calibration_clips
from lrac_deploy.verify import parity
from lrac_deploy.verify.exactness import check_exactness
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.pipeline import verify
from lrac_deploy.verify.timing import check_timing


@pytest.fixture(autouse=True)
def offline_and_in_process(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "/nonexistent")
    monkeypatch.setattr(
        parity, "Parallel", partial(lambda kind, _, **options: kind(1, **options), parity.Parallel)
    )


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    soundfile.write(path, at_level(np.concatenate(calibration_clips(None, 8000)[::5])[:72000], -26), 8000)
    return path


@pytest.fixture
def copy(tiny_bundle, tmp_path):
    """With only the C to check, which is all that these faults touch."""
    folder = shutil.copytree(tiny_bundle.path, tmp_path / "bundle")
    edit(folder / "manifest.json", r'"formats": \[[^]]*\]', '"formats": ["c"]')
    return folder


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count
    path.write_text(text)


def failures(folder, speech, **options):
    return {check.metric for check in verify(Bundle(folder), speech, **options).having("fail")}


def with_output(folder, statement):
    """Runs a statement on each sample `pcm[i]` after the bundle's own decoder."""
    edit(folder / "c/lrac_decoder.c", r"int lrac_decode\(", "static int inner(")
    with (folder / "c/lrac_decoder.c").open("a") as source:
        source.write(f"""
            int lrac_decode(lrac_decoder *decoder, const uint16_t *codes, int stages, int16_t *pcm) {{
                const int status = inner(decoder, codes, stages, pcm);
                for (int i = LRAC_FRAME_SAMPLES - 1; i >= 0; i--) {statement};
                return status;
            }}""")


def test_a_sound_bundle_passes_and_reports(tiny_bundle, speech, tmp_path, capsys):
    outputs = "--json", str(tmp_path / "r.json"), "--junit", str(tmp_path / "r.xml")
    outputs += "--report", str(tmp_path / "r.html")
    assert main(["verify", str(tiny_bundle.path), "--audio", str(speech), *outputs]) == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert 'id="verdict">PASS' in page and page.count("<audio") == 3
    assert "PASS" in capsys.readouterr().out
    checks = {(c["group"], c["metric"]): c for c in json.loads((tmp_path / "r.json").read_text())["checks"]}
    for group in "c", "onnx", "tflite":
        assert checks[group, "delay"]["value"] == tiny_bundle.codec.delay_samples > 0
        assert checks[group, "pesq"]["details"]["by_kbps"]["32"][group] > 1.5
    assert checks["c", "target-bits"]["status"] == "pass"
    assert checks["quality", "utmos"]["status"] == "not measured"
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    assert len(suite) == len(checks)


def test_a_model_over_budget_and_a_required_metric_fail(copy, speech, tmp_path):
    options = (
        "--max-mflops",
        "1",
        "--max-latency-ms",
        "1",
        "--require",
        "utmos",
        "--junit",
        str(tmp_path / "r.xml"),
    )
    assert main(["verify", str(copy), "--audio", str(speech), *options]) == 1
    cases = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    failed = {case.get("name") for case in cases if case.find("failure") is not None}
    assert failed == {"mflops", "mflop-per-frame", "latency", "utmos"}


def test_too_little_memory_fails(copy, speech):
    edit(copy / "manifest.json", '"flash_kb": null', '"flash_kb": 1')
    edit(copy / "manifest.json", '"ram_kb": null', '"ram_kb": 0.1')
    assert failures(copy, speech, gates=Gates(max_receive_mflops=0.01)) == {"flash", "ram", "receive-mflops"}


def test_a_corrupted_weight_fails(copy, speech):
    edit(copy / "c/model/encoder.h", r"(encoder_model_3_weights\[\].*\n *LRAC_BLOCK\(\() *-?\d+", r"\1-127")
    assert failures(copy, speech) >= {"files", "host-bits", "pesq", "codes", "to-float"}


def test_a_corrupted_program_fails(copy):
    program = copy / "bin/lrac-run"
    codebook = Bundle(copy).backend("integer").codec.decoder.ops[0].codebooks[0]
    start = program.read_bytes().index(codebook[:16, :2].tobytes())
    with program.open("r+b") as file:
        file.seek(start)
        file.write(bytes(codebook.nbytes))
    assert {check.metric: check.status for check in check_exactness(Bundle(copy))} == {
        "host-bits": "pass",
        "target-bits": "fail",
    }


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("pcm[i] = 0", {"pesq", "from-float", "gain", "delay", "causality", "polarity"}),
        ("pcm[i] = -pcm[i]", {"polarity"}),
        ("pcm[i] /= 4", {"gain"}),
        ("pcm[i] = pcm[i ? i - 1 : 0]", {"delay", "lag"}),
        ("pcm[i] += (int16_t)(pcm[i] * 7919 % 700)", {"pesq", "dnsmos"}),
    ],
)
def test_wrong_output_fails(copy, speech, statement, expected):
    with_output(copy, statement)
    assert failures(copy, speech) >= expected | {"host-bits"}


def test_output_that_depends_on_later_input_fails(tiny_bundle, monkeypatch):
    backend, samples = tiny_bundle.backend("c"), noise(1200, level=0.05)
    encoder = backend.encoder
    monkeypatch.setattr(backend, "encoder", lambda stages: lambda x: encoder(stages)(np.roll(x, -80)))
    checks = {check.metric: check for check in check_timing(tiny_bundle, "c", samples, samples)}
    assert checks["causality"].status == "fail" and "before its input" in checks["causality"].result


def test_a_missing_emulator_is_not_a_pass(track1_bundle, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "another")
    monkeypatch.setattr("shutil.which", lambda name: None)
    check = list(check_exactness(track1_bundle))[-1]
    assert check.status == "not measured" and "qemu-user" in check.result


def test_utmos_runs_from_a_local_file_and_checks_its_keys(copy, speech, tmp_path):
    from utmos_pytorch.utmos_torch import UTMOSModel

    torch.manual_seed(0)
    state = UTMOSModel().half().state_dict()
    torch.save(state, tmp_path / "utmos.pt")
    report = verify(Bundle(copy), speech, require=["utmos"], utmos_weights=tmp_path / "utmos.pt")
    (check,) = (check for check in report.checks if check.metric == "utmos")
    scores = check.details["by_kbps"]
    assert check.status == "pass" and scores["16"]["float"] != scores["32"]["float"]
    torch.save(dict(list(state.items())[:5]), tmp_path / "part.pt")
    with pytest.raises(InputError, match="it lacks"):
        Utmos(tmp_path / "part.pt")


def test_metrics_never_turn_an_error_into_a_number():
    speech = calibration_clips(None, 16000)[0]
    for reference, output in (speech, 0 * speech), (speech[:1000], speech[:1000]), (0 * speech, speech):
        with pytest.raises(NotMeasured):
            pesq_score(reference, output, 16000)
    many_utterances = np.tile(np.pad(speech[4000:9000], (0, 4500)), 70)
    assert pesq_score(many_utterances, many_utterances, 16000) > 4.5
    assert (
        Dnsmos().score(speech, 16000) > Dnsmos().score(speech + noise(len(speech), level=0.05), 16000) + 0.5
    )

"""The main job and the commands around it, as a user runs them."""

import json
import sys

import pytest
from building import run
from models import speech_model, write_checkpoint
from needs import require_tool

from lrac_deploy.cli.main import main
from lrac_deploy.export.pipeline import export
from lrac_deploy.verify.exactness import check_exactness


def test_help_imports_nothing_heavy():
    script = "import sys; from lrac_deploy.cli.main import build_parser; build_parser(); print(*sys.modules)"
    assert not {"numpy", "torch", "pydantic", "rich"} & set(
        run(sys.executable, "-c", script).decode().split()
    )


def test_the_main_job_passes_verification(track1_bundle, tmp_path):
    require_tool("qemu-aarch64")
    command = sys.executable, "-m", "lrac_deploy", "verify", track1_bundle.path, "--require", "target-bits"
    run(*command, "--json", tmp_path / "report.json")
    checks = json.loads((tmp_path / "report.json").read_text())["checks"]
    assert {"pesq", "dnsmos", "codes", "delay", "mflops"} <= {
        c["metric"] for c in checks if c["status"] == "pass"
    }


def test_inspect_prints_layers_totals_and_errors(tiny_bundle, capsys):
    assert main(["inspect", "--track", "2", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert (round(figures["mflops"]["total"], 2), figures["latency_ms"]["total"]) == (2576.95, 50)
    assert main(["inspect", "--track", "1"]) == 0
    table = capsys.readouterr().out
    assert "691.35" in table and "decoder.model.21" in table
    assert main(["inspect", str(tiny_bundle.path), "--errors"]) == 0
    assert "Headroom" in capsys.readouterr().out


def test_bench_times_every_runtime(tiny_bundle, tmp_path, capsys):
    assert main(["bench", str(tiny_bundle.path), "--layers", "--json", str(tmp_path / "bench.json")]) == 0
    results = json.loads((tmp_path / "bench.json").read_text())
    assert {name.split()[0] for name in results["microseconds"]} == {"C", "LiteRT", "ONNX"}
    assert "encoder.model.3" in results["layer_microseconds"]
    assert "times the speed" in capsys.readouterr().out


def test_the_same_inputs_give_the_same_bytes(tiny_bundle, tmp_path):
    again = export(target="host", out=tmp_path / "again", **write_checkpoint(tmp_path, speech_model()))
    assert again.manifest == tiny_bundle.manifest


def test_another_compiler_builds_the_same_codec(tmp_path):
    require_tool("gcc")
    files = write_checkpoint(tmp_path, speech_model())
    bundle = export(target="portable", out=tmp_path / "bundle", formats=["c"], cc="gcc", **files)
    assert bundle.manifest.build.kernels == "portable"
    assert [check.status for check in check_exactness(bundle)] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("export --track 1 --target cortex-a --checkpoint missing.pth", "missing.pth: No such file"),
        ("export --track 1 --target cortex-a --checkpoint tiny/checkpoint.pth", "does not match Track 1"),
        ("export --config tiny/config.yaml --target host", "give its checkpoint too"),
        ("export --track 1 --target z80", "cortex-a55"),
        ("export --track 1 --target host --precision w8a8 --format c", "no format 'c'"),
        ("export --track 1 --target host --calibration nowhere", "nowhere: no such file"),
        (
            "export --config tiny/config.yaml --checkpoint tiny/checkpoint.pth --target host --cc no-cc",
            "no-cc is not",
        ),
        ("verify", "run `lrac-deploy export` first"),
        ("verify tiny", "not a bundle"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_checkpoint(tmp_path / "tiny", speech_model())
    assert main(arguments.split()) == 2
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith("error: ") and message in last_line
    assert not list(tmp_path.glob("build/*"))

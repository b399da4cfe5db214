"""Absurd and hostile configs, checkpoints and manifests."""

import json
import zipfile

import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from models import speech_model, write_checkpoint

from lrac_deploy import Bundle, InputError, load_model
from lrac_deploy.model import checkpoint
from lrac_deploy.model.config import read_config, read_document
from lrac_deploy.model.model import config_path

VALUES = st.sampled_from(
    [None, True, -1, 0, 10**30, 1e308, float("nan"), "", "x" * 99, [], [[]], {}, {"a": 1}]
)
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))


def mutate(document, data):
    """Replaces one value, at any depth."""
    key = data.draw(st.sampled_from(list(document) if isinstance(document, dict) else range(len(document))))
    if isinstance(document[key], dict | list) and document[key] and data.draw(st.integers(0, 3)):
        mutate(document[key], data)
    else:
        document[key] = data.draw(VALUES)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"n_filters": [4096] * 4 + [160]}, "weights; the limit is 32,000,000"),
        ({"n_filters": [256] * 4 + [160]}, "MFLOPS; the limit is 50,000"),
        (
            {"residual_kernel_sizes": [[[128, 128]] * 3] * 4, "residual_dilations": [[[1024, 1024]] * 3] * 4},
            "values of history and activations; the limit is 8,000,000",
        ),
        (
            {
                f"residual_{key}": [[[1] * 16] * 16] * 4
                for key in ("kernel_sizes", "dilations", "causality_modes")
            },
            "convolutions; the limit is 512",
        ),
        ({"n_filters": [10**9] * 5}, "4096"),
    ],
)
def test_an_absurd_model_is_refused_with_its_limit(tmp_path, changes, cause):
    document = read_document(config_path(1, None))
    document["codec_conf"]["encoder_params"] |= changes
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(document))
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MERGE_BOMB, "expands to over 100,000 values"),
        ("codec_conf: &a [*a]", "expands"),
        ("#" * 300_000, "over 256 KB"),
        ("[" * 5000, "not valid YAML"),
        ("codec_conf: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("", "no codec_conf"),
    ],
    ids=range(6),
)
def test_hostile_yaml(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "config.yaml")


@settings(max_examples=150)
@given(st.data())
def test_a_mutated_config_is_read_or_refused(tmp_path, data):
    document = {"codec_conf": speech_model().config.model_dump()}
    mutate(document, data)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(document))
    try:
        assert read_config(tmp_path / "config.yaml").stages_at(None) >= 1
    except InputError as error:
        assert "config.yaml" in str(error)


class Trap:
    def __reduce__(self):
        return print, ("this must not run",)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (lambda: torch.zeros(1).expand(10**6, 10**6), "over 32,000,000 weights"),
        (lambda: torch.eye(3).to_sparse(), "not a dense tensor"),
        (lambda: torch.zeros(3, device="meta"), "not a dense tensor"),
        (lambda: torch.zeros(3, dtype=torch.complex64), "not a dense tensor"),
        (Trap, "never loaded"),
    ],
)
def test_hostile_checkpoints(tmp_path, capsys, value, cause):
    torch.save({"codec.generator.weight": value()}, tmp_path / "checkpoint.pth")
    with pytest.raises(InputError, match=cause):
        load_model(1, checkpoint=tmp_path / "checkpoint.pth")
    assert not capsys.readouterr().out


def test_a_checkpoint_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "MAX_CHECKPOINT_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "bomb.pth", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data/0", bytes(2 << 20))
    with pytest.raises(InputError, match="the limit for a checkpoint"):
        load_model(1, checkpoint=tmp_path / "bomb.pth")


def test_a_cut_checkpoint_is_named(tmp_path):
    files = write_checkpoint(tmp_path, speech_model())
    content = files["checkpoint"].read_bytes()
    for length in 0, 3, 100, len(content) // 2, len(content) - 30:
        files["checkpoint"].write_bytes(content[:length])
        with pytest.raises(InputError, match=r"checkpoint\.pth is"):
            load_model(**files)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"files": {"../outside": "0"}}, "not a path inside"),
        ({"files": {"/absolute": "0"}}, "not a path inside"),
        ({"files": dict.fromkeys(map(str, range(1001)), "0")}, "at most 1000"),
        ({"weights": "x" * 2**20}, "over 1024 KB"),
        ({"format_version": 2}, "newer"),
        ({"formats": []}, "formats"),
        ({"model_fingerprint": "none"}, "model_fingerprint"),
    ],
)
def test_hostile_manifests(tmp_path, tiny_bundle, changes, cause):
    (tmp_path / "manifest.json").write_text(
        json.dumps(tiny_bundle.manifest.model_dump(mode="json") | changes)
    )
    with pytest.raises(InputError, match=cause):
        Bundle(tmp_path)


@settings(max_examples=200)
@given(st.data())
def test_a_mutated_manifest_is_read_or_refused(tmp_path, tiny_bundle, data):
    document = tiny_bundle.manifest.model_dump(mode="json")
    mutate(document, data)
    (tmp_path / "manifest.json").write_text(json.dumps(document))
    try:
        bundle = Bundle(tmp_path)
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert bundle.changed_files() == list(document["files"])

"""Configs and checkpoints, good and bad."""

import os
import pickle
from datetime import timedelta

import numpy as np
import pytest
import torch
import yaml
from models import random_model, write_checkpoint

from lrac_deploy.errors import InputError
from lrac_deploy.model.model import BUNDLED, Model, load_model


@pytest.fixture
def files(tmp_path):
    return write_checkpoint(tmp_path, random_model(1))


def rewrite(path, change):
    torch.save(change(torch.load(path)), path)


@pytest.mark.parametrize(
    "names",
    [("weight_g", "weight_v"), ("parametrizations.weight.original0", "parametrizations.weight.original1")],
)
def test_weight_norm_folds_under_either_name(files, names):
    folded = load_model(**files)

    def unfold(state):
        for key in [key for key in state if key.endswith(("conv.weight", "convtr.weight"))]:
            weight, prefix = state.pop(key), key.removesuffix("weight")
            state[prefix + names[0]] = weight.norm(dim=(1, 2), keepdim=True)
            state[prefix + names[1]] = weight * torch.rand(len(weight), 1, 1).add(0.5)
        return state

    rewrite(files["checkpoint"], unfold)
    weights = load_model(**files).weights
    assert all(np.allclose(weights[key], value, atol=1e-6) for key, value in folded.weights.items())


def test_a_resume_file_gives_the_same_model(files):
    fingerprint = load_model(**files).fingerprint
    extras = {"reporter": {"time": timedelta(seconds=1), "loss": np.float64(1)}}
    rewrite(
        files["checkpoint"],
        lambda state: {"model": state | {"codec.discriminator.x": torch.ones(1)}} | extras,
    )
    assert load_model(**files).fingerprint == fingerprint


def test_a_saved_model_reads_back(tmp_path):
    model = random_model(2)
    model.save(tmp_path / "model.safetensors")
    assert (
        Model.read(tmp_path / "model.safetensors").fingerprint
        == model.fingerprint
        != random_model(3).fingerprint
    )


FIRST = "codec.generator.encoder.model.0.conv.conv.bias"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda state: {k: v for k, v in state.items() if k != FIRST},
            "needs encoder.model.0.conv.conv.bias",
        ),
        (
            lambda state: state | {"codec.generator.extra": torch.ones(1)},
            "extra, which the config has no place",
        ),
        (lambda state: state | {FIRST: torch.ones(99)}, r"shape \(99,\)"),
        (lambda state: state | {FIRST: state[FIRST] * float("nan")}, "NaN"),
        (lambda state: {"weight": torch.ones(1)}, "not an ESPnet codec checkpoint"),
    ],
)
def test_a_mismatched_checkpoint_is_refused(files, change, message):
    rewrite(files["checkpoint"], change)
    with pytest.raises(InputError, match=message):
        load_model(**files)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_checkpoint_is_refused(files, kept):
    content = files["checkpoint"].read_bytes()
    files["checkpoint"].write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match="truncated"):
        load_model(**files)


def test_pickled_code_is_never_run(files, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    files["checkpoint"].write_bytes(pickle.dumps(MakesFolder(), 2))
    with pytest.raises(InputError, match="never loaded"):
        load_model(**files)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"lstm": 2}, "LSTM"),
        ({"activation": "Snake"}, "Snake"),
        ({"pad_mode": "reflect"}, "reflect"),
        ({"norm": "layer_norm"}, "layer_norm"),
        ({"strides": [2, 4, 4, 5]}, "same product"),
        ({"n_filters": [8, 16]}, "n_filters"),
        ({"no_such_setting": 1}, "no_such_setting"),
        ({"codec": "dac"}, "dac"),
    ],
)
def test_what_cannot_be_deployed_is_refused_by_name(files, setting, named):
    document = yaml.safe_load((BUNDLED / "track1.yaml").read_text())
    (document if "codec" in setting else document["codec_conf"]["encoder_params"]).update(setting)
    files["config"].write_text(yaml.safe_dump(document))
    with pytest.raises(InputError, match=named):
        load_model(**files)

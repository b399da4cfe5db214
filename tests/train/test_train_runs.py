import subprocess
import sys

import pytest
import torch
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lrac_deploy.cli.main import main
from lrac_deploy.model.model import load_model
from lrac_deploy.train.fast import FastRecipe
from lrac_deploy.train.official import OfficialRecipe

RECIPES = {"fast": FastRecipe, "official": OfficialRecipe}


@pytest.fixture
def command(sounds, small_config, tmp_path):
    def build(*options, out="run", config=small_config):
        small = ["--batch-size", 2, "--crop-seconds", 0.2, "--threads", 1, "--device", "cpu"]
        words = ["train", sounds / "speech", "--config", config, "--out", tmp_path / out, *small, *options]
        return [str(word) for word in words]

    return build


def saved(folder):
    return torch.load(folder / "resume.pth")


def logs(folder):
    return EventAccumulator(str(folder / "tensorboard")).Reload()


def before_step(monkeypatch, recipe, number, action):
    step = RECIPES[recipe].step

    def interfere(self, batch, moment):
        if moment.step == number:
            action(self)
        return step(self, batch, moment)

    monkeypatch.setattr(RECIPES[recipe], "step", interfere)


@pytest.mark.parametrize(("recipe", "stages"), [("fast", [1, 2, 3]), ("official", [1, 3])])
def test_a_run_learns_and_gives_a_model_with_the_rates_that_it_trained(command, tmp_path, recipe, stages):
    options = ["--recipe", recipe, "--learning-rate", 0.01, "--steps", {"fast": 150, "official": 60}[recipe]]
    assert main(command(*options, "--valid-every", 20)) == 0
    run = tmp_path / "run"
    model = load_model(config=run / "config.yaml", checkpoint=run / "checkpoint.pth")
    assert list(model.config.rates.values()) == stages
    losses = [event.value for event in logs(run).Scalars("valid/loss")]
    assert losses[-1] < 0.9 * losses[0]
    assert saved(run)["position"]["best_loss"] == pytest.approx(min(losses))
    assert set(logs(run).Tags()["audio"]) == {"input", "output/0.4 kbps", "output/1.2 kbps"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(command, tmp_path, monkeypatch, recipe):
    options = ["--recipe", recipe, "--steps", 14, "--valid-every", 8]
    assert main(command(*options, out="unbroken")) == 0

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        before_step(patch, recipe, 10, interrupt)
        assert main(command(*options)) == 130
    assert saved(tmp_path / "run")["position"]["step"] == 8
    assert main(command(*options, "--workers", 1)) == 0
    unbroken, resumed = (saved(tmp_path / name)["parts"][0] for name in ("unbroken", "run"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_diverging_run_stops_and_keeps_what_it_saved(command, tmp_path, monkeypatch, capsys, recipe):
    files = [tmp_path / "run" / name for name in ("checkpoint.pth", "resume.pth")]
    good = []

    def spoil(recipe):
        good.extend(file.read_bytes() for file in files)
        recipe.generator.convolutions()[-1].bias.data.fill_(torch.nan)

    before_step(monkeypatch, recipe, 3, spoil)
    assert main(command("--recipe", recipe, "--steps", 6, "--valid-every", 2)) == 1
    assert "diverged" in capsys.readouterr().err
    assert [file.read_bytes() for file in files] == good


def test_a_validation_loss_that_shoots_up_stops_the_run(command, tmp_path, monkeypatch, capsys):
    before_step(
        monkeypatch, "fast", 3, lambda recipe: recipe.generator.convolutions()[-1].weight.data.mul_(1e4)
    )
    assert main(command("--steps", 6, "--valid-every", 2)) == 1
    assert "validation loss rose" in capsys.readouterr().err
    assert saved(tmp_path / "run")["position"]["step"] == 2


def test_bfloat16_changes_the_steps_but_little_and_saves_float32(command, tmp_path):
    assert (
        main(command("--steps", 3, out="exact"))
        == main(command("--steps", 3, "--bfloat16", out="mixed"))
        == 0
    )
    exact, mixed = (saved(tmp_path / name) for name in ("exact", "mixed"))
    assert 0 < abs(mixed["position"]["best_loss"] / exact["position"]["best_loss"] - 1) < 0.1
    assert {value.dtype for value in mixed["parts"][0].values()} == {torch.float32}


def test_a_time_limit_ends_the_run_with_a_checkpoint(command, tmp_path):
    assert main(command("--minutes", 1e-9)) == 0
    assert saved(tmp_path / "run")["position"]["step"] == 1
    assert (tmp_path / "run/checkpoint.pth").is_file()


@pytest.mark.parametrize("recipe", RECIPES)
def test_fine_tuning_starts_from_the_checkpoint(command, tmp_path, recipe):
    first, tuned = tmp_path / "first/checkpoint.pth", tmp_path / "run/checkpoint.pth"
    assert main(command("--recipe", "official", "--steps", 2, "--seed", 1, out="first")) == 0
    assert main(command("--recipe", recipe, "--steps", 1, "--init", first, "--learning-rate", 1e-6)) == 0
    before, after = torch.load(first), torch.load(tuned)
    inherited = "codec." if recipe == "official" else "codec.generator."
    keys = [key for key in before if key.startswith(inherited) and "_codebook" not in key]
    assert 0 < max((before[key] - after[key]).abs().max() for key in keys) < 1e-3


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_enhancing_model_trains_with_noise_and_rooms(
    command, sounds, small_config, tmp_path, capsys, recipe
):
    document = yaml.safe_load(small_config.read_text())
    document["codec_conf"]["apply_enhancement"] = True
    (config := tmp_path / "enhancing.yaml").write_text(yaml.safe_dump(document))
    words = command("--recipe", recipe, "--steps", 2, config=config)
    assert main(words) == 2
    assert "give --noise" in capsys.readouterr().err
    assert main([*words, "--noise", str(sounds / "noise"), "--rir", str(sounds / "rir")]) == 0
    assert (
        load_model(
            config=tmp_path / "run/config.yaml", checkpoint=tmp_path / "run/checkpoint.pth"
        ).config.track
        == 2
    )


def test_other_peoples_files_and_other_runs_are_left_alone(command, tmp_path, capsys):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/checkpoint.pth").write_text("precious")
    assert main(command("--steps", 1, out="theirs")) == 2
    assert (tmp_path / "theirs/checkpoint.pth").read_text() == "precious"
    assert main(command("--steps", 1)) == 0
    assert main(command("--steps", 2, "--seed", 5)) == 2
    assert "differs in its seed" in capsys.readouterr().err
    (tmp_path / "run/resume.pth").write_text("cut short")
    assert main(command("--steps", 2)) == 2
    assert "resume.pth is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", 0], "--steps: 0"),
        (["--minutes", "nan"], "--minutes: nan"),
        (["--track", 1], "either a track or a config"),
        (["--noise", "anything"], "for Track 2"),
        (["--valid", "nowhere"], "nowhere: no such file"),
        (["--init", "nowhere.pth"], "nowhere.pth"),
    ],
)
def test_bad_options_are_named_before_anything_is_written(command, tmp_path, capsys, options, message):
    assert main(command(*options)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_setting_that_we_do_not_implement_is_refused(command, small_config, tmp_path, capsys):
    (config := tmp_path / "adam.yaml").write_text(
        small_config.read_text().replace("optim: radam", "optim: adam")
    )
    assert main(command("--recipe", "official", config=config)) == 2
    assert "optim: 'adam' is not supported" in capsys.readouterr().err


TWO_PROCESSES = """
import sys, torch
from lrac_deploy.train.machine import claim
from lrac_deploy.train.run import Run
from lrac_deploy.train.settings import Settings

speech, config, out = sys.argv[1:]
shared = dict(speech=[speech], config=config, device="cpu")
shared |= dict(steps=12, valid_every=8, batch_size=2, crop_seconds=0.2)
with claim(Settings(out=out, **shared)) as machine:
    for recipe in "fast", "official":
        run = Run(Settings(out=f"{out}/{recipe}", recipe=recipe, **shared), machine)
        start = run.recipe.generator.folded_state()
        run.finish()
        parts = [part.state_dict() for part in run.recipe.parts() if isinstance(part, torch.nn.Module)]
        seen = start, run.recipe.generator.folded_state(), parts, run.crops.batch(0, 2).inputs
        torch.save(seen, f"{out}/{recipe}-{machine.rank}.pth")
"""


def test_two_processes_keep_weights_and_codebooks_in_step(sounds, small_config, tmp_path):
    (script := tmp_path / "two.py").write_text(TWO_PROCESSES)
    launcher = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run(
        [sys.executable, "-m", *launcher, script, sounds / "speech", small_config, tmp_path], check=True
    )
    for recipe in RECIPES:
        (start, end, parts, inputs), (*_, other_parts, other_inputs) = (
            torch.load(tmp_path / f"{recipe}-{rank}.pth") for rank in range(2)
        )
        assert not torch.equal(inputs, other_inputs)
        assert not [key for key in start if torch.equal(start[key], end[key])]
        torch.testing.assert_close(parts, other_parts, rtol=0, atol=0)


def test_a_run_can_start_from_a_teacher(command, tmp_path, capsys):
    assert main(command("--steps", 1, out="teacher")) == 0
    options = ["--steps", 6, "--teacher", tmp_path / "teacher"]
    assert main(command(*options, "--recipe", "official")) == 2
    assert "--teacher" in capsys.readouterr().err
    assert main(command(*options)) == 0
    assert "train/teacher" in logs(tmp_path / "run").Tags()["scalars"]

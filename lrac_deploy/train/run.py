"""A training run and its folder: the loop, validation, saving and resuming."""

import hashlib
import logging
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from lrac_deploy.errors import InputError
from lrac_deploy.files import write_text
from lrac_deploy.model.config import read_config, read_document
from lrac_deploy.model.model import config_path, load_model
from lrac_deploy.train import checkpoints
from lrac_deploy.train.corpus import read_corpora
from lrac_deploy.train.data import Batches, Crops
from lrac_deploy.train.espnet import read_training_config
from lrac_deploy.train.fast import FastRecipe
from lrac_deploy.train.machine import Machine, claim
from lrac_deploy.train.official import OfficialRecipe
from lrac_deploy.train.recipe import Diverged, Moment, Recipe
from lrac_deploy.train.settings import ADJUSTABLE, Settings
from lrac_deploy.train.validation import Validation

log = logging.getLogger(__name__)

LOG_STEPS = 50
DIVERGED_RATIO = 4  # of a validation loss to the best one


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    best_loss: float = math.inf


def train(settings: Settings) -> Path:
    """Trains, or resumes the run in `settings.out`, and gives the path of its best checkpoint."""
    with claim(settings) as machine:
        run = Run(settings, machine)
        run.finish()
    return run.checkpoint


class Run:
    def __init__(self, settings: Settings, machine: Machine) -> None:
        self.settings, self.machine = settings, machine
        self.checkpoint, self.resume_file = settings.out / "checkpoint.pth", settings.out / "resume.pth"
        path = config_path(settings.track, settings.config)
        codec, self.config, self.document = read_config(path), read_training_config(path), read_document(path)
        if settings.teacher and (settings.init or settings.recipe != "fast"):
            raise InputError("--teacher works only with the fast recipe, and without --init")
        saved = self._saved_state()
        corpus, held_out = read_corpora(settings, codec.apply_enhancement)
        start = load_model(settings.track, settings.config, settings.init) if settings.init else None
        self.seed = self.config.seed if settings.seed is None else settings.seed
        torch.manual_seed(self.seed)
        self.recipe: Recipe
        if settings.recipe == "fast":
            self.recipe = FastRecipe(codec, settings, start, machine.device)
        else:
            self.recipe = OfficialRecipe(codec, self.config, settings, start, machine.device)
        self.recipe.generator.mixed_precision = settings.bfloat16
        self.steps = settings.steps or (math.inf if settings.minutes else self.recipe.steps)
        self.identity = settings.model_dump(mode="json", exclude=ADJUSTABLE) | {
            "config": _digest(self.document),
            "list of files": _digest((corpus, held_out)),
            "number of processes": machine.processes,
        }
        self.position = self._restore(saved) if saved else Position()
        seed = [self.seed, machine.rank]
        self.crops = Crops(
            corpus, self.recipe.augmentation, codec.sampling_rate, self.recipe.crop_samples, seed
        )
        self.validation = Validation(self.recipe, held_out, machine.device)

    def finish(self) -> None:
        position, writer = self.position, None
        self.machine.agree(0)  # Every process has read the folder before the first writes to it.
        if self.machine.rank == 0:
            writer = self._open_folder()
        batches = Batches(self.crops, self.recipe.batch_size, position.step)
        loader = iter(
            DataLoader(batches, None, num_workers=self.settings.workers, generator=torch.Generator())
        )
        self.recipe.generator.train()
        started = time.monotonic() - position.seconds
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        bar = tqdm(total=1, initial=self._progress(), bar_format=layout, disable=None if writer else True)
        try:
            while (progress := self._progress()) < 1:
                moment = Moment(position.step, progress, np.random.default_rng([self.seed, position.step]))
                losses = self.recipe.step(next(loader).to(self.machine.device), moment)
                position.step += 1
                position.seconds = self.machine.agree(time.monotonic() - started)
                bar.set_postfix_str(f"step {position.step}", refresh=False)
                bar.update(self._progress() - bar.n)
                if writer and position.step % LOG_STEPS == 1:
                    for name, value in losses.items():
                        writer.add_scalar(f"train/{name}", value.item(), position.step)
                if position.step % self.settings.valid_every == 0 or self._progress() == 1:
                    bar.clear()
                    self._validate_and_save(writer)
        finally:
            bar.close()
            if writer:
                writer.close()

    def _progress(self) -> float:
        by_clock = self.position.seconds / 60 / (self.settings.minutes or math.inf)
        return min(max(self.position.step / self.steps, by_clock), 1)

    def _saved_state(self) -> dict[str, Any] | None:
        if self.resume_file.exists():
            return checkpoints.read_resume(self.resume_file)
        out = self.settings.out
        if out.exists() and any(not entry.name.startswith(".") for entry in out.iterdir()):
            raise InputError(f"{out} holds files but no run to resume; choose another --out")
        return None

    def _restore(self, saved: dict[str, Any]) -> Position:
        for name, value in self.identity.items():
            if saved["identity"].get(name) != value:
                raise InputError(
                    f"{self.settings.out} holds a run that differs in its {name.replace('_', ' ')}; repeat "
                    "that run's command to resume it, or choose another --out"
                )
        for part, state in zip(self.recipe.parts(), saved["parts"], strict=True):
            part.load_state_dict(state)
        torch.set_rng_state(saved["rng"])
        return Position(**saved["position"])

    def _open_folder(self) -> SummaryWriter:
        recipe, step = self.recipe, self.position.step
        if step:
            log.info("resuming at step %d", step)
        else:
            self._save_resume_file()
        seconds = recipe.crop_samples / recipe.generator.config.sampling_rate
        log.info("each step: %d crops of %.2f s on %s", recipe.batch_size, seconds, self.machine.device)
        rates = list(recipe.generator.config.rates)
        self.document["codec_conf"]["quantizer_params"]["quantizer_target_bandwidth"] = rates
        write_text(self.settings.out / "config.yaml", yaml.safe_dump(self.document, sort_keys=False))
        return SummaryWriter(self.settings.out / "tensorboard", purge_step=step + 1)

    def _validate_and_save(self, writer: SummaryWriter | None) -> None:
        position = self.position
        scores = self.validation.run(writer, position.step) if writer else {}
        loss = self.machine.agree(scores.get("loss", 0))
        if not loss < DIVERGED_RATIO * position.best_loss:
            raise Diverged(f"the validation loss rose from {position.best_loss:.3g} to {loss:.3g}")
        is_best, position.best_loss = loss < position.best_loss, min(loss, position.best_loss)
        if writer is None:
            return
        for name, value in scores.items():
            writer.add_scalar(f"valid/{name}", value, position.step)
        if is_best:
            state = checkpoints.espnet_state(
                self.recipe.generator, self.recipe.discriminator, self.config.codec_conf
            )
            checkpoints.save(state, self.checkpoint)
        self._save_resume_file()
        summary = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        log.info(
            "step %d, %.1f min: %s%s", position.step, position.seconds / 60, summary, " (best)" * is_best
        )

    def _save_resume_file(self) -> None:
        state = {
            "lrac_resume_version": checkpoints.RESUME_VERSION,
            "identity": self.identity,
            "position": asdict(self.position),
            "parts": [part.state_dict() for part in self.recipe.parts()],
            "rng": torch.get_rng_state(),
        }
        checkpoints.save(state, self.resume_file)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()

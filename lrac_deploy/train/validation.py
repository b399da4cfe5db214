"""Scores a model in training on fixed crops that it never learns from."""

from contextlib import suppress
from dataclasses import replace
from statistics import fmean

import torch
from torch.utils.tensorboard import SummaryWriter

from lrac_deploy.evaluate.metrics import NotMeasured, pesq_score
from lrac_deploy.train.data import Corpus, Crops
from lrac_deploy.train.recipe import Recipe

CROP_SECONDS = 3
CROPS_PER_BATCH = 4
MAX_BATCHES = 8


class Validation:
    def __init__(self, recipe: Recipe, corpus: Corpus, device: torch.device) -> None:
        self.recipe, self.rate = recipe, recipe.generator.config.sampling_rate
        natural = replace(recipe.augmentation, speeds=(1, 1), colouring=0, silence_probability=0)
        crops = Crops(corpus, natural, self.rate, CROP_SECONDS * self.rate, [0])
        count = min(MAX_BATCHES, -(-sum(map(len, corpus.speech)) // CROPS_PER_BATCH))
        self.batches = [crops.batch(number, CROPS_PER_BATCH).to(device) for number in range(count)]

    @torch.no_grad()
    def run(self, writer: SummaryWriter, step: int) -> dict[str, float]:
        """The loss, averaged over the lowest and the highest rate, and PESQ at each where it can be had."""
        generator = self.recipe.generator.eval()
        rates = generator.config.rates
        codes = [generator.encode(batch.inputs, max(rates.values())) for batch in self.batches]
        scores, losses = {}, []
        for kbps in sorted({min(rates), max(rates)}):
            pesq = []
            for batch, code in zip(self.batches, codes, strict=True):
                outputs = generator.decode(code[..., : rates[kbps]])[:, : batch.targets.shape[1]]
                losses.append(self.recipe.distance(outputs, batch).item())
                for target, output in zip(batch.targets.cpu(), outputs.cpu().nan_to_num(), strict=True):
                    with suppress(NotMeasured):
                        pesq.append(pesq_score(target.numpy(), output.numpy(), self.rate))
            writer.add_audio(f"output/{kbps:g} kbps", output.clamp(-1, 1), step, self.rate)
            if pesq:
                scores[f"PESQ at {kbps:g} kbps"] = fmean(pesq)
        writer.add_audio("input", batch.inputs[-1].cpu(), step, self.rate)
        generator.train()
        return {"loss": fmean(losses)} | scores

"""A recipe for one CPU core: no discriminator, a second-order optimizer, and a careful start."""

import math

import torch
from torch import Tensor, nn

from lrac_deploy.model.config import CodecConfig
from lrac_deploy.model.model import Model, load_model
from lrac_deploy.train.data import Augmentation, Batch
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.integers import IntegerFitness
from lrac_deploy.train.layers import Residual
from lrac_deploy.train.perceptual import WAVEFORM_HERTZ, PerceptualLoss, without_rumble
from lrac_deploy.train.recipe import Moment, Recipe, descend, in_parallel
from lrac_deploy.train.settings import Settings
from lrac_deploy.train.soap import Soap
from lrac_deploy.train.teacher import Teacher

GAIN = 40  # Speech at its own level would leave the ELUs linear.
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.01
WARMUP_STEPS = 20
DECAY_SHARE = 0.7
NOISE_STEPS = 150
UNQUANTIZED_STEPS = 500
TAUGHT_STEPS = 400
BATCH_SIZE = 6
CROP_SECONDS = 0.72
VECTOR_POWER = 0.5
HISS_WEIGHT = 0.3
LOWEST_RATE_SHARE, HIGHEST_RATE_SHARE = 0.15, 0.6  # The rest of the crops get any rate.


class FastRecipe(Recipe):
    steps = 20000
    augmentation = Augmentation(
        levels_dbfs=(-47, -21, -14),
        speeds=(0.9, 1.2),
        colouring=0.25,
        silence_probability=0.03,
        reverb_probability=0.15,
        noise_probability=0.5,
        snr_db=(-3, 20),
    )

    def __init__(
        self, codec: CodecConfig, settings: Settings, start: Model | None, device: torch.device
    ) -> None:
        self.batch_size = settings.batch_size or BATCH_SIZE
        self.crop_samples = codec.frame_samples * math.ceil(
            (settings.crop_seconds or CROP_SECONDS) * codec.frame_rate
        )
        self.rate = settings.learning_rate or LEARNING_RATE
        self.is_new = start is None and settings.teacher is None
        self.generator = Generator.from_model(start, GAIN) if start else _orthogonal_generator(codec)
        self.generator.config = _with_every_rate(codec)
        self.generator.quantizer.differentiable_error = True
        self.fitness = IntegerFitness(self.generator)
        self.teacher = None
        if folder := settings.teacher:
            model = load_model(config=folder / "config.yaml", checkpoint=folder / "checkpoint.pth")
            self.teacher = Teacher(Generator.from_model(model, GAIN).to(device), self.generator.to(device))
        self.parallel = in_parallel(self.generator.to(device))
        self.loss = PerceptualLoss(codec.sampling_rate).to(device)
        self.optimizers = [Soap(self.generator.parameters(), self.rate, weight_decay=WEIGHT_DECAY)]

    def step(self, batch: Batch, moment: Moment) -> dict[str, Tensor]:
        pace = min((moment.step + 1) / WARMUP_STEPS, 1, (1 - moment.progress) / DECAY_SHARE)
        for group in self.optimizers[0].param_groups:
            group["lr"] = self.rate * pace
        quantizer = self.generator.quantizer
        quantizer.bypassed = self.is_new and moment.step < UNQUANTIZED_STEPS and moment.progress < 0.2
        for stage in quantizer.stages:  # As the encoder settles, the codewords average over more of it.
            stage._codebook.decay = 1 - 0.01 * max(pace, 0.1)

        count, draws = len(quantizer.stages), moment.rng.random(self.batch_size)
        stages = moment.rng.integers(count, size=self.batch_size) + 1
        stages[draws < LOWEST_RATE_SHARE], stages[draws > 1 - HIGHEST_RATE_SHARE] = 1, count
        counts = torch.tensor(stages, device=batch.inputs.device)
        if quantizer.bypassed and moment.step < NOISE_STEPS:
            # Speech is too weak above 1 kHz for the codec to learn its waveform there quickly.
            noise = _low_noise(self.generator.config.sampling_rate).to(counts.device)
            output, quantized = self.parallel(noise, torch.full_like(counts[:1], count))
            terms = {"noise": 100 * (output - noise).square().mean() / noise.square().mean()}
        elif self.teacher and moment.step < TAUGHT_STEPS and moment.progress < 0.2:
            with self.teacher.guiding(batch.inputs[:2], counts[:2]) as errors:
                _, quantized = self.parallel(batch.inputs[:2], counts[:2])
            terms = {"teacher": 100 * (torch.stack(errors) + 1e-3).sqrt().sum()}
        else:
            output, quantized = self.parallel(batch.inputs, counts)
            terms = self._distances(output, batch)
            terms["hiss"] = HISS_WEIGHT * self.fitness.hiss()
        powers = quantized.vectors.square().mean((0, 1, 3))
        terms["scale"] = 0.1 * (powers / VECTOR_POWER + 1e-6).log().square().mean()
        descend(torch.stack(list(terms.values())).sum(), self.generator, self.optimizers[0], max_norm=1)
        self.fitness.trim_weights()
        return terms

    def distance(self, output: Tensor, batch: Batch) -> Tensor:
        return torch.stack(list(self._distances(output, batch).values())).sum()

    def _distances(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        targets = without_rumble(batch.targets, self.generator.config.sampling_rate)
        return self.loss(output / batch.levels, targets / batch.levels)


def _low_noise(sample_rate: int) -> Tensor:
    """One crop that fills the band in which the waveform is to be kept."""
    length = round(CROP_SECONDS * sample_rate)
    hertz = torch.fft.rfftfreq(length, 1 / sample_rate)
    noise = torch.fft.irfft(
        torch.fft.rfft(torch.randn(1, length)) * (hertz < WAVEFORM_HERTZ) / (2000 + hertz)
    )
    return noise * (0.03 / noise.std())


def _with_every_rate(codec: CodecConfig) -> CodecConfig:
    stage_kbps = math.log2(codec.bins) * math.ceil(codec.frame_rate) / 1000
    rates = [stage_kbps * stages for stages in range(1, codec.stages + 1)]
    quantizer = codec.quantizer_params.model_copy(update={"quantizer_target_bandwidth": rates})
    return codec.model_copy(update={"quantizer_params": quantizer})


@torch.no_grad()
def _orthogonal_generator(codec: CodecConfig) -> Generator:
    """Layers start at unit gain, blocks near the identity, and stages in subspaces of their own."""
    generator = Generator(codec, GAIN)
    for conv in generator.convolutions():
        fan_in = conv.layer.inputs * conv.layer.kernel / (conv.layer.stride if conv.layer.transposed else 1)
        nn.init.orthogonal_(conv.weight).mul_((fan_in * conv.weight.square().mean()).rsqrt())
        conv.bias.zero_()
    conv.weight.mul_(0.3)
    for block in generator.modules():
        if isinstance(block, Residual):
            block.body[-1].get_parameter("weight").mul_(0.15)
    directions = nn.init.orthogonal_(torch.empty(codec.stages * codec.codebook_dim, codec.latent_dim))
    for stage, subspace in zip(generator.quantizer.stages, directions.chunk(codec.stages), strict=True):
        for projection, weight in (stage.project_in, subspace), (stage.project_out, subspace.T):
            if isinstance(projection, nn.Linear):
                projection.weight.copy_(weight)
                projection.bias.zero_()
    return generator

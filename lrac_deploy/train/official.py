"""The baselines' own adversarial recipe, as their ESPnet config sets it."""

import math

import torch
from torch import Tensor, distributed
from torch.nn.utils.parametrizations import weight_norm

from lrac_deploy.errors import InputError
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.model.model import Model
from lrac_deploy.train.checkpoints import has_weight_norm, read_discriminator
from lrac_deploy.train.data import Augmentation, Batch
from lrac_deploy.train.discriminator import Discriminator, adversarial_loss, feature_loss, hinge_loss
from lrac_deploy.train.espnet import TrainingConfig
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.mel_loss import MelLoss
from lrac_deploy.train.recipe import Moment, Recipe, descend, in_parallel
from lrac_deploy.train.settings import Settings

CPU_BATCH = 4  # The official 384 crops would take hundreds of gigabytes.


class OfficialRecipe(Recipe):
    discriminator: Discriminator

    def __init__(
        self,
        codec: CodecConfig,
        config: TrainingConfig,
        settings: Settings,
        start: Model | None,
        device: torch.device,
    ) -> None:
        self.config, losses = config, config.codec_conf
        judges = losses.discriminator_params.msstft_discriminator_params
        self.steps = config.max_epoch * config.num_iters_per_epoch
        processes = distributed.get_world_size() if distributed.is_initialized() else 1
        share = max(config.batch_size // processes, 1)
        self.batch_size = settings.batch_size or (min(share, CPU_BATCH) if device.type == "cpu" else share)
        self.crop_samples = round((settings.crop_seconds or 0) * codec.sampling_rate) or config.chunk_length
        if self.crop_samples < (shortest := max(*judges.n_ffts, 2**losses.mel_loss_params.range_end // 2)):
            raise InputError(f"crops of {self.crop_samples} samples are shorter than a window of {shortest}")
        self.augmentation = Augmentation(
            reverb_probability=config.rir_apply_prob,
            noise_probability=config.noise_apply_prob,
            snr_db=config.noise_db_range,
        )
        self.generator = Generator.from_model(start) if start else Generator(codec)
        for conv in self.generator.convolutions():
            if has_weight_norm(codec, conv.layer):
                weight_norm(conv)
        self.discriminator = Discriminator(judges)
        if settings.init:
            read_discriminator(settings.init, self.discriminator)
        self.mel_loss = MelLoss(codec.sampling_rate, losses.mel_loss_params).to(device)
        self.parallel_generator = in_parallel(self.generator.to(device), partly_used=True)
        self.parallel_discriminator = in_parallel(self.discriminator.to(device))
        pairs = (self.generator, config.optim_conf), (self.discriminator, config.optim2_conf)
        self.optimizers = [torch.optim.RAdam(net.parameters(), **conf.model_dump()) for net, conf in pairs]
        self.rates = [settings.learning_rate or conf.lr for _, conf in pairs]

    def step(self, batch: Batch, moment: Moment) -> dict[str, Tensor]:
        config, weights = self.config, self.config.codec_conf
        schedules = config.scheduler_conf, config.scheduler2_conf
        for optimizer, rate, schedule in zip(self.optimizers, self.rates, schedules, strict=True):
            optimizer.param_groups[0]["lr"] = rate * schedule.gamma ** (
                moment.step // config.num_iters_per_epoch
            )
        max_norm = config.grad_clip if config.grad_clip > 0 else math.inf

        stages = int(moment.rng.choice(list(self.generator.config.rates.values())))
        counts = torch.full((len(batch.inputs),), stages, device=batch.inputs.device)
        output, quantized = self.parallel_generator(batch.inputs, counts)
        self.discriminator.requires_grad_(False)
        fake, real = self.discriminator(output), self.discriminator(batch.targets)
        self.discriminator.requires_grad_(True)
        terms = {
            "commitment": weights.lambda_commit * quantized.commitment,
            "mel": weights.lambda_mel * weights.use_mel_loss * self.distance(output, batch),
            "adversarial": weights.lambda_adv * adversarial_loss(fake),
            "features": weights.lambda_feat_match * weights.use_feat_match_loss * feature_loss(fake, real),
        }
        descend(torch.stack(list(terms.values())).sum(), self.generator, self.optimizers[0], max_norm)

        hinge = hinge_loss(self.parallel_discriminator(torch.cat([batch.targets, output.detach()])))
        descend(hinge, self.discriminator, self.optimizers[1], max_norm)
        return terms | {"discriminator": hinge}

    def distance(self, output: Tensor, batch: Batch) -> Tensor:
        return self.mel_loss(output, batch.targets)

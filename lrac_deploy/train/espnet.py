"""The training settings in an ESPnet config, checked. What we do not implement is refused."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from lrac_deploy.errors import InputError, first_problem
from lrac_deploy.model.config import ActivationParams, Fraction, Span, read_document

Window = Annotated[int, Field(ge=4, le=16384)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Unused = Annotated[float, Field(ge=0, le=0)]


class _Section(BaseModel):
    """Defaults are the baselines'."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class StftDiscriminators(_Section):
    filters: Span = 16
    n_ffts: Annotated[list[Window], Field(min_length=1, max_length=16)] = [128, 256, 512, 1024, 2048]
    hop_lengths: list[PositiveInt] = [32, 64, 128, 256, 512]
    win_lengths: list[Window] = [128, 256, 512, 1024, 2048]
    norm: Literal["weight_norm"] = "weight_norm"
    activation: Literal["LeakyReLU"] = "LeakyReLU"
    activation_params: ActivationParams = ActivationParams(negative_slope=0.1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not len(self.n_ffts) == len(self.hop_lengths) == len(self.win_lengths):
            raise ValueError("n_ffts, hop_lengths and win_lengths must be equally long")
        if any(window > size for window, size in zip(self.win_lengths, self.n_ffts, strict=True)):
            raise ValueError("a window is longer than its FFT")
        return self


class Discriminators(_Section):
    msstft_discriminator_params: StftDiscriminators = StftDiscriminators()


class AdversarialLoss(_Section):
    average_by_discriminators: Literal[True] = True
    loss_type: Literal["hinge"] = "hinge"


class FeatureLoss(_Section):
    average_by_discriminators: Literal[True] = True
    average_by_layers: Literal[False] = False
    include_final_outputs: Literal[True] = True


class MelScales(_Section):
    range_start: Annotated[int, Field(ge=2, le=14)] = 6
    range_end: Annotated[int, Field(ge=3, le=15)] = 11
    n_mels: list[Span] = [10, 20, 40, 80, 160, 320]
    window: Literal["hann"] = "hann"
    fmin: Literal[0] = 0
    fmax: None = None
    log_base: None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 0 < self.range_end - self.range_start <= len(self.n_mels):
            raise ValueError("n_mels needs an entry for each window from range_start to range_end")
        return self


class Losses(_Section):
    discriminator_params: Discriminators = Discriminators()
    generator_adv_loss_params: AdversarialLoss = AdversarialLoss()
    discriminator_adv_loss_params: AdversarialLoss = AdversarialLoss()
    feat_match_loss_params: FeatureLoss = FeatureLoss()
    mel_loss_params: MelScales = MelScales()
    use_feat_match_loss: bool = True
    use_mel_loss: bool = True
    use_dual_decoder: Literal[False] = False
    use_semantic_loss: Literal[False] = False
    use_loss_balancer: Literal[False] = False
    lambda_quantization: Unused = 0
    lambda_reconstruct: Unused = 0
    lambda_commit: NonNegativeFloat = 10
    lambda_adv: NonNegativeFloat = 1
    lambda_mel: NonNegativeFloat = 5
    lambda_feat_match: NonNegativeFloat = 2


class Optimizer(_Section):
    lr: PositiveFloat = 3e-4
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    eps: PositiveFloat = 1e-9
    weight_decay: NonNegativeFloat = 0


class Scheduler(_Section):
    gamma: Fraction = 0.998


def _split_range(value: Any) -> Any:
    """ESPnet writes a range as 'low_high', and a single value as itself."""
    ends = str(value).split("_")
    return ends * 2 if len(ends) == 1 else ends


class TrainingConfig(_Section):
    codec_conf: Losses
    optim: Literal["radam"] = "radam"
    optim2: Literal["radam"] = "radam"
    optim_conf: Optimizer = Optimizer()
    optim2_conf: Optimizer = Optimizer()
    scheduler: Literal["exponentiallr"] = "exponentiallr"
    scheduler2: Literal["exponentiallr"] = "exponentiallr"
    scheduler_conf: Scheduler = Scheduler()
    scheduler2_conf: Scheduler = Scheduler()
    generator_first: Literal[True] = True
    accum_grad: Literal[1] = 1
    grad_clip: float = -1
    num_iters_per_epoch: PositiveInt = 10000
    max_epoch: PositiveInt = 1150
    batch_size: PositiveInt = 384
    chunk_length: PositiveInt = 62400
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 777
    rir_apply_prob: Fraction = 0.5
    noise_apply_prob: Fraction = 0.8
    noise_db_range: Annotated[tuple[float, float], BeforeValidator(_split_range)] = (-5, 30)
    use_reverberant_ref: Literal[False] = False


def read_training_config(path: Path) -> TrainingConfig:
    try:
        return TrainingConfig.model_validate(read_document(path))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error

"""The part of an ESPnet LRAC config that describes the codec, checked. Defaults are ESPnet's."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from lrac_deploy.errors import InputError, first_problem
from lrac_deploy.files import read_limited
from lrac_deploy.model.limits import check_size

MAX_CONFIG_BYTES = 1 << 18
MAX_CONFIG_NODES = 100_000  # With every alias expanded.
MAX_FRAME_SAMPLES = 8192

Width = Annotated[int, Field(ge=1, le=4096)]
Span = Annotated[int, Field(ge=1, le=1024)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Kbps = Annotated[float, Field(gt=0, le=1e6)]
Short = Field(max_length=16)
BlockSpans = Annotated[list[Annotated[list[Annotated[list[Span], Short]], Short]], Short]
BlockFlags = Annotated[list[Annotated[list[Annotated[list[bool], Short]], Short]], Short]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: Any) -> Any:
        return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else fields


class ActivationParams(_Section):
    alpha: Annotated[float, Field(gt=0, le=8)] = 1.0
    negative_slope: Annotated[float, Field(ge=0, lt=1)] = 0.01
    inplace: Literal[False] = False  # In place, ESPnet's skip paths would carry activated values.


class _Side(_Section):
    n_filters: Annotated[list[Width], Short]
    strides: Annotated[list[Span], Field(min_length=1, max_length=15)]
    activation: Literal["ELU", "LeakyReLU", "ReLU"] = "ELU"
    activation_params: ActivationParams = ActivationParams()
    norm: Literal["weight_norm", "none"] = "weight_norm"
    norm_params: dict[str, Any] = Field(default={}, exclude=True)
    input_kernel_size: Span = 7
    output_kernel_size: Span = 7
    input_layer_causal: bool = True
    output_layer_causal: bool = True
    residual_kernel_sizes: BlockSpans = [[[5, 5]] * 3] * 4
    residual_dilations: BlockSpans = [[[1, 1], [1, 3], [1, 9]]] * 4
    residual_causality_modes: BlockFlags = [[[True, True]] * 3] * 4
    pad_mode: Literal["constant"] = "constant"
    true_skip: bool = True
    compress: Width = 1
    lstm: int = 0

    @field_validator("lstm")
    @classmethod
    def _no_lstm(cls, layers: int) -> int:
        if layers:
            raise ValueError("only convolutional models can be deployed, with no LSTM")
        return layers

    def _check_stages(self, resampling: str, block_widths: list[int]) -> None:
        stages = len(self.strides)
        if len(self.n_filters) != stages + 1:
            raise ValueError(f"n_filters needs {stages + 1} widths for {stages} strides")
        residual = ["residual_kernel_sizes", "residual_dilations", "residual_causality_modes"]
        for name in [f"{resampling}_kernel_sizes", f"{resampling}_causality_modes", *residual]:
            if len(getattr(self, name)) < stages:
                raise ValueError(f"{name} needs an entry for each of the {stages} strides")
        for stage, stride in enumerate(self.strides):
            if getattr(self, f"{resampling}_kernel_sizes")[stage] < stride:
                raise ValueError(f"{resampling}_kernel_sizes[{stage}] is shorter than its stride")
            for block in zip(*(getattr(self, name)[stage] for name in residual), strict=False):
                if not block[0] or len({len(values) for values in block}) > 1:
                    raise ValueError(f"stage {stage}: each residual kernel needs a dilation and a causality")
        if min(block_widths) < self.compress:
            raise ValueError(f"compress {self.compress} leaves a residual block with no channels")


class EncoderConfig(_Side):
    input_channels: Literal[1] = 1
    output_dimension: Width = 128
    enable_output_layer: bool = True
    n_filters: Annotated[list[Width], Short] = [8, 16, 32, 64, 128]
    strides: Annotated[list[Span], Field(min_length=1, max_length=15)] = [3, 4, 4, 5]
    downsampling_kernel_sizes: list[Span] = [6, 8, 8, 10]
    downsampling_causality_modes: list[bool] = [True] * 4

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_stages("downsampling", self.n_filters[:-1])
        if not self.enable_output_layer and self.output_dimension != self.n_filters[-1]:
            raise ValueError("with no output layer, output_dimension must equal the last of n_filters")
        return self


class DecoderConfig(_Side):
    input_dimension: Width = 128
    output_dimension: Literal[1] = 1
    enable_input_layer: bool = True
    upsampling_kernel_sizes: list[Span] = [5, 4, 4, 3]
    upsampling_causality_modes: list[bool] = [True] * 4
    trim_right_ratio: Fraction = 1.0
    final_activation: Literal["Tanh", "ELU", "LeakyReLU", "ReLU"] | None = None
    final_activation_params: ActivationParams = ActivationParams()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_stages("upsampling", self.n_filters[1:])
        if not self.enable_input_layer and self.input_dimension != self.n_filters[0]:
            raise ValueError("with no input layer, input_dimension must equal the first of n_filters")
        return self


class QuantizerConfig(_Section):
    quantizer_codebook_dim: Width | None = None
    quantizer_n_q: Annotated[int, Field(ge=1, le=32)] = 8
    quantizer_bins: Annotated[int, Field(ge=2, le=32768)] = 1024
    quantizer_target_bandwidth: Annotated[list[Kbps], Field(min_length=1, max_length=64)] = [7.5, 15]
    quantizer_decay: Fraction = 0.99
    quantizer_kmeans_init: bool = True
    quantizer_kmeans_iters: int = 50
    quantizer_threshold_ema_dead_code: float = 2


class CodecConfig(_Section):
    """ESPnet's `codec_conf`, less its training settings."""

    model_config = ConfigDict(extra="ignore")

    sampling_rate: Annotated[int, Field(ge=4000, le=192000)] = 24000
    apply_enhancement: bool = False
    encoder_params: EncoderConfig
    decoder_params: DecoderConfig
    quantizer_params: QuantizerConfig

    @model_validator(mode="after")
    def _sides_match(self) -> Self:
        if self.frame_samples > MAX_FRAME_SAMPLES:
            raise ValueError(f"the strides make a frame of over {MAX_FRAME_SAMPLES} samples, the limit")
        if math.prod(self.decoder_params.strides) != self.frame_samples:
            raise ValueError("the encoder's and the decoder's strides must have the same product")
        if self.decoder_params.input_dimension != self.latent_dim:
            raise ValueError("the decoder's input_dimension must equal the encoder's output_dimension")
        check_size(self)
        return self

    @property
    def track(self) -> int:
        return 2 if self.apply_enhancement else 1

    @property
    def frame_samples(self) -> int:
        return math.prod(self.encoder_params.strides)

    @property
    def frame_rate(self) -> float:
        return self.sampling_rate / self.frame_samples

    @property
    def latent_dim(self) -> int:
        return self.encoder_params.output_dimension

    @property
    def codebook_dim(self) -> int:
        return self.quantizer_params.quantizer_codebook_dim or self.latent_dim

    @property
    def stages(self) -> int:
        return self.quantizer_params.quantizer_n_q

    @property
    def bins(self) -> int:
        return self.quantizer_params.quantizer_bins

    @property
    def code_bits(self) -> int:
        return (self.bins - 1).bit_length()

    @property
    def rates(self) -> dict[float, int]:
        """The stages at each rate that the model was trained for, by kbps, lowest first."""
        stage_kbps = math.log2(self.bins) * math.ceil(self.frame_rate) / 1000
        return {
            kbps: min(max(1, math.floor(kbps / stage_kbps + 1e-9)), self.stages)
            for kbps in sorted(self.quantizer_params.quantizer_target_bandwidth)
        }

    def stages_at(self, kbps: float | None) -> int:
        """The stages at a usable rate; at the highest for None."""
        if kbps is not None and kbps not in self.rates:
            usable = ", ".join(f"{rate:g}" for rate in self.rates)
            raise InputError(f"this model was not trained for {kbps:g} kbps; its rates are {usable}")
        return self.rates[kbps or max(self.rates)]

    def check_stages(self, stages: int) -> None:
        if stages not in self.rates.values():
            usable = ", ".join(f"{count} ({kbps:g} kbps)" for kbps, count in self.rates.items())
            raise InputError(f"this model was not trained for {stages} stages, only for {usable}")


def read_document(path: Path) -> dict[str, Any]:
    """A whole ESPnet config, training settings included."""
    content = read_limited(path, MAX_CONFIG_BYTES, "a config")
    try:
        if _expands_too_far(yaml.compose(content, yaml.SafeLoader)):
            raise InputError(f"{path} expands to over {MAX_CONFIG_NODES:,} values, the limit for a config")
        document = yaml.safe_load(content)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict) or "codec_conf" not in document:
        raise InputError(f"{path} is not an ESPnet codec config: it has no codec_conf")
    codec = document.get("codec", "lrac")
    if not isinstance(codec, str) or codec.lower() != "lrac":
        raise InputError(f"{path}: the codec {codec!r:.60} is not supported, only 'lrac'")
    return document


def _expands_too_far(root: yaml.Node | None) -> bool:
    """Aliases of aliases let a few lines stand for billions of values."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            nodes += [part for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            nodes += node.value
        if len(nodes) > MAX_CONFIG_NODES:
            return True
    return False


def read_config(path: Path) -> CodecConfig:
    try:
        return CodecConfig.model_validate(read_document(path)["codec_conf"])
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error

"""The whole codec in PyTorch, offline: what ESPnet calls the generator."""

import torch
from torch import Tensor, nn

from lrac_deploy.model.architecture import decoder_layers, encoder_layers, stage_key, weight_shapes
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.model.model import Model
from lrac_deploy.train.layers import Convolution, Stack
from lrac_deploy.train.quantizer import Quantized, Quantizer


class Generator(nn.Module):
    """Inside, the waveform is `gain` times louder; the gain folds into the first and last convolutions."""

    def __init__(self, config: CodecConfig, gain: float = 1.0) -> None:
        super().__init__()
        self.config = config
        self.encoder = Stack(encoder_layers(config))
        self.quantizer = Quantizer(config)
        self.decoder = Stack(decoder_layers(config))
        self.mixed_precision = False
        first, *_, last = self.convolutions()
        first.gain, last.gain, last.bias_gain = gain, 1 / gain, 1 / gain

    @classmethod
    def from_model(cls, model: Model, gain: float = 1.0) -> "Generator":
        generator = cls(model.config, gain)
        weights = {key: torch.tensor(value) for key, value in model.weights.items()}
        for conv in generator.convolutions():
            conv.weight.data = weights[f"{conv.layer.key}.weight"] / conv.gain
            conv.bias.data = weights[f"{conv.layer.key}.bias"] / conv.bias_gain
        for index, stage in enumerate(generator.quantizer.stages):
            key = stage_key(index)
            state = {name: weights.get(f"{key}.{name}", value) for name, value in stage.state_dict().items()}
            state |= {"_codebook.embed_avg": state["_codebook.embed"], "_codebook.inited": torch.ones(1)}
            stage.load_state_dict(state)
        return generator.eval()

    def to_model(self) -> Model:
        state = self.folded_state()
        return Model(self.config, {key: state[key].numpy() for key in weight_shapes(self.config)})

    def folded_state(self) -> dict[str, Tensor]:
        """A copy of the plain weights and the codebooks' statistics, by ESPnet's keys."""
        state = {}
        for conv in self.convolutions():
            state[f"{conv.layer.key}.weight"], state[f"{conv.layer.key}.bias"] = conv.folded()
        for index, stage in enumerate(self.quantizer.stages):
            state |= stage.state_dict(prefix=f"{stage_key(index)}.")
        return {key: value.detach().to("cpu", copy=True) for key, value in state.items()}

    def convolutions(self) -> list[Convolution]:
        return [module for module in self.modules() if isinstance(module, Convolution)]

    def latent(self, samples: Tensor) -> Tensor:
        """[batch, samples] to [batch, frames, channels]."""
        return self._run(self.encoder, samples[..., None])

    def forward(self, samples: Tensor, stages: Tensor) -> tuple[Tensor, Quantized]:
        """Resynthesises [batch, samples], each crop with its own count of stages."""
        quantized = self.quantizer(self.latent(samples), stages)
        return self._waveform(quantized.latent)[:, : samples.shape[1]], quantized

    @torch.no_grad()
    def encode(self, samples: Tensor, stages: int) -> Tensor:
        """[batch, samples] to codes [batch, frames, stages]."""
        counts = torch.full((len(samples),), stages, device=samples.device)
        return self.quantizer(self.latent(samples), counts).codes[..., :stages]

    @torch.no_grad()
    def decode(self, codes: Tensor) -> Tensor:
        """Codes [batch, frames, stages] to [batch, samples], in whole frames."""
        return self._waveform(self.quantizer.decode(codes.long()))

    def _waveform(self, latent: Tensor) -> Tensor:
        return self._run(self.decoder, latent)[..., 0]

    def _run(self, stack: Stack, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.training and self.mixed_precision):
            return stack(x).to(x.dtype)

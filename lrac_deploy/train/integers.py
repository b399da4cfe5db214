"""Keeps a generator, as it trains, within what int8 weights and int16 activations can hold."""

import torch
from torch import Tensor, nn

from lrac_deploy.train.generator import Generator
from lrac_deploy.train.layers import NARROW_CHANNELS, Convolution
from lrac_deploy.train.rounding_noise import channel_peaks

ACTIVATION_STEPS = 1024  # Far fewer than int16 has: a device must hold louder sounds than a batch does.
WEIGHT_STEPS = 48
CODEWORD_SPACING = 0.22
CREST = 2.3  # A channel's largest weight over their RMS.
TRIM = 0.998  # Of the largest weight, in a step, so that the others have time to make up for it.
LEAST_PEAK = 4  # The integer ELU gains nothing from a smaller range.
FAINT_HISS = 0.05  # Of the noise of 16-bit output. Less is not worth training for.


class IntegerFitness:
    """Unchecked, the narrow layers come to need more than 16 bits, and codewords crowd around silence."""

    def __init__(self, generator: Generator) -> None:
        self.convs = generator.convolutions()
        generator.encoder.steps_to_peak = generator.decoder.steps_to_peak = ACTIVATION_STEPS
        for conv in generator.encoder.modules():
            if isinstance(conv, Convolution) and conv.layer.outputs <= NARROW_CHANNELS:
                conv.steps_to_peak = WEIGHT_STEPS
        for stage in generator.quantizer.stages:
            stage._codebook.spacing = CODEWORD_SPACING
        layers = list(generator.decoder.layers)
        layers[layers.index(self.convs[-1]) - 1].register_forward_pre_hook(self._note_peaks)

    def _note_peaks(self, activation: nn.Module, inputs: tuple[Tensor]) -> None:
        if activation.training:
            self.peaks = channel_peaks(inputs[0]).float()

    def hiss(self) -> Tensor:
        """A penalty for the noise that rounding the last activation would put in the last batch's output.

        The spectral losses hardly see that noise, but it costs quiet speech its PESQ.
        """
        gains = self.convs[-1].folded()[0].square().sum((0, 2))
        return (gains @ (self.peaks.square() + LEAST_PEAK**2) / FAINT_HISS).log1p()

    @torch.no_grad()
    def trim_weights(self) -> None:
        """One outsize weight would make the steps of all its channel's weights coarse."""
        for conv in self.convs:
            axes = int(not conv.layer.transposed), 2
            rms = conv.weight.square().mean(axes, keepdim=True).sqrt()
            limit = torch.maximum(CREST * rms, TRIM * conv.weight.abs().amax(axes, keepdim=True))
            conv.weight.clamp_(-limit, limit)

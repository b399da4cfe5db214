"""The fast recipe's loss: spectral distances that follow hearing, in place of a discriminator."""

import numpy as np
import torch
from torch import Tensor, nn

from lrac_deploy.train.spectra import mel_filters, power, spectrum

WEIGHTS = {"phase": 5.0, "magnitude": 2.0, "envelope": 0.6, "disturbance": 2.5}
WAVEFORM_HERTZ = 3000  # Higher up, there are too few bits for the phase.
RUMBLE_HERTZ = 78
LOUDNESS_EXPONENT = 0.23  # Zwicker's law
SPEECH_DB = 90  # The listening level, above the threshold of hearing.


def without_rumble(samples: Tensor, sample_rate: int) -> Tensor:
    """A low cut, as on a voice microphone. Rumble would take bits from the speech, and makes PESQ erratic."""
    length = samples.shape[-1]
    hertz = torch.fft.rfftfreq(2 * length, 1 / sample_rate, device=samples.device)
    spectrum = torch.fft.rfft(samples, 2 * length) / (1 + (RUMBLE_HERTZ / hertz) ** 8)
    return torch.fft.irfft(spectrum)[..., :length]


def _power_law(x: Tensor, exponent: float) -> Tensor:
    return (x.log() * exponent).exp()  # Faster than `pow`.


class _Scale(nn.Module):
    """Spectra at one window length, scaled so that a frame's powers add up to its mean square."""

    window: Tensor
    mel: Tensor

    def __init__(self, sample_rate: int, seconds: float, bands: int, overlap: int) -> None:
        super().__init__()
        length = round(sample_rate * seconds / 4) * 4
        self.hop = length // overlap
        self.register_buffer("window", torch.hann_window(length) * (16 / 3) ** 0.5 / length)
        filters = mel_filters(sample_rate, length, bands)
        self.register_buffer("mel", filters / filters.amax(0).clamp(min=1e-12))

    def forward(self, samples: Tensor) -> Tensor:
        return spectrum(samples, self.window, self.hop)

    def envelope_distance(self, output: Tensor, target: Tensor) -> Tensor:
        """Between powers, in mel bands. The logarithm keeps quiet bands, such as the highest, alive."""
        output, target = ((powers @ self.mel + 1e-7).log() for powers in (output, target))
        compressed = ((0.2 * output).exp() - (0.2 * target).exp()).square()
        return (100 * compressed + 0.05 * (output - target).abs()).mean()


class _Disturbance(nn.Module):
    """Audible differences in loudness along the Bark scale: a smooth sketch of the model in PESQ."""

    bands: Tensor
    threshold: Tensor
    widths: Tensor

    def __init__(self, sample_rate: int, bins: int) -> None:
        super().__init__()
        khz = np.linspace(0, sample_rate / 2000, bins)
        bark = 13 * np.arctan(0.76 * khz) + 3.5 * np.arctan((khz / 7.5) ** 2)
        _, band = np.unique((bark / (0.3 + 0.007 * bark)).astype(int)[1:], return_inverse=True)
        member = np.pad(np.eye(band.max() + 1)[band], ((1, 0), (0, 0)))
        centre = khz @ member / member.sum(0)
        threshold_db = np.minimum(3.64 * centre**-0.8 - 6, 60)
        tables = {
            "bands": member * 10 ** (SPEECH_DB / 10),
            "threshold": 10 ** (threshold_db / 10),
            "widths": np.gradient(bark) @ member,
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32))

    def forward(self, output: Tensor, target: Tensor) -> Tensor:
        output, target = output @ self.bands, target @ self.bands
        # A frame's gain is for the other terms to judge.
        output = output * ((target.sum(-1, True) + 5e3) / (output.sum(-1, True) + 5e3)).clamp(3e-4, 5)
        heard, wanted = self._loudness(output), self._loudness(target)
        masked = 0.2 * torch.minimum(heard, wanted).detach()
        audible = ((heard - wanted).abs() - masked).relu() * self.widths
        changed = (audible.square().sum(-1) * self.widths.sum() + 1e-3).sqrt()
        # Added sound annoys more than missing sound, up to a point.
        excess = _power_law((output + 50) / (target + 50), 1.2).clamp(max=12)
        added = (audible * excess * (excess / 2 - 1).clamp(0, 1)).sum(-1)
        return 0.1 * _worst_moments(changed) + 0.03 * _worst_moments(45 * (added / 45).log1p())

    def _loudness(self, powers: Tensor) -> Tensor:
        return 0.187 * (
            _power_law(powers + self.threshold, LOUDNESS_EXPONENT) - self.threshold**LOUDNESS_EXPONENT
        )


def _worst_moments(frames: Tensor) -> Tensor:
    return (frames.pow(3).mean(1) + 1e-3).pow(1 / 3).mean()


class PerceptualLoss(nn.Module):
    low_pass: Tensor

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self.fine = _Scale(sample_rate, seconds=0.032, bands=80, overlap=4)
        self.brief = _Scale(sample_rate, seconds=0.008, bands=20, overlap=2)
        hertz = torch.linspace(0, sample_rate / 2, len(self.fine.mel))
        self.disturbance = _Disturbance(sample_rate, len(hertz))
        self.register_buffer("low_pass", 1 / (1 + (hertz / WAVEFORM_HERTZ) ** 4))

    def forward(self, output: Tensor, target: Tensor) -> dict[str, Tensor]:
        """The weighted terms, for [batch, samples] scaled so that the speech has an RMS of 1."""
        spectra = self.fine(output), self.fine(target)
        powers = [power(x) + 1e-10 for x in spectra]
        roots = [x.sqrt().sqrt() for x in powers]
        cosine = (spectra[0] * spectra[1].conj()).real * (powers[0] * powers[1]).rsqrt()
        # Were the weight differentiable, the codec would muffle whatever it cannot keep in phase.
        phase = (roots[0].detach() * roots[1]) * (1 - cosine)
        brief = power(self.brief(output)), power(self.brief(target))
        terms = {
            "phase": (phase @ self.low_pass).mean(),
            "magnitude": (roots[0] - roots[1]).square().sum(-1).mean(),
            "envelope": self.fine.envelope_distance(*powers) + self.brief.envelope_distance(*brief),
            "disturbance": self.disturbance(*powers),
        }
        return {name: WEIGHTS[name] * term for name, term in terms.items()}

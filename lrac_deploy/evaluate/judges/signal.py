"""Formulas that compare the coded signal with its reference."""

import warnings

import numpy as np

from lrac_deploy.evaluate.judges.base import Judge, Listen
from lrac_deploy.evaluate.metrics import METRIC_RATE, NotMeasured, pesq_score, stoi_score


class Pesq(Judge):
    name, packages, compares = "pesq", ("pesq",), True

    def load(self) -> Listen:
        return lambda reference, coded: pesq_score(reference, coded, METRIC_RATE)


class Stoi(Judge):
    name, packages, compares = "stoi", ("pystoi",), True

    def load(self) -> Listen:
        return lambda reference, coded: stoi_score(reference, coded, METRIC_RATE)


class Sdr(Judge):
    """BSS-eval's, which forgives a filter of 512 taps, unlike a plain SNR."""

    name, packages, compares, sample_rate = "sdr", ("mir_eval",), True, None

    def load(self) -> Listen:
        from mir_eval.separation import bss_eval_sources

        def sdr(reference: np.ndarray, coded: np.ndarray, sample_rate: int) -> float:
            if not coded.any():
                raise NotMeasured("the output is silent")
            if np.array_equal(reference, coded):
                raise NotMeasured("the output is the reference itself, so its SDR is infinite")
            if len(reference) < sample_rate // 4:  # The filter would fit anything.
                raise NotMeasured("SDR needs a quarter of a second of audio")
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                pair = np.array([[reference], [coded]], np.float64)
                return float(bss_eval_sources(*pair, compute_permutation=False)[0][0])

        return sdr


class MelLoss(Judge):
    """Codec-SUPERB's, which is not the training recipe's."""

    name, compares, sample_rate = "mel_loss", True, None
    BANDS_BY_WINDOW = (2048, 150), (512, 80)
    FLOOR = 1e-5

    def load(self) -> Listen:
        import torch

        from lrac_deploy.train.spectra import mel_filters, spectrum

        def loss(reference: np.ndarray, coded: np.ndarray, sample_rate: int) -> float:
            pair, total = torch.from_numpy(np.stack([reference, coded])), 0.0
            for window, bands in self.BANDS_BY_WINDOW:
                if len(reference) < window:
                    raise NotMeasured(f"the mel loss needs {window} samples")
                magnitudes = spectrum(pair, torch.hann_window(window), window // 4).abs()
                mels = magnitudes @ mel_filters(sample_rate, window, bands)
                for wanted, got in mels, 2 * mels.clamp(min=self.FLOOR).log10():
                    total += (wanted - got).abs().mean().item()
            return total

        return loss

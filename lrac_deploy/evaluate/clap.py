"""Zero-shot classification of sounds with LAION's CLAP."""

import math
from collections.abc import Sequence

import numpy as np
import soxr

from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.weights import TRANSFORMERS_FILES, fetch, importing, loading, pretrained
from lrac_deploy.files import PathLike

DEFAULT_CLAP = "laion/clap-htsat-unfused"
CLAP_FILES = *TRANSFORMERS_FILES, "pytorch_model*.bin"
PROMPT = "this is the sound of {}"


class Clap:
    """From the hub or a folder. Raises `NotMeasured` if the package or the weights cannot be had."""

    def __init__(self, source: PathLike = DEFAULT_CLAP) -> None:
        with importing():
            from transformers import ClapModel, ClapProcessor

        folder = fetch(source, CLAP_FILES)
        with loading(folder, "a CLAP model"):
            self._model, self._processor = (
                pretrained(ClapModel, folder),
                ClapProcessor.from_pretrained(folder),
            )
        self._texts: dict[tuple[str, ...], np.ndarray] = {}

    def probabilities(self, samples: np.ndarray, sample_rate: int, labels: Sequence[str]) -> np.ndarray:
        """One for each label, such as "rain". They sum to 1."""
        return self.classify(self.embed(samples, sample_rate), labels)

    def embed(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """A unit vector. Long audio is heard in pieces, since the library would take a random crop."""
        import torch

        extractor = self._processor.feature_extractor
        samples = soxr.resample(np.asarray(samples, np.float32), sample_rate, extractor.sampling_rate)
        if not len(samples):
            raise NotMeasured("there is no audio")
        total = 0
        for piece in np.array_split(samples, math.ceil(len(samples) / extractor.nb_max_samples)):
            features = extractor(piece, sampling_rate=extractor.sampling_rate, return_tensors="pt")
            with torch.inference_mode():
                total += self._model.get_audio_features(**features).pooler_output[0].numpy()
        return total / np.linalg.norm(total)

    def classify(self, embedding: np.ndarray, labels: Sequence[str]) -> np.ndarray:
        import torch
        from scipy.special import softmax

        if (key := tuple(labels)) not in self._texts:
            prompts = [PROMPT.format(label.replace("_", " ")) for label in labels]
            tokens = self._processor.tokenizer(prompts, padding=True, truncation=True, return_tensors="pt")
            with torch.inference_mode():
                self._texts[key] = self._model.get_text_features(**tokens).pooler_output.numpy()
        return softmax(self._texts[key] @ embedding * self._model.logit_scale_a.exp().item())

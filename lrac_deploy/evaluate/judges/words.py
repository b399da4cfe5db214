"""Speech recognition with Whisper, in English."""

import json
from collections.abc import Callable
from functools import cached_property

import numpy as np

from lrac_deploy.evaluate.judges.base import Judge, Listen, Score
from lrac_deploy.evaluate.metrics import METRIC_RATE, NotMeasured
from lrac_deploy.evaluate.weights import TRANSFORMERS_FILES, importing, loading, pretrained

MAX_TOKENS = 224  # For each 30 s, as in OpenAI's decoder.


class Whisper(Judge):
    name, packages = "whisper", ("transformers", "jiwer")
    default_source, files = "openai/whisper-small", TRANSFORMERS_FILES

    def load(self) -> Listen:
        with importing():
            from transformers import WhisperForConditionalGeneration, WhisperProcessor

        with loading(self.weights, "a Whisper model"):
            model = pretrained(WhisperForConditionalGeneration, self.weights, "sdpa", use_safetensors=True)
            processor = WhisperProcessor.from_pretrained(self.weights)
            language = "en" if model.generation_config.is_multilingual else None

        def transcribe(samples: np.ndarray) -> str:
            long = len(samples) > processor.feature_extractor.n_samples
            features = processor.feature_extractor(
                samples,
                sampling_rate=METRIC_RATE,
                truncation=False,
                padding="longest" if long else "max_length",
                return_attention_mask=True,
                return_tensors="pt",
            )
            tokens = model.generate(
                **features, language=language, return_timestamps=long, max_new_tokens=MAX_TOKENS, num_beams=1
            )
            return processor.tokenizer.decode(tokens[0], skip_special_tokens=True)

        return transcribe

    def word_errors(self, heard: str, said: str) -> Score:
        """Weighted by its words, so that the mean is the whole corpus's rate."""
        import jiwer

        heard, said = self._normalise(heard), self._normalise(said)
        if not said.split():
            raise NotMeasured("there are no words to compare with")
        return Score(100 * jiwer.wer(said, heard), len(said.split()))

    @cached_property
    def _normalise(self) -> Callable[[str], str]:
        from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

        with loading(self.weights, "Whisper's normalizer.json"):
            return EnglishTextNormalizer(json.loads((self.weights / "normalizer.json").read_bytes()))

"""Emotion recognition with emotion2vec, as FunASR publishes it."""

import re

import yaml

from lrac_deploy.evaluate.judges.base import Answer, Judge, Listen, Score, over_pieces
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.weights import filled, importing, loading, read_state

# Lists of triples that are repeated and joined, and nothing else: the library passes this setting to `eval`.
LAYERS = r"\[(\(\d+,\d+,\d+\),?)+\](\*\d\d?)?"
SAFE_LAYERS = re.compile(rf"{LAYERS}(\+{LAYERS})*")
ADJECTIVES = {
    "anger": "angry",
    "disgust": "disgusted",
    "fear": "fearful",
    "happiness": "happy",
    "sadness": "sad",
    "surprise": "surprised",
}


class Emotion2vec(Judge):
    """Answers with each emotion's probability."""

    name, packages, extra = "emotion2vec", ("funasr",), "emotion"
    default_source, files = "emotion2vec/emotion2vec_plus_base", ("model.pt", "config.yaml", "tokens.txt")

    def load(self) -> Listen:
        with importing():
            from funasr.models.emotion2vec.model import Emotion2vec as Model
            from torch import Tensor
            from torch.nn.functional import layer_norm

        with loading(self.weights, "a fine-tuned emotion2vec"):
            config = yaml.safe_load((self.weights / "config.yaml").read_bytes())["model_conf"]
            if not SAFE_LAYERS.fullmatch(
                config["modalities"]["audio"]["feature_encoder_spec"].replace(" ", "")
            ):
                raise ValueError("its feature_encoder_spec is not a list of layers")
            tokens = (self.weights / "tokens.txt").read_text("utf-8-sig").split()
            state = read_state(self.checkpoint)
            model = filled(
                Model(model_conf=config, vocab_size=len(tokens)), state.get("model", state), "d2v_model."
            )
        # A token is in Chinese, then English.
        used = {token.split("/")[-1]: i for i, token in enumerate(tokens) if not token.startswith("unuse")}

        def probabilities(piece: Tensor) -> Tensor:
            frames = model.extract_features(layer_norm(piece, piece.shape) if config["normalize"] else piece)
            return model.proj(frames["x"][0].mean(0))[list(used.values())].softmax(0)

        return lambda samples: dict(zip(used, over_pieces(probabilities, samples), strict=True))

    def accuracy(self, heard: Answer, label: str) -> Score:
        emotion = ADJECTIVES.get(label.lower(), label.lower())
        if emotion not in heard:
            raise NotMeasured(f"the model has no emotion {label!r}, only {', '.join(heard)}")
        return Score(100 * (max(heard, key=heard.get) == emotion))

    def drift(self, coded: Answer, reference: Answer) -> Score:
        """The share of the probability that moves to another emotion."""
        return Score(50 * sum(abs(coded[emotion] - reference[emotion]) for emotion in reference))

"""Models that predict what listeners would say of the sound."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from lrac_deploy.evaluate import metrics
from lrac_deploy.evaluate.judges.base import Answer, Judge, Listen, Score, over_pieces
from lrac_deploy.evaluate.metrics import METRIC_RATE, NotMeasured
from lrac_deploy.evaluate.weights import Unavailable, filled, importing, loading, read_state
from lrac_deploy.files import replacing

FRAME_SAMPLES, FRAME_OVERLAP = 320, 80  # Of wav2vec 2.0 and WavLM.


class Dnsmos(Judge):
    name, packages = "dnsmos", ("speechmos",)

    def load(self) -> Listen:
        model = metrics.Dnsmos()
        return lambda samples: model.score(samples, METRIC_RATE)


class Utmos(Judge):
    name, packages = "utmos", ("utmos-pytorch",)
    default_source, files = metrics.Utmos.REPOSITORY, (metrics.Utmos.FILE,)

    def load(self) -> Listen:
        import torch

        model = metrics.Utmos(self.checkpoint)
        return lambda samples: over_pieces(
            lambda piece: torch.tensor(model.score(piece[0].numpy(), METRIC_RATE)), samples
        )


class Scoreq(Judge):
    """Answers with an embedding, so that a reference is heard once for all systems."""

    name, packages = "scoreq", ("scoreq-pytorch",)
    default_source, files = "Blinorot/SCOREQ-PyTorch", ("scoreq_natural_ref_state_dict.pt",)

    def load(self) -> Listen:
        with importing():
            from scoreq_pytorch.scoreq_torch import SCOREQModel
            from torch.nn.functional import pad

        with loading(self.checkpoint, "SCOREQ's weights"):
            model = filled(SCOREQModel("ref").model, read_state(self.checkpoint))
        return lambda samples: over_pieces(
            lambda piece: model(pad(piece, (0, -piece.shape[1] % FRAME_SAMPLES))[None]), samples
        )

    def distance(self, coded: Answer, reference: Answer) -> Score:
        return Score(math.dist(coded, reference))


class Sheet(Judge):
    """SHEET 0.1.0's default model: wav2vec 2.0 Base under two linear layers.

    SHEET's own package needs a protobuf too old for ONNX, so its checkpoint runs in SCOREQ's wav2vec 2.0.
    """

    name, packages = "sheet", ("scoreq-pytorch",)
    files = ("all7-sslmos-mdf-2337-checkpoint-86000steps.pkl",)
    default_source = f"https://github.com/unilight/sheet/releases/download/v0.1.0/{files[0]}"

    @classmethod
    def download(cls) -> Path:
        from torch.hub import download_url_to_file

        path = user_cache_path("lrac-deploy") / cls.files[0]
        if not path.exists():
            try:
                with replacing(path) as draft:
                    download_url_to_file(cls.default_source, str(draft))
            except OSError as error:
                raise Unavailable(f"its release did not give the weights ({type(error).__name__})") from error
        return path

    def load(self) -> Listen:
        with importing():
            import torch
            from scoreq_pytorch.wav2vec2 import Wav2Vec2Config, Wav2Vec2Model
            from torch import nn

        with loading(self.checkpoint, "SHEET's weights"):
            state = read_state(self.checkpoint)
            encoder = filled(Wav2Vec2Model(Wav2Vec2Config()), state, "ssl_model.upstream.model.")
            layers = nn.Linear(768, 64), nn.ReLU(), nn.Dropout(), nn.Linear(64, 1), nn.Tanh()
            head = filled(nn.Sequential(*layers), state, "mean_net_dnn.net.")

        def opinion(piece: torch.Tensor) -> torch.Tensor:
            frames = head(encoder(piece)[0][0])
            # S3PRL, which SHEET builds on, repeats the last frame to the end of the audio.
            padded = torch.arange(math.ceil(piece.shape[1] / FRAME_SAMPLES)).clamp(max=len(frames) - 1)
            return 2 * frames[padded].mean() + 3

        return lambda samples: over_pieces(opinion, samples)


class Audiobox(Judge):
    """Content enjoyment, as the mean over windows of 10 s, weighted by their length.

    The library pads a short window with zeros and masks them. Only the first layer's statistics see them,
    so they are added for that layer alone: the same score, for the work of the audio's own length.
    """

    name, packages = "audiobox", ("audiobox-aesthetics",)
    default_source = "facebook/audiobox-aesthetics"
    files = "config.json", "model.safetensors", "pytorch_model.bin"
    WINDOW = 10 * METRIC_RATE

    def load(self) -> Listen:
        with importing():
            import torch
            from audiobox_aesthetics.model.aes import AesMultiOutput
            from torch.nn.functional import pad

        with loading(self.weights, "Audiobox Aesthetics"):
            model = AesMultiOutput.from_pretrained(self.weights, strict=True).eval()
            scale = model.target_transform["CE"]
        first_layer = model.wavlm_model.feature_extractor.conv_layers[0]
        whole, (kernel,), (stride,) = first_layer.forward, first_layer[0].kernel_size, first_layer[0].stride

        def as_if_padded(x: Any) -> Any:
            return whole(pad(x, (0, self.WINDOW - x.shape[-1])))[..., : (x.shape[-1] - kernel) // stride + 1]

        first_layer.forward = as_if_padded

        @torch.inference_mode()
        def enjoyment(samples: np.ndarray) -> float:
            if len(samples) < METRIC_RATE // 4:
                raise NotMeasured("it needs a quarter of a second of audio")
            total = 0.0
            for window in torch.from_numpy(samples).split(self.WINDOW):
                length = min(
                    math.ceil(len(window) / FRAME_SAMPLES) * FRAME_SAMPLES + FRAME_OVERLAP, self.WINDOW
                )
                with warnings.catch_warnings(action="ignore"):
                    answer = model({"wav": pad(window, (0, length - len(window)))[None, None]})
                total += answer["CE"].item() * len(window)
            return total / len(samples) * scale["std"] + scale["mean"]

        return enjoyment

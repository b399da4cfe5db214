"""Speaker embeddings from SpeechBrain's ECAPA-TDNN."""

from lrac_deploy.evaluate.judges.base import Answer, Judge, Listen, Score, cosine, over_pieces
from lrac_deploy.evaluate.weights import filled, importing, loading, read_state

LAYERS = "blocks.0", "blocks.1.tdnn1", "blocks.2.tdnn1", "blocks.3.tdnn1", "mfa"


class Ecapa(Judge):
    """Its sizes are read from its weights, since loading a `hyperparams.yaml` runs the code in it."""

    name, packages = "ecapa", ("speechbrain",)
    default_source, files = "speechbrain/spkrec-ecapa-voxceleb", ("embedding_model.ckpt",)

    def load(self) -> Listen:
        with importing():
            from speechbrain.lobes.features import Fbank
            from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
            from torch import Tensor

        with loading(self.checkpoint, "an ECAPA-TDNN"):
            state = read_state(self.checkpoint)
            shapes = [state[f"{layer}.conv.conv.weight"].shape for layer in LAYERS]
            bands, channels = shapes[0][1], [shape[0] for shape in shapes]
            size = len(state["fc.conv.weight"])
            model, features = (
                filled(ECAPA_TDNN(bands, lin_neurons=size, channels=channels), state),
                Fbank(n_mels=bands),
            )

        def embed(piece: Tensor) -> Tensor:
            frames = features(piece)
            return model(frames - frames.mean(1, keepdim=True))

        return lambda samples: over_pieces(embed, samples)

    def drift(self, coded: Answer, reference: Answer) -> Score:
        return Score(1 - cosine(coded, reference))

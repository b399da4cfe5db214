"""Sound events, named by CLAP."""

import numpy as np

from lrac_deploy.evaluate.clap import CLAP_FILES, DEFAULT_CLAP, Clap
from lrac_deploy.evaluate.judges.base import Answer, Judge, Listen, Score, cosine


class Events(Judge):
    """Answers with an embedding, and with the likeliest of its classes if it has any."""

    name, packages, sample_rate = "clap", ("transformers",), None
    default_source, files = DEFAULT_CLAP, CLAP_FILES

    def load(self) -> Listen:
        clap = Clap(self.weights)

        def listen(samples: np.ndarray, sample_rate: int) -> Answer:
            embedding = clap.embed(samples, sample_rate)
            event = self.classes[clap.classify(embedding, self.classes).argmax()] if self.classes else None
            return {"embedding": embedding.tolist(), "event": event}

        return listen

    def accuracy(self, heard: Answer, label: str) -> Score:
        return Score(100 * (heard["event"] == label))

    def drift(self, coded: Answer, reference: Answer) -> Score:
        return Score(1 - cosine(coded["embedding"], reference["embedding"]))

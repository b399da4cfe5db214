"""The NumPy interpreters as back ends."""

from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.graph.interpreter import Stream


class FloatBackend(Backend):
    def encoder(self, stages: int) -> Encode:
        stream = Stream(self.codec.encoder)
        return lambda samples: stream(samples[:, None])[:, :stages].astype(int)

    def decoder(self) -> Decode:
        stream = Stream(self.codec.decoder)
        return lambda codes: stream(self.all_stages(codes))[:, 0].astype("float32")

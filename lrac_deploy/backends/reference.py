"""The NumPy interpreters as back ends."""

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.quantize.concealment import Concealer
from lrac_deploy.quantize.interpreter import Stream


class FloatBackend(Backend):
    def encoder(self, stages: int) -> Encode:
        stream = Stream(self.codec.encoder)
        return lambda samples: stream(samples[:, None])[:, :stages].astype(int)

    def decoder(self) -> Decode:
        stream = Stream(self.codec.decoder)
        return lambda codes: stream(self.all_stages(codes))[:, 0].astype("float32")


class IntegerBackend(Backend):
    """Runs the integer graph: what the C must equal, bit for bit."""

    def encoder(self, stages: int) -> Encode:
        stream = Stream(self.codec.encoder)
        return lambda samples: stream(to_pcm(samples)[:, None])[:, :stages].astype(int)

    def decoder(self) -> Decode:
        decode = Concealer(self.codec)
        return lambda codes: to_float(decode(self.all_stages(codes)))

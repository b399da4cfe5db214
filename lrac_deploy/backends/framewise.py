"""What the runtimes that take one frame a call have in common."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.errors import InputError
from lrac_deploy.graph.ir import ABSENT, Codec, Graph, Lookup


class Runner(ABC):
    """One stream through one exported file, from a fresh state."""

    input_type: np.dtype
    input_shape: tuple[int, ...]

    @abstractmethod
    def __init__(self, content: bytes) -> None: ...

    @abstractmethod
    def feed(self, frame: np.ndarray) -> None: ...

    @abstractmethod
    def invoke(self) -> None:
        """The runtime's own work, and nothing else."""

    @abstractmethod
    def collect(self) -> np.ndarray:
        """Returns the frame's output, and passes the state on."""

    def frames(self, values: np.ndarray) -> np.ndarray:
        """Samples or codes as the file takes them, a frame to a row."""
        values = to_pcm(values) if self.input_type == np.int16 else values.astype(self.input_type)
        return values.reshape(-1, *self.input_shape)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        outputs = []
        for frame in self.frames(values):
            self.feed(frame)
            self.invoke()
            outputs.append(self.collect())
        output = np.array(outputs)
        return to_float(output) if output.dtype == np.int16 else output


class FramewiseBackend(Backend):
    """Runs the `encoder` and `decoder` files of a folder."""

    suffix: str
    runner_type: type[Runner]

    def __init__(self, codec: Codec, folder: Path) -> None:
        super().__init__(codec)
        self.folder = folder

    def runner(self, graph: Graph) -> Runner:
        path = self.folder / f"{graph.name}{self.suffix}"
        if not path.is_file():
            raise InputError(f"{path} is missing")
        try:
            runner = self.runner_type(path.read_bytes())
        except Exception as error:  # The runtimes report damage through many unrelated types.
            raise InputError(f"{path} is damaged: {str(error).strip():.200}") from error
        if runner.input_shape != (graph.input.steps * graph.input.channels,):
            raise InputError(f"{path} is not this model's {graph.name}")
        return runner

    def encoder(self, stages: int) -> Encode:
        run = self.runner(self.codec.encoder)
        return lambda samples: run(samples).reshape(-1, self.codec.stages)[:, :stages].astype(int)

    def decoder(self) -> Decode:
        run, lookup = self.runner(self.codec.decoder), self.codec.decoder.ops[0]
        assert isinstance(lookup, Lookup)
        bins = lookup.codebooks.shape[1]

        def decode(codes: np.ndarray) -> np.ndarray:
            if ((codes < ABSENT) | (codes >= bins)).any():  # It would read another stage's codebook.
                raise InputError(f"a code is outside this model's 0 to {bins - 1}")
            return run(self.all_stages(codes)).ravel().astype(np.float32)

        return decode

"""A bundle's C, compiled for this machine whatever the bundle's target."""

import ctypes
import hashlib
import logging
import tempfile
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.errors import InputError
from lrac_deploy.files import replacing
from lrac_deploy.graph.ir import Codec
from lrac_deploy.targets.compiler import Compiler
from lrac_deploy.targets.profile import load_target

ERRORS = {-1: "the model was not trained for this number of stages", -2: "a code is outside the codebook"}
CACHE_LINE = 64

log = logging.getLogger(__name__)


def host_library(bundle: Path, *flags: str) -> ctypes.CDLL:
    """Compiles once for each state of the sources and each kind of processor, into the user's cache."""
    compiler = Compiler(load_target("host"), bundle)
    digest = hashlib.sha256(repr((compiler.command, flags, compiler.macros())).encode())
    for path in sorted([*bundle.glob("c/**/*.[ch]"), *bundle.glob("programs/frames.?")]):
        digest.update(path.read_bytes())
    library = user_cache_path("lrac-deploy") / f"{digest.hexdigest()[:32]}.so"
    if not library.exists():
        log.info("Compiling the C for this machine")
        with tempfile.TemporaryDirectory() as scratch, replacing(library) as draft:
            files = [*compiler.sources(), Path("programs/frames.c")]
            compiler("-shared", *compiler.objects(files, Path(scratch), "-fPIC", *flags), "-o", draft)
    return ctypes.CDLL(str(library))


class CBackend(Backend):
    def __init__(self, codec: Codec, library: ctypes.CDLL) -> None:
        super().__init__(codec)
        self.library = library
        pointer, size = ctypes.c_void_p, ctypes.c_size_t
        library.lrac_encode_frames.argtypes = pointer, pointer, size, ctypes.c_int, pointer
        library.lrac_decode_frames.argtypes = pointer, pointer, size, pointer
        library.lrac_kernels.restype = ctypes.c_char_p

    @property
    def kernels(self) -> str:
        return self.library.lrac_kernels().decode()

    def state(self, direction: str) -> ctypes.Array:
        """A fresh `lrac_encoder` or `lrac_decoder`, on a cache line, where it runs fastest."""
        size = self.library[f"lrac_{direction}_size"]()
        memory = ctypes.create_string_buffer(size + CACHE_LINE)
        state = (ctypes.c_char * size).from_buffer(memory, -ctypes.addressof(memory) % CACHE_LINE)
        self.library[f"lrac_{direction}_reset"](state)
        return state

    def encoder(self, stages: int) -> Encode:
        state, run = self.state("encoder"), self.library.lrac_encode_frames

        def encode(samples: np.ndarray) -> np.ndarray:
            pcm = to_pcm(samples).reshape(-1, self.codec.frame_samples)
            codes = np.empty((len(pcm), self.codec.stages), np.int16)
            _check(run(state, pcm.ctypes.data, len(pcm), stages, codes.ctypes.data))
            return codes[:, :stages]

        return encode

    def decoder(self) -> Decode:
        state, run = self.state("decoder"), self.library.lrac_decode_frames

        def decode(codes: np.ndarray) -> np.ndarray:
            records = np.ascontiguousarray(self.all_stages(codes).clip(-2, 2**15 - 1), np.int16)
            pcm = np.empty(len(codes) * self.codec.frame_samples, np.int16)
            _check(run(state, records.ctypes.data, len(records), pcm.ctypes.data))
            return to_float(pcm)

        return decode


def _check(status: int) -> None:
    if status:
        raise InputError(ERRORS[status])

"""A bundle's C, compiled for this machine whatever the bundle's target."""

import ctypes
import hashlib
import logging
import shutil
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.backends.binding import BoundDecoder, BoundEncoder, new_state
from lrac_deploy.files import replacing
from lrac_deploy.graph.ir import Codec
from lrac_deploy.targets.compiler import Compiler
from lrac_deploy.targets.profile import load_target

BINDING = Path(__file__).with_name("binding.c")

log = logging.getLogger(__name__)


def host_library(bundle: Path, *flags: str) -> ctypes.CDLL:
    """Compiles once for each state of the sources and each kind of processor, into the user's cache."""
    compiler = Compiler(load_target("host"), bundle)
    digest = hashlib.sha256(repr((compiler.command, flags, compiler.macros())).encode())
    for path in [*sorted([*bundle.glob("c/**/*.[ch]"), *bundle.glob("programs/frames.?")]), BINDING]:
        digest.update(path.read_bytes())
    library = user_cache_path("lrac-deploy") / f"{digest.hexdigest()[:32]}.so"
    if not library.exists():
        log.info("Compiling the C for this machine")
        with tempfile.TemporaryDirectory() as scratch, replacing(library) as draft:
            # Compiled where it lies, it would get another bundle's object from Zig's cache.
            binding = Path(shutil.copy(BINDING, scratch))
            files = [*compiler.sources(), Path("programs/frames.c"), binding]
            compiler("-shared", *compiler.objects(files, Path(scratch), "-fPIC", *flags), "-o", draft)
    return ctypes.CDLL(str(library))


class CBackend(Backend):
    def __init__(self, codec: Codec, library: ctypes.CDLL) -> None:
        super().__init__(codec)
        self.library = library
        library.binding_kernels.restype = ctypes.c_char_p

    @property
    def kernels(self) -> str:
        return self.library.binding_kernels().decode()

    def state(self, direction: str) -> ctypes.Array:
        return new_state(self.library, direction)

    def encoder(self, stages: int) -> Encode:
        return BoundEncoder(self.library, self.codec.frame_samples, int(stages)).encode

    def decoder(self) -> Decode:
        return BoundDecoder(self.library, self.codec.frame_samples).decode

"""What is evaluated: a bundle's back end at one rate, another codec's output, or no codec at all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from lrac_deploy.audio import write_audio
from lrac_deploy.backends.base import Backend
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.clips import Audio, Clip, mirrored, read_clip
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.workshop import Workshop
from lrac_deploy.export.bundle import Bundle, file_names, sha256
from lrac_deploy.files import PathLike

BLOCK_SAMPLES = 240_000  # Bounds the float interpreter's memory.


class System(ABC):
    name: str
    description: str
    kbps: float | None = None

    @abstractmethod
    def outputs(self, clips: Sequence[Clip], workshop: Workshop) -> list[Audio]: ...


class Uncoded(System):
    """The input itself: what a condition scores with no codec."""

    name, description = "uncoded", "The input, with no codec"

    def outputs(self, clips: Sequence[Clip], workshop: Workshop) -> list[Audio]:
        return [clip.heard for clip in clips]


class CodedFolder(System):
    """Any codec's output, as a tree that mirrors the data set. `kbps` only labels it."""

    def __init__(self, path: PathLike, kbps: float | None = None, name: str | None = None) -> None:
        self.path, self.kbps = Path(path), kbps
        self.name, self.description = name or self.path.resolve().name, f"The files in {path}"
        if kbps is not None and not 0 < kbps < 1e6:
            raise InputError(f"a rate is above 0 kbps, unlike {kbps:g}")

    def outputs(self, clips: Sequence[Clip], workshop: Workshop) -> list[Audio]:
        if any(clip.heard != clip.original for clip in clips):
            raise InputError(
                f"{self.path} cannot hold conditions that are built here; leave out --noise and --rir"
            )
        return mirrored(clips, self.path)


class Coder(System):
    """A codec that is run here, in worker processes."""

    fingerprint: object  # All that its output depends on, apart from the input.

    @abstractmethod
    def code(self, output: Path, source: Path) -> None:
        """Writes FLAC that is aligned with the source, whole or not at all."""

    def outputs(self, clips: Sequence[Clip], workshop: Workshop) -> list[Audio]:
        sources = [clip.heard for clip in clips if isinstance(clip.heard, Path)]
        orders = {
            source: (workshop.place(".flac", self.fingerprint, source), (source,)) for source in sources
        }
        coded = workshop.make(f"Coding with {self.name} at {self.kbps:g} kbps", self.code, orders)
        return [clip.heard if isinstance(clip.heard, NotMeasured) else coded[clip.heard] for clip in clips]


class BundleCodec(Coder):
    """By default a bundle's first format, which is the C if it has any, at its highest rate."""

    def __init__(
        self, bundle: Bundle, backend: str | None = None, kbps: float | None = None, name: str | None = None
    ) -> None:
        config, manifest = bundle.model.config, bundle.manifest
        self.path, self.backend = bundle.path.absolute(), backend or manifest.formats[0]
        self.stages, self.kbps, self.name = (
            config.stages_at(kbps),
            kbps or max(config.rates),
            name or self.backend,
        )
        bundle.backend(self.backend)  # Refuses a wrong name, and compiles the C once for all workers.
        self.description = f"The float model {bundle.model.fingerprint} of {bundle.path}"
        self.build: tuple[str, ...] = bundle.model.fingerprint, self.backend
        if self.backend != "float":
            self.description = f"The {manifest.precision} build {manifest.build_fingerprint} of {bundle.path}"
            # The files themselves, since a back end runs them even if they were edited.
            folder = self.path / self.backend
            self.build += manifest.build_fingerprint, *(sha256(folder / file) for file in file_names(folder))
        self.fingerprint = self.build, self.stages

    def code(self, output: Path, source: Path) -> None:
        backend = _opened(self.path, self.backend, self.build)
        samples, sample_rate = read_clip(source, backend.codec.sample_rate)
        blocks = (samples[start : start + BLOCK_SAMPLES] for start in range(0, len(samples), BLOCK_SAMPLES))
        write_audio(output, backend.resynthesize(blocks, self.stages), sample_rate)


@lru_cache(maxsize=1)
def _opened(path: Path, backend: str, build: tuple[str, ...]) -> Backend:
    """Workers outlive a run, so `build` tells a bundle from an earlier one in the same place."""
    return Bundle(path).backend(backend)

"""Encodes audio files into `.lrac` files and back, in constant memory. The path `-` is a standard stream."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lrac_deploy.audio import read_blocks, write_audio
from lrac_deploy.backends.base import Clip
from lrac_deploy.container import MAGIC, Header, read_codes, read_header, write_codes, write_header
from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.files import PathLike, is_stream, reading, replacing
from lrac_deploy.packets import check_codes


def encode_file(source: PathLike, destination: PathLike, bundle: Bundle, kbps: float | None = None) -> int:
    """Codes an audio file, by default at the highest rate. Returns the number of samples coded."""
    source, destination, config = Path(source), Path(destination), bundle.model.config
    stages = config.stages_at(kbps)
    _check_replaceable(destination)
    clip = Clip(bundle.codec)
    codes = map(bundle.backend().encoder(stages), clip.frames(read_blocks(source, config.sampling_rate)))
    with replacing(destination) as draft, draft.open("wb") as file:
        checksum = write_codes(file, codes, config.code_bits)
        header = Header(_fingerprint(bundle), stages, config.code_bits, clip.frame_count, clip.length)
        write_header(file, header, checksum)
    return clip.length


def decode_file(source: PathLike, destination: PathLike, bundle: Bundle) -> int:
    """Writes 16-bit audio, aligned with what was encoded and equally long. Returns its length in samples."""
    source, destination, config = Path(source), Path(destination), bundle.model.config
    if not is_stream(destination) and destination.resolve() == source.resolve():
        raise InputError(f"{destination} is the input; choose another place for the output")
    with reading(source) as file:
        header = read_header(file, source)
        if header.model_fingerprint != _fingerprint(bundle):
            raise InputError(
                f"{source} was encoded with model {header.model_fingerprint.hex()}, but the bundle "
                f"{bundle.path} holds model {bundle.manifest.model_fingerprint}"
            )
        clip = Clip(bundle.codec, header.samples)
        if (header.frames, header.code_bits) != (clip.frame_count, config.code_bits):
            raise InputError(f"{source} is damaged: its header does not add up")
        config.check_stages(header.stages)
        decode = bundle.backend().decoder()

        def decoded() -> Iterator[np.ndarray]:
            for codes in read_codes(file, header):
                check_codes(config, codes)
                yield decode(codes)

        write_audio(destination, clip.aligned(decoded()), config.sampling_rate)
    return clip.length


def _fingerprint(bundle: Bundle) -> bytes:
    return bytes.fromhex(bundle.manifest.model_fingerprint)


def _check_replaceable(destination: Path) -> None:
    """Swapped arguments must not cost a recording."""
    if destination.is_file() and not is_stream(destination):
        with destination.open("rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise InputError(f"{destination} exists and is not an .lrac file; choose another name")

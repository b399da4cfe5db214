"""Codes as bytes, exactly as the C's `lrac_pack` and `lrac_unpack` have them."""

import numpy as np
from numpy.typing import ArrayLike

from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.model.config import CodecConfig

MAX_PACKET_FRAMES = 1000


def pack(bundle: Bundle, codes: ArrayLike) -> bytes:
    """One packet from `[frames, stages]` codes. With no header, it costs only the codec's rate."""
    config, codes = bundle.model.config, np.asarray(codes)
    if codes.ndim != 2 or codes.dtype.kind not in "iu":
        raise InputError(
            f"a packet is made from [frames, stages] integers, not {codes.dtype} {list(codes.shape)}"
        )
    _check_frames(config, len(codes))
    check_codes(config, codes)
    return to_bytes(codes, config.code_bits)


def unpack(bundle: Bundle, packet: bytes, frames: int) -> np.ndarray:
    """The codes of a packet of `frames` frames. Its length tells the rate."""
    config = bundle.model.config
    _check_frames(config, frames)
    stages = 8 * len(packet) // (frames * config.code_bits)
    if not 1 <= stages <= config.stages or packed_bytes(frames * stages, config.code_bits) != len(packet):
        raise InputError(f"a packet of {frames} frames cannot have {len(packet)} bytes")
    codes = to_codes(packet, frames * stages, config.code_bits).reshape(frames, stages)
    check_codes(config, codes)
    if to_bytes(codes, config.code_bits) != packet:
        raise InputError("the packet's padding is not zero")
    return codes


def check_codes(config: CodecConfig, codes: np.ndarray) -> None:
    config.check_stages(codes.shape[1])
    if codes.min() < 0 or codes.max() >= config.bins:
        raise InputError(f"a code is outside this model's 0 to {config.bins - 1}")


def packed_bytes(count: int, bits: int) -> int:
    return (count * bits + 7) // 8


def to_bytes(codes: np.ndarray, bits: int) -> bytes:
    """Each code's bits, highest first, then zeros up to a whole byte."""
    words = np.unpackbits(codes.ravel().astype(">u2").view(np.uint8)).reshape(-1, 16)
    return np.packbits(words[:, -bits:]).tobytes()


def to_codes(content: bytes, count: int, bits: int) -> np.ndarray:
    words = np.zeros((count, 16), np.uint8)
    words[:, -bits:] = np.unpackbits(np.frombuffer(content, np.uint8), count=count * bits).reshape(
        count, bits
    )
    return np.packbits(words).view(">u2").astype(np.int16)


def _check_frames(config: CodecConfig, frames: int) -> None:
    fewest = -(-8 // config.code_bits)  # With fewer, two rates could give the same length.
    if not fewest <= frames <= MAX_PACKET_FRAMES:
        raise InputError(f"a packet holds {fewest} to {MAX_PACKET_FRAMES} frames, not {frames}")

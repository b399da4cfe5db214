"""The `.lrac` file: a header, then every frame's codes as one run of bits."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from lrac_deploy.errors import InputError
from lrac_deploy.packets import packed_bytes, to_bytes, to_codes

MAGIC = b"LRAC"
VERSION = 1
FIELDS = struct.Struct("<4sB8sBBQQI")  # The magic, the version, a `Header` and the codes' CRC-32.
CHECKSUM = struct.Struct("<I")  # Of the fields.
HEADER_BYTES = FIELDS.size + CHECKSUM.size
BLOCK_FRAMES = 1024  # A multiple of 8, so that a block ends on a byte.


class Header(NamedTuple):
    model_fingerprint: bytes
    stages: int
    code_bits: int
    frames: int
    samples: int


def write_codes(file: IO[bytes], blocks: Iterable[np.ndarray], code_bits: int) -> int:
    """Leaves room for the header, which needs the totals. Returns the checksum."""
    file.seek(HEADER_BYTES)
    checksum = 0
    for content in _packed(blocks, code_bits):
        file.write(content)
        checksum = zlib.crc32(content, checksum)
    return checksum


def write_header(file: IO[bytes], header: Header, checksum: int) -> None:
    fields = FIELDS.pack(MAGIC, VERSION, *header, checksum)
    file.seek(0)
    file.write(fields + CHECKSUM.pack(zlib.crc32(fields)))


def read_header(file: IO[bytes], name: Path) -> Header:
    """Checks the whole file, so that nothing is decoded from a bad one."""
    start = file.read(HEADER_BYTES)
    if not start:
        raise InputError(f"{name} is empty")
    if not MAGIC.startswith(start[: len(MAGIC)]):
        raise InputError(f"{name} is not an .lrac file; `lrac-deploy encode` writes those")
    if len(start) < HEADER_BYTES:
        raise InputError(f"{name} is cut short, inside its header")
    _, version, *fields, checksum = FIELDS.unpack_from(start)
    if version != VERSION:
        raise InputError(f"{name} is damaged, or is of version {version} and needs a newer lrac-deploy")
    if CHECKSUM.pack(zlib.crc32(start[: FIELDS.size])) != start[FIELDS.size :]:
        raise InputError(f"{name} is damaged: its header fails its checksum")
    header = Header(*fields)

    expected = HEADER_BYTES + packed_bytes(header.frames * header.stages, header.code_bits)
    if (size := file.seek(0, os.SEEK_END)) < expected:
        raise InputError(f"{name} is cut short: it has {size} of its {expected} bytes")
    if size > expected:
        raise InputError(f"{name} is damaged: it has {size} bytes in place of {expected}")
    file.seek(HEADER_BYTES)
    found = 0
    while content := file.read(1 << 16):
        found = zlib.crc32(content, found)
    if found != checksum:
        raise InputError(f"{name} is damaged: its codes fail their checksum")
    return header


def read_codes(file: IO[bytes], header: Header) -> Iterator[np.ndarray]:
    """Blocks of `[frames, stages]`."""
    file.seek(HEADER_BYTES)
    for start in range(0, header.frames, BLOCK_FRAMES):
        count = min(BLOCK_FRAMES, header.frames - start) * header.stages
        content = file.read(packed_bytes(count, header.code_bits))
        yield to_codes(content, count, header.code_bits).reshape(-1, header.stages)


def _packed(blocks: Iterable[np.ndarray], code_bits: int) -> Iterator[bytes]:
    pending = np.zeros(0, np.int16)
    for codes in blocks:
        pending = np.concatenate([pending, codes.ravel()])
        whole = len(pending) - len(pending) % 8  # Eight codes end on a byte.
        yield to_bytes(pending[:whole], code_bits)
        pending = pending[whole:]
    yield to_bytes(pending, code_bits)

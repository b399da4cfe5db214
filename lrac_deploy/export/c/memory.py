"""Packs a direction's buffers into one arena.

A history needs room above it for the next frame, but only until that frame is read; from then on its own
oldest frame is free instead. So a later layer's history goes just below an earlier one's, and its frame is
written into that hole.
"""

from typing import NamedTuple

from lrac_deploy.export.c.layers import Buffer, padded

WIDEST_VECTOR = 32  # A frame is written in whole vectors.
END = 1 << 30


class Claim(NamedTuple):
    """Values `low` up to `high` are in use from time `start` through `end`."""

    start: int
    end: int
    low: int
    high: int


def place(buffers: list[Buffer]) -> int:
    """Sets each buffer's offset to the highest multiple of 8 that fits, and returns the arena's length."""
    claims: list[Claim] = []
    for buffer in sorted(buffers, key=lambda buffer: not buffer.history):
        own = _claims(buffer)
        # The offsets strictly between each pair of these would collide.
        barred = [
            (other.low - mine.high, other.high - mine.low)
            for mine in own
            for other in claims
            if mine.start <= other.end and other.start <= mine.end
        ]
        buffer.offset = -padded(max(claim.high for claim in own))
        for below, above in sorted(barred, key=lambda span: -span[1]):
            if below < buffer.offset < above:
                buffer.offset = -padded(-below)
        claims += [c._replace(low=c.low + buffer.offset, high=c.high + buffer.offset) for c in own]
    length = -min(buffer.offset for buffer in buffers)
    for buffer in buffers:
        buffer.offset += length
    return length


def _claims(buffer: Buffer) -> list[Claim]:
    """Layer `n` convolves at time `2n`, and at `2n + 1` reads its skip path and writes its results."""
    written, read = 2 * buffer.written + 1, 2 * buffer.read + (buffer.form == "plain")
    claims = [Claim(written, read, buffer.history, buffer.history + padded(buffer.frame, WIDEST_VECTOR))]
    if buffer.history:
        claims += [
            Claim(0, read, 0, buffer.history),
            Claim(read, END, buffer.frame, buffer.frame + buffer.history),
        ]
    return claims

"""The host's side of the firmware's protocol, which `runtime_c/firmware/main.c` defines."""

import struct
import time
import zlib
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.graph.ir import Codec
from lrac_deploy.targets.link import ATTEMPTS, DeviceError, Link

END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = b"\xc0", b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
REPLY = 0x80
REPLY_SECONDS = 1.0
BOOT_SECONDS = 20.0  # The self-test comes first.
FAULT = b"lrac: fault"
STATUSES = {
    1: "the firmware did not understand a request: is it from this bundle?",
    2: "the device restarted midway; check its power and its watchdog",
    3: "the firmware was built without this direction",
    4: "the codec refused the number of stages or a code",
}


class Command(IntEnum):
    IDENTIFY = 1
    RESET = 2
    ENCODE = 3
    DECODE = 4
    TIMING = 5


class Timing(NamedTuple):
    """The worst since the device started. Ticks are cycles only where it says so."""

    clock_hz: int
    counts_cycles: int
    stack_bytes: int
    encoder_ticks: int
    decoder_ticks: int

    def ticks(self, direction: str) -> int:
        return self.encoder_ticks if direction == "encoder" else self.decoder_ticks


def framed(payload: bytes) -> bytes:
    checked = payload + struct.pack("<I", zlib.crc32(payload))
    return END + checked.replace(ESCAPE, ESCAPED_ESCAPE).replace(END, ESCAPED_END) + END


def unframed(data: bytes) -> bytes:
    """The payload of what lay between two delimiters; empty if it is damaged."""
    checked = data.replace(ESCAPED_END, END).replace(ESCAPED_ESCAPE, ESCAPE)
    return checked[:-4] if struct.pack("<I", zlib.crc32(checked[:-4])) == checked[-4:] else b""


def parse_identity(text: bytes) -> dict[str, str]:
    """Lines of "key value", from the firmware or from the program."""
    return dict(line.partition(" ")[::2] for line in text.decode(errors="replace").splitlines())


class Device:
    def __init__(self, link: Link, where: str = "", boot_seconds: float | None = None) -> None:
        self.link = link
        self.where = where or f"on {link.name}"
        self._boot_seconds = boot_seconds or BOOT_SECONDS
        self._sequence = 0

    def identify(self) -> dict[str, str]:
        return parse_identity(self.request(Command.IDENTIFY, seconds=self._boot_seconds))

    def timing(self) -> Timing:
        return Timing(*struct.unpack("<5I", self.request(Command.TIMING, size=20)))

    def request(self, command: int, data: bytes = b"", size: int | None = None, seconds: float = 0) -> bytes:
        """Repeats the request until its reply comes whole; the firmware carries it out only once."""
        self._sequence = (self._sequence + 1) % 256
        frame = framed(bytes([self._sequence, command]) + data)
        patience = REPLY_SECONDS + self.link.seconds_for(len(frame) + 2 * (size or 0))
        deadline = time.monotonic() + max(seconds, ATTEMPTS * patience)
        while time.monotonic() < deadline:
            self.link.write(frame)
            for reply in map(unframed, self.link.records(END, patience)):
                if len(reply) < 3 or reply[:2] != bytes([self._sequence, command | REPLY]):
                    continue
                if reply[2] or size not in (None, len(reply) - 3):
                    raise DeviceError(STATUSES.get(reply[2], STATUSES[1]))
                return reply[3:]
            if FAULT in self.link.heard:
                raise DeviceError(f"the firmware {self.where} crashed with a processor fault")
        raise self.link.no_answer(
            "the firmware", "Flash the bundle, and reset the board out of its bootloader."
        )


class DeviceBackend(Backend):
    """The device has one state for each direction, and a new stream resets both."""

    def __init__(self, codec: Codec, device: Device) -> None:
        super().__init__(codec)
        self.device = device

    def encoder(self, stages: int) -> Encode:
        self.device.request(Command.RESET)

        def encode(samples: np.ndarray) -> np.ndarray:
            frames = to_pcm(samples).reshape(-1, self.codec.frame_samples)
            return self._each(Command.ENCODE, bytes([stages]), frames, self.codec.stages)[:, :stages]

        return encode

    def decoder(self) -> Decode:
        self.device.request(Command.RESET)

        def decode(codes: np.ndarray) -> np.ndarray:
            pcm = self._each(Command.DECODE, b"", self.all_stages(codes), self.codec.frame_samples)
            return to_float(pcm.ravel())

        return decode

    def _each(self, command: Command, prefix: bytes, rows: np.ndarray, width: int) -> np.ndarray:
        replies = [
            self.device.request(command, prefix + row.tobytes(), 2 * width) for row in rows.astype("<i2")
        ]
        return np.frombuffer(b"".join(replies), "<i2").reshape(-1, width)

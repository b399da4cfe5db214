"""A serial line, or anything else that pyserial can open. Every wait on it has an end."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.tools.list_ports import comports

from lrac_deploy.errors import InputError
from lrac_deploy.targets.profile import DEFAULT_BAUD

ATTEMPTS = 8  # At one exchange, before the line is given up.
POLL_SECONDS = 0.02
WRITE_SECONDS = 10
BITS_PER_BYTE = 11
REMEMBERED_BYTES = 200

try:
    from termios import error as SettingsError
except ImportError:
    SettingsError = OSError  # type: ignore[assignment, misc]


class DeviceError(Exception):
    """The other end is silent, gone, or not what it should be. Commands exit with status 1."""


class Link:
    def __init__(self, port: serial.SerialBase, name: str) -> None:
        self.name = name
        self.heard = b""  # The latest bytes, to tell silence from noise.
        self._port = port
        self._pending = bytearray()

    def seconds_for(self, count: int) -> float:
        """How long the line takes to carry this many bytes."""
        return count * BITS_PER_BYTE / self._port.baudrate

    def write(self, data: bytes) -> None:
        with self._connected():
            self._port.write(data)

    def read(self, count: int, seconds: float) -> bytes:
        """Fewer than `count` bytes if time runs out."""
        deadline = time.monotonic() + seconds + self.seconds_for(count)
        while len(self._pending) < count and time.monotonic() < deadline:
            self._receive(count - len(self._pending))
        return self._take(count)

    def records(self, end: bytes, seconds: float) -> Iterator[bytes]:
        """Yields all up to each `end` byte, until time runs out."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if end in self._pending:
                yield self._take(self._pending.index(end) + 1)[:-1]
            else:
                self._receive(1)

    def keep_up(self) -> None:
        """Takes in what has come, so that an echo cannot block a long write."""
        if self._waiting():
            self._receive(1)

    def discard(self, quiet_seconds: float = 0) -> None:
        """Drops what has come, and what follows until the line is quiet; a babbling line gets a second."""
        deadline = time.monotonic() + 1
        while self._waiting() and time.monotonic() < deadline:
            self._receive(1)
        self._pending.clear()
        while quiet_seconds and self.read(1 << 8, quiet_seconds) and time.monotonic() < deadline:
            pass

    def no_answer(self, who: str, cure: str) -> DeviceError:
        if not self.heard:
            return DeviceError(f"{self.name} is silent: {who} does not answer. {cure}")
        return DeviceError(
            f"{who} does not answer properly on {self.name}, which last sent {self.heard[-60:]!r}. "
            f"Check the baud rate and the cable. {cure}"
        )

    def _waiting(self) -> int:
        with self._connected():
            return self._port.in_waiting  # type: ignore[attr-defined]

    def _receive(self, count: int) -> None:
        with self._connected():
            data = self._port.read(max(count, self._waiting()))
        self._pending += data
        self.heard = (self.heard + data)[-REMEMBERED_BYTES:]

    def _take(self, count: int) -> bytes:
        data = bytes(self._pending[:count])
        del self._pending[:count]
        return data

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException as error:
            raise DeviceError(f"{self.name} takes no more data: is flow control holding it?") from error
        except OSError as error:
            raise DeviceError(f"{self.name} was disconnected; plug it in and run this again") from error


@contextmanager
def open_link(name: str, baud: int = DEFAULT_BAUD, parity: str = "none") -> Iterator[Link]:
    if baud <= 0:
        raise InputError(f"a baud rate is above 0, unlike {baud}")
    try:
        port = serial.serial_for_url(
            name,
            baud,
            parity=serial.PARITY_EVEN if parity == "even" else serial.PARITY_NONE,
            timeout=POLL_SECONDS,
            write_timeout=None if name.startswith("rfc2217:") else WRITE_SECONDS,  # It has none.
            exclusive=True,
        )
    except (OSError, ValueError, OverflowError, SettingsError) as error:
        raise InputError(f"cannot open {name}: {_cause(error, parity)}") from error
    with port:
        yield Link(port, name)


def port_list() -> str:
    ports = [f"  {port.device}  {port.description}" for port in sorted(comports())]
    return "\n".join(["Serial ports:", *ports]) if ports else "This machine has no serial ports."


def _cause(error: Exception, parity: str) -> str:
    code = error.args[0] if error.args else None
    if code in (errno.EBUSY, errno.EAGAIN):
        return "it is busy; close the program that has it open"
    if code == errno.EACCES:
        return "permission denied; on Linux, join the dialout group"
    if code == errno.ENOENT:
        return f"there is no such port. {port_list()}"
    if code == errno.EINVAL and parity == "even":
        return "it has no even parity; try --parity none"
    return str(error)

"""The STM32 ROM bootloader's UART protocol, from ST's AN3155.

Its checksums are one byte of XOR, and what it sends back has none. So every answer is read twice, and the
flash is compared with the image after the last write.
"""

import itertools
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple, TypeVar

from lrac_deploy.targets.flashing.progress import progress
from lrac_deploy.targets.link import ATTEMPTS, DeviceError, Link
from lrac_deploy.targets.profile import STM32_FLASH, Stm32

SYNC, ACK, NACK = b"\x7f", b"\x79", b"\x1f"
GET, GET_ID, READ, GO, WRITE, ERASE, EXTENDED_ERASE = 0x00, 0x02, 0x11, 0x21, 0x31, 0x43, 0x44
BLOCK = 256
FLASH_WORD = 32  # The widest of any family.
ERASED = b"\xff"
REPLY_SECONDS = 0.5
ERASE_SECONDS = 10.0  # For one sector.
ROUNDS = 6  # Of erasing and writing whatever is still wrong.
CURE = "Hold BOOT0 high, reset the board, and use a UART that its ROM listens on, with even parity."

Result = TypeVar("Result")


class _Lost(Exception):
    """An exchange went wrong, and the two ends may be out of step."""


class _Refused(_Lost):
    """The bootloader said no: to a damaged request, or, if it always does, to the request itself."""

    def __init__(self, at_command: bool) -> None:
        self.at_command = at_command


class Sector(NamedTuple):
    number: int
    blocks: dict[int, bytes]  # By address.


def flash_stm32(link: Link, image: bytes, origin: int, settings: Stm32) -> str:
    image += ERASED * (-len(image) % FLASH_WORD)
    sectors = list(_sectors(image, origin, settings))
    rom = _Bootloader(link)
    try:
        _check_chip(rom, settings, origin + len(image))
        wrong = sectors
        for _ in range(ROUNDS):
            _program(rom, wrong)
            if not (wrong := _mismatched(rom, sectors)):
                break
        else:
            raise DeviceError(
                f"sector {wrong[0].number} still reads back wrong after {ROUNDS} tries: it is "
                "write-protected or worn out, or the line is too noisy for this baud rate"
            )
    except _Refused as error:
        raise DeviceError(
            "the bootloader refuses to erase or write: is the flash write-protected?"
        ) from error
    done = f"Wrote {len(image):,} bytes at {origin:#010x} and read them back"
    return f"{done}; the firmware is starting" if rom.go(origin) else f"{done}; reset the board to start it"


def _sectors(image: bytes, origin: int, settings: Stm32) -> Iterator[Sector]:
    for number, span in enumerate(settings.sectors()):
        if origin <= span.start < origin + len(image):
            offsets = range(span.start - origin, min(span.stop - origin, len(image)), BLOCK)
            yield Sector(number, {origin + offset: image[offset : offset + BLOCK] for offset in offsets})


def _check_chip(rom: "_Bootloader", settings: Stm32, end: int) -> None:
    product = int.from_bytes(rom.ask(GET_ID))
    if product != settings.product_id:
        raise DeviceError(
            f"this chip's product id is {product:#x}, but the bundle is for {settings.product_id:#x}; "
            "nothing was erased"
        )
    if size := rom.read_if_allowed(settings.size_register, 2):
        size_kb = int.from_bytes(size, "little")
        fits, has = end <= STM32_FLASH + size_kb * 1024, f"{size_kb} KB of flash"
    else:  # Some ROMs will not read their size register.
        fits, has = bool(rom.read_if_allowed(end - 4, 4)), "less flash"
    if not fits:
        needed_kb = -((STM32_FLASH - end) // 1024)
        raise DeviceError(f"the image needs {needed_kb} KB, but this chip has {has}; nothing was erased")


def _program(rom: "_Bootloader", sectors: list[Sector]) -> None:
    """The vectors go last, so that an interrupted image does not start."""
    blocks = [block for sector in sectors for block in sector.blocks.items()]
    with progress("Writing", len(blocks) * BLOCK) as bar:
        erase = EXTENDED_ERASE if EXTENDED_ERASE in rom.ask(GET)[1:] else ERASE
        for sector in sectors:
            rom.erase(erase, sector.number)
        for address, data in blocks[1:] + blocks[:1]:
            rom.write(address, data)
            bar.update(BLOCK)


def _mismatched(rom: "_Bootloader", sectors: list[Sector]) -> list[Sector]:
    with progress("Reading back", sum(len(sector.blocks) for sector in sectors) * BLOCK) as bar:

        def holds(address: int, data: bytes) -> bool:
            bar.update(BLOCK)
            return rom.read(address, len(data), expected=data) == data

        return [sector for sector in sectors if not all(itertools.starmap(holds, sector.blocks.items()))]


class _Bootloader:
    def __init__(self, link: Link) -> None:
        self.link = link
        link.discard(REPLY_SECONDS / 10)
        self._synchronize()

    def ask(self, command: int) -> bytes:
        def exchange() -> bytes:
            self._command(command)
            answer = self._receive(self._receive(1)[0] + 1)
            self._expect_ack()
            return answer

        return self._confirmed(exchange)

    def read(self, address: int, count: int, expected: bytes | None = None) -> bytes:
        def exchange() -> bytes:
            self._command(READ, address)
            self._send(bytes([count - 1, count - 1 ^ 0xFF]))
            return self._receive(count)

        return self._confirmed(exchange, expected)

    def read_if_allowed(self, address: int, count: int) -> bytes | None:
        try:
            return self.read(address, count)
        except _Refused as refusal:
            if not refusal.at_command:
                return None
            raise DeviceError(
                "this chip is read-protected, so nothing was erased. Removing the protection erases "
                "all of its flash; if you want that, use ST's programmer or `stm32flash -k`"
            ) from refusal

    def erase(self, command: int, sector: int) -> None:
        width = 2 if command == EXTENDED_ERASE else 1

        def exchange() -> None:
            self._command(command)
            self._send(_checked(bytes(width) + sector.to_bytes(width)), ERASE_SECONDS)

        self._retried(exchange)

    def write(self, address: int, data: bytes) -> None:
        """Flash may be written only once, and an attempt that lost its answer may have done it."""
        attempts = itertools.count()

        def exchange() -> None:
            if not next(attempts) or not self.read(address, len(data)).strip(ERASED):
                self._command(WRITE, address)
                self._send(_checked(bytes([len(data) - 1]) + data))

        self._retried(exchange)

    def go(self, address: int) -> bool:
        try:
            self._command(GO, address)
        except _Lost:
            return False
        return True

    def _confirmed(self, exchange: Callable[[], bytes], expected: bytes | None = None) -> bytes:
        """The first answer that is the expected one, or that comes twice."""
        answers = [expected]
        for _ in range(ATTEMPTS):
            if (answer := self._retried(exchange)) in answers:
                return answer
            answers.append(answer)
            self.link.discard(REPLY_SECONDS / 10)
        raise self.link.no_answer("the STM32 bootloader", "No two of its answers agree.")

    def _retried(self, exchange: Callable[[], Result]) -> Result:
        refusals = []
        for _ in range(ATTEMPTS):
            try:
                return exchange()
            except _Lost as error:
                refusals += [error] if isinstance(error, _Refused) else []
                self._synchronize()
        for at_command in False, True:
            if sum(refusal.at_command == at_command for refusal in refusals) > ATTEMPTS // 2:
                raise _Refused(at_command)
        raise self.link.no_answer("the STM32 bootloader", CURE)

    def _synchronize(self) -> None:
        """Any answer to SYNC leaves the ROM awaiting a command: ACK after a reset, or NACK to a bad pair."""
        for attempt in range(ATTEMPTS):
            if attempt % 3 == 2:  # It may be waiting for the rest of a block.
                self.link.write(SYNC * (BLOCK + 2))
                self.link.read(BLOCK, REPLY_SECONDS)
            self.link.discard(REPLY_SECONDS / 10)
            self.link.write(SYNC)
            if self.link.read(1, REPLY_SECONDS / 2) in (ACK, NACK):
                return
        raise self.link.no_answer("the STM32 bootloader", CURE)

    def _command(self, command: int, address: int | None = None) -> None:
        self.link.discard()
        self.link.write(bytes([command, command ^ 0xFF]))
        self._expect_ack(at_command=True)
        if address is not None:
            self._send(_checked(address.to_bytes(4)))

    def _send(self, data: bytes, seconds: float = 0) -> None:
        self.link.write(data)
        self._expect_ack(seconds + self.link.seconds_for(len(data)))

    def _expect_ack(self, seconds: float = 0, at_command: bool = False) -> None:
        answer = self.link.read(1, seconds + REPLY_SECONDS)
        if answer != ACK:
            raise _Refused(at_command) if answer == NACK else _Lost()

    def _receive(self, count: int) -> bytes:
        if len(data := self.link.read(count, REPLY_SECONDS)) < count:
            raise _Lost
        return data


def _checked(data: bytes) -> bytes:
    return data + bytes([reduce(operator.xor, data)])

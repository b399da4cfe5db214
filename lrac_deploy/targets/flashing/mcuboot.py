"""MCUboot's serial recovery, through `smpclient`."""

import asyncio
import logging
import struct
from collections.abc import Generator
from pathlib import Path

from smp import packet
from smp.exceptions import SMPException
from smpclient import SMPClient
from smpclient.exceptions import SMPClientException, SMPUploadError
from smpclient.generics import success
from smpclient.mcuboot import IMAGE_TLV, ImageInfo
from smpclient.requests.image_management import ImageStatesRead
from smpclient.requests.os_management import MCUMgrParametersRead, ResetWrite
from smpclient.transport import SMPTransport

from lrac_deploy.targets.flashing.progress import progress
from lrac_deploy.targets.link import ATTEMPTS, DeviceError, Link
from lrac_deploy.targets.profile import Mcuboot

REPLY_SECONDS = 1.0
SLOW_SECONDS = 40.0  # To erase a slot, or to check its image.
NO_TIMEOUT = 1e6  # For smpclient: the transport keeps the time.
UPLOADS = 2
CURE = "Reset the board into serial recovery."


class _Transport(SMPTransport):
    """Repeats a request until its reply comes. That is safe: each part of an upload names its offset."""

    def __init__(self, link: Link, buffer_bytes: int) -> None:
        self.link, self.buffer_bytes = link, buffer_bytes
        self.slow_seconds = 0.0

    @property
    def mtu(self) -> int:
        return self.buffer_bytes - 4  # The frame's length and CRC share the buffer.

    async def connect(self, address: str, timeout_s: float) -> None:
        """The link is already open."""

    async def disconnect(self) -> None:
        """Its owner closes it."""

    async def send(self, data: bytes) -> None:
        self.link.write(b"\n" + b"".join(packet.encode(data)))  # The first ends any broken line.

    async def receive(self) -> bytes:
        return next(self._frames(REPLY_SECONDS), b"")

    async def send_and_receive(self, data: bytes) -> bytes:
        patience = REPLY_SECONDS + self.link.seconds_for(2 * len(data))
        slow_seconds, self.slow_seconds = self.slow_seconds, 0
        # A busy bootloader would queue the repeats, and erase again for each; so those come further apart.
        for seconds in [patience] * ATTEMPTS if not slow_seconds else _growing(patience, slow_seconds):
            await asyncio.sleep(0)  # Lets Ctrl-C in.
            await self.send(data)
            for frame in self._frames(seconds):
                # An odd operation is a reply; then come the group, the sequence number and the command.
                if frame[4:8] == data[4:8] and frame[0] & 1:
                    return frame
        raise self.link.no_answer("MCUboot", CURE)

    def _frames(self, seconds: float) -> Generator[bytes, None, None]:
        decoder = None
        for line in self.link.records(b"\n", seconds):
            if packet.START_DELIMITER in line:
                line = line[line.rindex(packet.START_DELIMITER) :]
                next(decoder := packet.decode())
            try:
                if decoder:
                    decoder.send(line + b"\n")
            except StopIteration as whole:
                decoder = None
                yield whole.value
            except (SMPException, ValueError, struct.error):
                decoder = None


def _growing(patience: float, slow_seconds: float) -> list[float]:
    return [patience + slow_seconds * share for share in (0.1, 0.2, 0.3, 0.4)]


def flash_mcuboot(link: Link, image: Path, settings: Mcuboot) -> str:
    logging.getLogger("smpclient").setLevel(logging.CRITICAL)
    try:
        return asyncio.run(_flash(_Transport(link, settings.buffer_bytes), image))
    except SMPUploadError as error:
        raise DeviceError(
            "MCUboot refused the image: is its slot smaller than the profile's, or write-protected?"
        ) from error
    except (SMPClientException, SMPException, ValueError) as error:
        raise DeviceError(f"the reply on {link.name} is not one that MCUboot gives. {CURE}") from error


async def _flash(transport: _Transport, image: Path) -> str:
    client, data = SMPClient(transport, transport.link.name, NO_TIMEOUT), image.read_bytes()
    await client.request(MCUMgrParametersRead())  # Any answer shows that it is there.
    for _ in range(UPLOADS):
        await _upload(client, transport, data)
        if await _is_listed(client, transport, ImageInfo.load_file(str(image))):
            break
    else:
        raise DeviceError(
            "MCUboot took the image but does not list it as valid. If the bootloader checks signatures, "
            "give its key with --key; otherwise the flash may be failing"
        )
    done = f"Uploaded {len(data):,} bytes, which MCUboot checked and lists"
    await transport.send(ResetWrite().BYTES)
    restarted = await transport.receive()
    return f"{done}; the firmware is starting" if restarted else f"{done}; reset the board to start it"


async def _upload(client: SMPClient, transport: _Transport, data: bytes) -> None:
    transport.slow_seconds, furthest, stalls = SLOW_SECONDS, 0, 0
    with progress("Uploading", len(data)) as bar:
        async for offset in client.upload(data, first_timeout_s=NO_TIMEOUT):
            bar.update(offset - bar.n)
            stalls = stalls + 1 if offset <= furthest else 0
            if stalls > ATTEMPTS or offset > len(data):
                raise DeviceError(
                    f"the upload does not advance past byte {furthest:,}: did the board restart?"
                )
            furthest = max(furthest, offset)


async def _is_listed(client: SMPClient, transport: _Transport, image: ImageInfo) -> bool:
    """MCUboot takes a damaged image without a word, and only leaves it out of this list."""
    transport.slow_seconds = SLOW_SECONDS
    listing = await client.request(ImageStatesRead())
    if not success(listing):
        raise DeviceError("MCUboot will not list its images, so the upload cannot be checked")
    version, digest = image.header.ver, image.get_tlv(IMAGE_TLV.SHA256).value
    name = f"{version.major}.{version.minor}.{version.revision}.{version.build_num}"
    return any(
        entry.hash == digest if entry.hash else entry.version == name
        for entry in listing.images
        if entry.slot == 0
    )

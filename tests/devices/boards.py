"""Bundles for microcontrollers, and ways to run what was flashed."""

import logging
import socket
import struct
import subprocess
from contextlib import contextmanager

from wires import wired

from lrac_deploy.cli.main import main
from lrac_deploy.targets.emulator import COUNTING, QUIET
from lrac_deploy.targets.link import open_link
from lrac_deploy.verify.exactness import check_exactness


@contextmanager
def running(command, **damage):
    """A process whose standard input and output are at the far end of a wire."""
    near, far = socket.socketpair()
    with near, far, subprocess.Popen(command, stdin=far, stdout=far) as process:
        try:
            with wired(near.fileno(), **damage) as wire:
                yield wire
        finally:
            process.kill()


def booted(bundle, flash, vectors_at, folder):
    """QEMU with these bytes in its flash, started from the vectors there as a bootloader would."""
    target = bundle.manifest.target
    board, (image, start) = target.emulator.board, (folder / "flash.bin", folder / "start.bin")
    image.write_bytes(flash)
    start.write_bytes(struct.pack("<2I", *struct.unpack_from("<2I", flash, vectors_at)))
    loading = ["-device", f"loader,file={image},addr={board.flash_origin},force-raw=on", "-kernel", start]
    quiet = ["none" if word == "stdio" else word for word in QUIET]
    return running([*target.emulator.command, *quiet, *COUNTING, *loading, "-serial", "stdio"])


def checks_of(bundle, port=None, clock_mhz=None):
    """The part of `verify` that concerns the target, by name."""
    if not port:
        return {check.metric: check for check in check_exactness(bundle, None, clock_mhz)}
    with open_link(port) as link:
        return {check.metric: check for check in check_exactness(bundle, link, clock_mhz)}


def command(capsys, *arguments):
    """Its exit status, and all that it printed."""
    status = main(list(map(str, arguments)))
    logging.getLogger("lrac_deploy").handlers.clear()  # They write to this test's capture.
    return status, "".join(capsys.readouterr())

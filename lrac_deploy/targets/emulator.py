"""Boots firmware in QEMU, with its UART on a local socket."""

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from lrac_deploy.targets.device import Device, Timing
from lrac_deploy.targets.link import DeviceError, Link, open_link
from lrac_deploy.targets.profile import Direction, Target

BOOT_SECONDS = 300
# Every instruction takes the same emulated time, so the firmware's timer counts instructions.
COUNTING = ("-icount", "shift=6,align=off,sleep=off")
INSTRUCTION_SECONDS = 2**6 * 1e-9
QUIET = ("-display", "none", "-monitor", "stdio", "-nic", "none", "-no-reboot")


class CannotRun(Exception):
    """There is no way to run the target's code here. The message says how to get one."""


def emulator_command(target: Target) -> list[str]:
    if not target.emulator or bool(target.firmware_board) != bool(target.emulator.board):
        raise CannotRun(f"the profile of {target.name} names no emulator; use --port with the board")
    if not shutil.which(target.emulator.command[0]):
        raise CannotRun(f"it needs {target.emulator.command[0]}: apt install {target.emulator.package}")
    return target.emulator.command


class EmulatedDevice(Device):
    def __init__(self, link: Link, process: subprocess.Popen[bytes], machine: str) -> None:
        super().__init__(link, f"emulated by {machine}", BOOT_SECONDS)
        self._process = process

    def monitor(self, command: str) -> None:
        """Returns once QEMU's monitor has carried out the command."""
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(f"{command}\ninfo status\n".encode())
        self._process.stdin.flush()
        next((line for line in self._process.stdout if line.startswith(b"VM status")), None)


@contextmanager
def emulate(target: Target, elf: Path, options: Sequence[str] = COUNTING) -> Iterator[EmulatedDevice]:
    command = emulator_command(target)
    with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryFile() as errors:
        url = f"socket://127.0.0.1:{server.getsockname()[1]}"
        # The multiplexer has a buffer, which speeds input up. With no escape character it passes every byte.
        uart = f"socket,id=uart,fd={server.fileno()},server=on,wait=on,nodelay=on,mux=on"
        wiring = ["-chardev", uart, "-serial", "chardev:uart", "-echr", "256", "-kernel", str(elf.absolute())]
        with subprocess.Popen(
            [*command, *QUIET, *wiring, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[server.fileno()],
        ) as process:
            try:
                with open_link(url) as link:
                    server.close()  # So that the line drops if QEMU ends.
                    yield EmulatedDevice(link, process, " ".join(command))
            except DeviceError as error:
                errors.seek(0)
                said = errors.read().decode(errors="replace").splitlines()
                if said := [
                    line
                    for line in said
                    if line.startswith("qemu") and ": warning:" not in line and ": info:" not in line
                ]:
                    raise DeviceError(f"{error} ({said[-1]})") from error
                raise
            finally:
                process.kill()


def instructions(timing: Timing, direction: Direction) -> int:
    """In the worst frame, on a device that was emulated with `COUNTING`."""
    return round(timing.ticks(direction) / timing.clock_hz / INSTRUCTION_SECONDS)

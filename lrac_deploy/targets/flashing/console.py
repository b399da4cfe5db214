"""A Linux board's serial console: uploads the bundle's program, and runs it there."""

import shlex
from pathlib import Path

from lrac_deploy.targets.flashing.progress import progress
from lrac_deploy.targets.link import DeviceError, Link
from lrac_deploy.targets.profile import Console, Target
from lrac_deploy.targets.program import PROGRAM, Program
from lrac_deploy.targets.shell import Shell

NAME = Path(PROGRAM).name
RUN_SECONDS = 30.0


def flash_console(link: Link, program: bytes, settings: Console) -> str:
    """The earlier program stays in place until the new one is whole."""
    shell, draft = Shell(link, settings.directory), f"{NAME}.part"
    with progress("Uploading", len(program)) as bar:
        shell.upload(draft, program, bar.update)
    shell.run(f"if [ -e {draft} ]; then chmod +x {draft} && mv -f {draft} {NAME} && sync; fi", RUN_SECONDS)
    return f"Uploaded {len(program):,} bytes to {shell.directory}/{NAME}, where their SHA-256 is right"


class RemoteProgram(Program):
    """A board of another architecture runs it under the target's emulator, if it has that."""

    def __init__(self, link: Link, target: Target) -> None:
        self.shell = Shell(
            link, (target.flashing if isinstance(target.flashing, Console) else Console()).directory
        )
        self.emulator = []
        if not self._can(f"[ -x {NAME} ]"):
            raise DeviceError(f"the board has no {self.shell.directory}/{NAME}; flash the bundle first")
        emulator = target.emulator.command if target.emulator else []
        if (
            emulator
            and not self._can(f"./{NAME} identify")
            and self._can(f"command -v {shlex.quote(emulator[0])}")
        ):
            self.emulator = emulator

    @property
    def where(self) -> str:
        return f"on {self.shell.link.name}" + (f", emulated by {self.emulator[0]}" if self.emulator else "")

    def __call__(self, *arguments: str, stdin: bytes = b"", emulator_options: tuple[str, ...] = ()) -> bytes:
        self.shell.upload(f"{NAME}.in", stdin)
        command = shlex.join([*self.emulator, *emulator_options, f"./{NAME}", *arguments])
        self.shell.run(f"{command} <{NAME}.in >{NAME}.out", RUN_SECONDS if stdin else 0)
        output = self.shell.download(f"{NAME}.out")
        self.shell.run(f"rm -f {NAME}.in {NAME}.out")
        return output

    def _can(self, script: str) -> bool:
        return self.shell.run(f"if {script} >/dev/null 2>&1; then printf yes; fi") == b"yes"

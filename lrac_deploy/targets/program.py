"""Runs a bundle's own program: on this machine if it can, otherwise under the target's emulator."""

import platform
import subprocess
from pathlib import Path

import numpy as np

from lrac_deploy.audio import to_float, to_pcm
from lrac_deploy.backends.base import Backend, Decode, Encode
from lrac_deploy.graph.ir import Codec
from lrac_deploy.targets.device import parse_identity
from lrac_deploy.targets.emulator import CannotRun, emulator_command
from lrac_deploy.targets.link import DeviceError
from lrac_deploy.targets.profile import Target

__all__ = ["PROGRAM", "CannotRun", "Program", "ProgramBackend", "ProgramFailed", "runs_natively"]

PROGRAM = "bin/lrac-run"
TIMEOUT_SECONDS = 300


class ProgramFailed(DeviceError):
    """It was started, and crashed, hung or refused its input."""


def runs_natively(target: Target) -> bool:
    triple = target.compiler.triple
    return triple == "native" or triple.startswith(f"{platform.machine()}-{platform.system().lower()}")


class Program:
    def __init__(self, bundle: Path, target: Target, emulated: bool = False) -> None:
        self.path = bundle.absolute() / PROGRAM
        self.emulator = emulator_command(target) if emulated or not runs_natively(target) else []

    @property
    def where(self) -> str:
        return f"emulated by {self.emulator[0]}" if self.emulator else "run on this machine"

    def __call__(self, *arguments: str, stdin: bytes = b"", emulator_options: tuple[str, ...] = ()) -> bytes:
        command = [*self.emulator, *emulator_options, str(self.path), *arguments]
        try:
            result = subprocess.run(command, input=stdin, capture_output=True, timeout=TIMEOUT_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ProgramFailed(f"{PROGRAM} did not run: {error}") from error
        if result.returncode:
            said = result.stderr.decode(errors="replace").strip()
            raise ProgramFailed(f"{PROGRAM} ended with status {result.returncode}: {said:.200}")
        return result.stdout

    def identify(self) -> dict[str, str]:
        return parse_identity(self("identify"))


class ProgramBackend(Backend):
    """Each call starts the program afresh, so a stream must be given whole."""

    def __init__(self, codec: Codec, program: Program) -> None:
        super().__init__(codec)
        self.program = program

    def encoder(self, stages: int) -> Encode:
        def encode(samples: np.ndarray) -> np.ndarray:
            records = self.program("encode", str(stages), stdin=to_pcm(samples).tobytes())
            return np.frombuffer(records, np.int16).reshape(-1, self.codec.stages)[:, :stages]

        return encode

    def decoder(self) -> Decode:
        def decode(codes: np.ndarray) -> np.ndarray:
            pcm = self.program("decode", stdin=self.all_stages(codes).astype(np.int16).tobytes())
            return to_float(np.frombuffer(pcm, np.int16))

        return decode

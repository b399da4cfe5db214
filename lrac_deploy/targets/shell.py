"""A logged-in shell on a serial console, made safe against noise.

A script travels in base64 and runs only if its hash is right; its output comes back with a hash too. The
board needs only what BusyBox has. Any script may run twice, so each is written to allow that.
"""

import base64
import hashlib
import re
import secrets
import shlex
from collections.abc import Callable

from lrac_deploy.targets.link import ATTEMPTS, DeviceError, Link

REPLY_SECONDS = 2.0
CHUNK = 6144
LINE = 192  # Bytes of data on a line, which a terminal holds whole.
INTERRUPT = b"\x03"
CURE = "Log in on the console, and leave it at a shell's prompt."


class Shell:
    def __init__(self, link: Link, directory: str) -> None:
        self.link = link
        self._enter = ""
        self._interrupt()
        if re.search(rb"(login|password): *$", link.heard.rstrip(), re.IGNORECASE):
            raise DeviceError(f"{link.name} is at a login prompt. {CURE}")
        folder = shlex.quote(directory if directory.startswith("/") else f"./{directory}")
        self.directory = self.run(f"cd; mkdir -p {folder} && cd {folder} && pwd").decode(errors="replace")[
            :-1
        ]
        self._enter = f"cd; cd {folder} && "

    def run(self, script: str, seconds: float = 0, reply_bytes: int = 0) -> bytes:
        """Its output. `seconds` is how long it may compute."""
        for _ in range(ATTEMPTS):
            if result := self._attempt(script, b"", seconds + self.link.seconds_for(2 * reply_bytes)):
                return _succeeded(*result)
        raise self.link.no_answer("a shell with base64 and sha256sum", CURE)

    def upload(self, name: str, data: bytes, advance: Callable[[int], object] = int) -> None:
        self.run(f": >{name}")
        for index, start in enumerate(range(0, len(data), CHUNK)):
            self._upload_chunk(name, index, data[start : start + CHUNK])
            advance(min(CHUNK, len(data) - start))
        if self.sha256(name) != _sha256(data):
            raise DeviceError(f"{name} changed on the board after it was written: is its storage failing?")

    def download(self, name: str) -> bytes:
        chunks: list[bytes] = []
        while not chunks or len(chunks[-1]) == CHUNK:
            script = f"dd if={name} bs={CHUNK} skip={len(chunks)} count=1 2>/dev/null"
            chunks.append(self.run(script, reply_bytes=CHUNK))
        return b"".join(chunks)

    def sha256(self, name: str) -> str:
        return self.run(f"sha256sum <{name}", REPLY_SECONDS)[:64].decode(errors="replace")

    def _upload_chunk(self, name: str, index: int, chunk: bytes) -> None:
        # Each line is a comment, in case noise ends the script early and the rest reaches the shell.
        lines = [b"#" + base64.b64encode(chunk[at : at + LINE]) + b"\n" for at in range(0, len(chunk), LINE)]
        script = (
            f"d=$(head -n {len(lines)}|tr -d '#'); "
            f'if echo "$d"|base64 -d 2>/dev/null|sha256sum|grep -q {_sha256(chunk)[:32]}; then '
            f'e=$(echo "$d"|base64 -d|dd of={name} bs={CHUNK} seek={index} 2>&1) || '
            '{ echo "$e"; exit 1; }; printf stored; fi'
        )
        for _ in range(2 * ATTEMPTS):
            result = self._attempt(f"{{ {script}; }}", b"".join(lines), self.link.seconds_for(2 * CHUNK))
            if result and _succeeded(*result) == b"stored":
                return
        raise self.link.no_answer("the shell", "Data does not reach it intact.")

    def _attempt(self, script: str, stdin: bytes, seconds: float) -> tuple[int, bytes] | None:
        """The script's status and output; None, with the shell back at its prompt, if the line failed."""
        tag = secrets.token_hex(4)  # It is in the echo only as base64.
        wrapped = (
            f"echo {tag}; o=$( {{ ({self._enter}{script}) 2>&1; printf %03d $?; }}|base64|tr -d '\\n'); "
            f"echo {tag} $o $(echo $o|sha256sum)"
        )
        text = base64.b64encode(wrapped.encode())
        guard = b"echo $c|sha256sum|grep -q " + _sha256(text + b"\n")[:16].encode()
        line = b" c=" + text + b";" + guard + b'&&sh -c "$(echo $c|base64 -d)"\n'
        self.link.discard()
        self.link.write(line)
        if self._line_with(tag, REPLY_SECONDS + self.link.seconds_for(3 * len(line))) is not None:
            for part in stdin.splitlines(keepends=True):
                self.link.write(part)
                self.link.keep_up()
            output, digest, *_ = *(self._line_with(tag, REPLY_SECONDS + seconds) or b"").split(), b"", b""
            if digest == _sha256(output + b"\n").encode():
                result = base64.b64decode(output)
                return int(result[-3:]), result[:-3]
        self._interrupt()
        return None

    def _line_with(self, tag: str, seconds: float) -> bytes | None:
        """What follows the tag on the next line that has it."""
        lines = (line.partition(tag.encode()) for line in self.link.records(b"\n", seconds))
        return next((rest for _, found, rest in lines if found), None)

    def _interrupt(self) -> None:
        for key in INTERRUPT, b"\n":
            self.link.write(key)
            self.link.discard(REPLY_SECONDS / 10)


def _succeeded(status: int, output: bytes) -> bytes:
    if status:
        raise DeviceError(f"the board said: {output.decode(errors='replace').strip():.200} (status {status})")
    return output


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()

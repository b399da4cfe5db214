"""A Linux board's console, played by a real shell on a pty."""

import os
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from boards import checks_of, command
from needs import require_tool
from wires import BANNER, babbling, mute, scattered, serving, wired

from lrac_deploy.targets import shell
from lrac_deploy.targets.flashing.console import flash_console
from lrac_deploy.targets.link import DeviceError, open_link
from lrac_deploy.targets.profile import Console
from lrac_deploy.targets.program import PROGRAM

DATA = np.random.default_rng(0).bytes(2 * shell.CHUNK)


@contextmanager
def logged_in(home, program="sh"):
    """Yields the board's end of its console."""
    master, terminal = os.openpty()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "PS1": "board# ", "TERM": "vt100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    # A test run in the background ignores Ctrl-C, and the shell would inherit that.
    login = ["env", "--default-signal=INT", "setsid", "--ctty", *program.split(), "-i"]
    with subprocess.Popen(login, env=environment, cwd=home, **streams) as process:
        try:
            while b"# " not in os.read(master, 4096):  # Until its prompt, Ctrl-C would end it.
                pass
            yield master
        finally:
            process.kill()
            os.close(master)
            os.close(terminal)


def upload(console, directory="lrac", **damage):
    with wired(console, **damage) as wire, open_link(wire.port) as link:
        flash_console(link, DATA, Console(directory=directory))
    return wire


@pytest.mark.parametrize("target", ["host", "cortex-a"])
def test_flash_then_verify(tiny_for, tmp_path, capsys, target):
    require_tool("qemu-aarch64")
    bundle = tiny_for(target)
    with logged_in(tmp_path) as console, wired(console) as wire:
        assert "flash the bundle first" in checks_of(bundle, wire.port)["target-bits"].result
        status, said = command(capsys, "flash", bundle.path, "--port", wire.port)
        assert status == 0, said
        checks = checks_of(bundle, wire.port)
    assert checks["target-bits"].status == "pass"
    assert ("real-time" in checks) == ("emulated" not in checks["target-bits"].result)
    assert [path.name for path in (tmp_path / "lrac").iterdir()] == ["lrac-run"]
    assert (tmp_path / "lrac/lrac-run").read_bytes() == (bundle.path / PROGRAM).read_bytes()


@pytest.mark.parametrize(("seed", "program", "span"), [(0, "sh", 16000), (1, "bash --norc", 3000)])
def test_a_bad_line(tmp_path, seed, program, span):
    with logged_in(tmp_path, program) as console:
        assert not upload(console, faults=scattered(seed, 6, span), banner=BANNER).faults
    assert (tmp_path / "lrac/lrac-run").read_bytes() == DATA


def test_a_directory_s_name_stays_text(tmp_path):
    name = "-a b'; touch oops; $(touch oops)"
    with logged_in(tmp_path) as console:
        upload(console, name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_directory_that_cannot_be_made(tmp_path):
    (tmp_path / "lrac").touch()
    with logged_in(tmp_path) as console, pytest.raises(DeviceError, match="the board said: mkdir"):
        upload(console)


def test_a_rerun_after_the_cable_is_pulled(tmp_path):
    with logged_in(tmp_path) as console:
        with pytest.raises(DeviceError, match="disconnected"):
            upload(console, unplug_after=5000)
        assert not (tmp_path / "lrac/lrac-run").exists()
        upload(console)
    assert (tmp_path / "lrac/lrac-run").read_bytes() == DATA


def asking_for_a_name(stream):
    while stream.read(4096):
        stream.write(b"\r\nboard login: ")


@pytest.mark.parametrize(
    ("device", "message"), [(mute, "is silent"), (babbling, "U-Boot"), (asking_for_a_name, "login")]
)
def test_something_else_is_on_the_port(monkeypatch, device, message):
    monkeypatch.setattr(shell, "REPLY_SECONDS", 0.2)
    with serving(device) as wire, open_link(wire.port) as link, pytest.raises(DeviceError, match=message):
        flash_console(link, DATA, Console())

"""Flashes Track 1 to the model of the STM32's ROM, then boots what that holds on Renode's NUCLEO-H753ZI.

It is outside the default suite. With `renode` on the PATH: pytest -s tests/devices/check_renode.py
"""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from boards import checks_of, command
from stm32_rom import BASE, Stm32Rom
from wires import serving

from lrac_deploy.targets import device

SCRIPT = """
mach create
machine LoadPlatformDescription @platforms/boards/nucleo_h753zi.repl
emulation CreateUartPtyTerminal "uart" "{port}" true
connector Connect sysbus.usart3 uart
sysbus LoadBinary @{flash} {base:#x}
cpu VectorTableOffset {base:#x}
logLevel 3
start
"""


def test_track_1_on_the_nucleo(export_once, tmp_path, capsys, monkeypatch):
    bundle = export_once("track1-nucleo", track=1, target="nucleo-h753zi", formats=["c"])
    with serving(rom := Stm32Rom()) as wire:
        assert command(capsys, "flash", bundle.path, "--port", wire.port, "--parity", "none")[0] == 0
    flash, port, script = tmp_path / "flash.bin", tmp_path / "uart", tmp_path / "nucleo.resc"
    flash.write_bytes(rom.flash)
    script.write_text(SCRIPT.format(port=port, flash=flash, base=BASE))

    monkeypatch.setattr(device, "BOOT_SECONDS", 200)  # Renode is slower than the chip.
    # conda-forge's build looks for its models in the current folder.
    root = Path(shutil.which("renode")).parents[1] / "share/renode-cli"
    root = root if root.is_dir() else tmp_path
    renode = ["renode", "--disable-gui", "--console", script]
    with subprocess.Popen(renode, stdin=subprocess.PIPE, start_new_session=True, cwd=root) as process:
        try:
            deadline = time.monotonic() + 60
            while not port.exists() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
            assert port.exists(), "Renode did not start"
            checks = checks_of(bundle, str(port))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    print(*bundle.manifest.build.summary(), *(check.result for check in checks.values()), sep="\n")
    assert checks["target-bits"].status == checks["real-time"].status == "pass"
    assert "estimated" in checks["real-time"].result

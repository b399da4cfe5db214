"""The STM32 ROM bootloader's client, against a model of the ROM."""

from pathlib import Path

import numpy as np
import pytest
import serial
from boards import checks_of, command, running
from building import run
from needs import require_tool
from stm32_rom import BASE, OLD, SECTOR, Stm32Rom
from wires import BANNER, DAMAGE, TO_DEVICE, TO_HOST, babbling, echoing, mute, scattered, serving

from lrac_deploy.export.pipeline import export
from lrac_deploy.targets.firmware import BIN
from lrac_deploy.targets.flashing import stm32
from lrac_deploy.targets.link import DeviceError, open_link
from lrac_deploy.targets.profile import load_target

SMALL_SECTORS = load_target("nucleo-h753zi").flashing.model_copy(update={"sectors_kb": [2]})
IMAGE = np.random.default_rng(0).bytes(5000)


def flash(rom, origin=BASE, **damage):
    with serving(rom, **damage) as wire, open_link(wire.port) as link:
        stm32.flash_stm32(link, IMAGE, origin, SMALL_SECTORS)
    return wire


def small_rom(**options):
    return Stm32Rom(**{"size_kb": 16, "sector": 2048} | options)


def assert_holds_only_the_image(rom):
    assert rom.flash == IMAGE.ljust(6144, b"\xff") + bytes([OLD]) * 10240


def test_stm32flash_accepts_the_model(tmp_path):
    require_tool("stm32flash")
    (tmp_path / "image.bin").write_bytes(IMAGE)
    with serving(rom := Stm32Rom()) as wire:
        run("stm32flash", "-m", "8n1", "-w", tmp_path / "image.bin", "-v", "-g", "0", wire.port)
    assert rom.flash[: len(IMAGE)] == IMAGE and rom.started_at == BASE


def test_the_command_writes_and_starts_the_image(tiny_for, capsys):
    bundle = tiny_for("nucleo-h753zi")
    with serving(rom := Stm32Rom()) as wire:
        status, said = command(capsys, "flash", bundle.path, "--port", wire.port, "--parity", "none")
    image = (bundle.path / BIN).read_bytes()
    assert status == 0 and "read them back" in said
    assert rom.flash[:SECTOR] == image.ljust(SECTOR, b"\xff") and set(rom.flash[SECTOR:]) == {OLD}
    assert rom.erased == [0] and rom.started_at == BASE


def test_what_was_written_boots_and_verifies(tiny_files, tmp_path, capsys):
    """On QEMU's STM32F405, with a user's own profile and port."""
    require_tool("qemu-system-arm")
    bundle = export(
        target=Path(__file__).with_name("f405.toml"), out=tmp_path / "b", formats=["c"], **tiny_files
    )
    with serving(rom := Stm32Rom(0x413, 1024, sector=16384), faults=scattered(0, 4, 5000)) as wire:
        assert command(capsys, "flash", bundle.path, "--port", wire.port, "--parity", "none")[0] == 0
    (tmp_path / "flash.bin").write_bytes(rom.flash)
    qemu = "qemu-system-arm -M netduinoplus2 -display none -monitor none -serial stdio -kernel"
    with running([*qemu.split(), tmp_path / "flash.bin"]) as wire:
        assert checks_of(bundle, wire.port)["target-bits"].status == "pass"


@pytest.mark.parametrize("options", [{"tells_size": False}, {"erase": 0x43}])
def test_other_roms(options):
    flash(rom := small_rom(**options))
    assert_holds_only_the_image(rom)


def test_sectors_below_the_image_are_kept():
    flash(rom := small_rom(), BASE + 4096)
    assert rom.erased == [2, 3, 4] and rom.flash[4096:].startswith(IMAGE)


@pytest.mark.parametrize("seed", range(3))
def test_scattered_faults_and_a_banner(seed):
    wire = flash(rom := small_rom(), faults=scattered(seed, 6, 5000), banner=BANNER)
    assert not wire.faults
    assert_holds_only_the_image(rom)


@pytest.mark.parametrize("kind", DAMAGE)
@pytest.mark.parametrize(
    ("direction", "place"), [(TO_HOST, 4), (TO_HOST, 15), (TO_DEVICE, 32), (TO_DEVICE, 56)]
)
def test_faults_in_the_id_the_size_an_erase_and_a_length(kind, direction, place):
    flash(rom := small_rom(), faults={(direction, place): kind})
    assert_holds_only_the_image(rom)


def test_damage_that_the_checksum_misses_is_rewritten():
    flash(rom := small_rom(), faults={(TO_DEVICE, 100): "flip", (TO_DEVICE, 101): "flip"})
    assert rom.erased == [0, 1, 2, 0]
    assert_holds_only_the_image(rom)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"product": 0x413}, "product id is 0x413"),
        ({"size_kb": 4}, "needs 5 KB, but this chip has 4 KB"),
        ({"size_kb": 4, "tells_size": False}, "has less flash"),
        ({"protection": "read"}, "read-protected"),
        ({"protection": "write"}, "write-protected"),
    ],
)
def test_a_chip_that_will_not_do_is_left_alone(options, message):
    with pytest.raises(DeviceError, match=message):
        flash(rom := small_rom(**options))
    assert set(rom.flash) == {OLD} and rom.started_at is None


def test_a_rerun_after_the_cable_is_pulled():
    with pytest.raises(DeviceError, match="disconnected"):
        flash(rom := small_rom(), unplug_after=2000)
    assert rom.flash[:8] == b"\xff" * 8, "half an image must not start"
    flash(rom)
    assert_holds_only_the_image(rom)


@pytest.mark.parametrize(
    ("device", "message"), [(mute, "is silent"), (babbling, "U-Boot"), (echoing, "properly")]
)
def test_something_else_is_on_the_port(monkeypatch, device, message):
    monkeypatch.setattr(stm32, "REPLY_SECONDS", 0.1)
    with pytest.raises(DeviceError, match=message):
        flash(device)


def test_bad_ports_and_options(tiny_for, capsys, tmp_path):
    def refusal(*options, target="nucleo-h753zi"):
        status, said = command(capsys, "flash", tiny_for(target).path, *options)
        assert status == 2
        return said

    assert "erial ports" in refusal() and "nothing was written" in refusal()
    assert "no such port" in refusal("--port", tmp_path / "ttyUSB9")
    with serving(mute) as wire:
        assert "built to be flashed by stm32" in refusal("--port", wire.port, "--protocol", "mcuboot")
        assert "only MCUboot" in refusal("--port", wire.port, "--key", tmp_path / "key.pem")
        assert "no [flashing]" in refusal("--port", wire.port, target="cortex-m7")
        with serial.Serial(wire.port, exclusive=True):
            assert "busy" in refusal("--port", wire.port, "--parity", "none")
    assert wire.carried == [0, 0]

"""MCUboot's serial recovery, against a model of the bootloader."""

import pytest
from boards import booted, checks_of, command
from imgtool.keys import ECDSA256P1
from mcuboot_server import McubootServer
from wires import BANNER, babbling, echoing, mute, scattered, serving

from lrac_deploy.targets.firmware import MCUBOOT_IMAGE
from lrac_deploy.targets.flashing import mcuboot


@pytest.fixture
def bundle(tiny_for):
    return tiny_for("hearing-aid")


@pytest.fixture
def flash(bundle, capsys):
    def flashed(server, *options, **damage):
        with serving(server, **damage) as wire:
            status, said = command(capsys, "flash", bundle.path, "--port", wire.port, *options)
        assert not wire.faults
        return status, said

    return flashed


def test_what_was_uploaded_over_a_bad_line_boots_and_verifies(bundle, flash, tmp_path):
    status, said = flash(server := McubootServer(tmp_path), faults=scattered(0, 6, 1500), banner=BANNER)
    assert status == 0 and server.was_reset, said
    assert server.written == (bundle.path / MCUBOOT_IMAGE).read_bytes()
    with booted(bundle, server.written, bundle.manifest.target.flashing.header_bytes, tmp_path) as wire:
        checks = checks_of(bundle, wire.port)
    assert checks["target-bits"].status == "pass"
    assert "estimated" in checks["real-time"].result and "not used" in checks["device-cycles"].result


def test_a_bootloader_that_checks_signatures(flash, tmp_path):
    key = ECDSA256P1.generate()
    key.export_private(tmp_path / "key.pem")
    status, said = flash(server := McubootServer(tmp_path, key=key))
    assert status == 1 and "--key" in said and not server.was_reset
    assert flash(server, "--key", tmp_path / "key.pem")[0] == 0
    (tmp_path / "key.pem").write_text("not a key")
    status, said = flash(server, "--key", tmp_path / "key.pem")
    assert status == 2 and "private key in PEM" in said


@pytest.mark.parametrize(("bad_writes", "status"), [(1, 0), (2, 1)])
def test_a_flipped_bit_in_the_slot_shows_in_the_list(flash, tmp_path, bad_writes, status):
    assert flash(McubootServer(tmp_path, bad_writes=bad_writes, lists_hash=False))[0] == status


def test_a_slot_that_is_too_small(flash, tmp_path):
    status, said = flash(McubootServer(tmp_path, slot_kb=4))
    assert status == 1 and "refused the image" in said


def test_a_rerun_after_the_cable_is_pulled(flash, tmp_path):
    status, said = flash(server := McubootServer(tmp_path), unplug_after=5000)
    assert status == 1 and "disconnected" in said
    assert flash(server)[0] == 0


@pytest.mark.parametrize(
    ("device", "message"), [(mute, "is silent"), (babbling, "U-Boot"), (echoing, "properly")]
)
def test_something_else_is_on_the_port(flash, monkeypatch, device, message):
    monkeypatch.setattr(mcuboot, "REPLY_SECONDS", 0.1)
    status, said = flash(device)
    assert status == 1 and message in said

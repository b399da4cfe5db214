"""The firmware's protocol, with its C built for this machine under the sanitizers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from boards import checks_of, command, running
from building import STRICT, run
from hypothesis import given
from hypothesis import strategies as st
from needs import require_tool
from wires import BANNER, babbling, echoing, mute, scattered, serving

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.targets import device
from lrac_deploy.targets.device import END, Command, Device, framed, unframed
from lrac_deploy.targets.link import DeviceError, open_link

FRAME_TICKS = 50_000  # At 1,000 frames a second: 50 MHz for each direction.


@pytest.fixture(scope="module")
def bundle(tiny_for):
    """What the build below passes for: the same sources, with the portable kernels."""
    bundle = Bundle(tiny_for("cortex-m7").path)
    bundle.manifest.build.kernels = "portable"
    return bundle


@pytest.fixture(scope="module")
def firmware(bundle, tmp_path_factory):
    require_tool("gcc")
    program = tmp_path_factory.mktemp("firmware") / "firmware"
    sources = [*bundle.path.glob("c/*.c"), "firmware/main.c", "firmware/frame.c"]
    flags = [
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        "-Ic",
        "-Ifirmware",
        "-DLRAC_PORTABLE",
    ]
    flags += ["-DWITH_ENCODER=1", "-DWITH_DECODER=1", f"-DFRAME_TICKS={FRAME_TICKS}"]
    run(
        "gcc",
        *STRICT,
        *flags,
        *sources,
        Path(__file__).with_name("host_board.c"),
        "-o",
        program,
        cwd=bundle.path,
    )
    return program


@given(st.binary(min_size=1), st.binary())
def test_frames_survive_and_noise_does_not(payload, noise):
    assert END not in framed(payload)[1:-1]
    assert unframed(framed(payload)[1:-1]) == payload
    assert unframed(noise) == b""


def test_fuzzing_the_parser(firmware):
    """Noise, cut and overlong frames, and intact frames of every command and length."""
    rng, stream, intact = np.random.default_rng(0), b"", []
    for sequence in range(20_000):
        length = rng.choice([0, 8, 17, rng.integers(26), rng.integers(600)])
        data = bytes(
            rng.choice([0, 1, 2, 4, 0xC0, 0xDB, 0xDC, 0xDD, 0xFF, rng.integers(256)], length).tolist()
        )
        payload = bytes([sequence % 256, rng.integers(7)]) + data
        frame = framed(payload)
        if sequence % 3 == 0:
            frame = frame[: rng.integers(len(frame) - 1)] + rng.bytes(rng.integers(8, 40))
        elif length <= 25:
            intact.append(bytes([payload[0], payload[1] | 0x80]))
        stream += frame
    replies = [reply for reply in map(unframed, run(firmware, stdin=stream).split(END)) if reply]
    assert [reply[:2] for reply in replies] == intact
    assert {reply[2] for reply in replies} >= {0, 1, 4}


def test_a_bad_line_changes_no_bit(bundle, firmware):
    with running([firmware], faults=scattered(0, 6, 3000), banner=BANNER) as wire:
        assert checks_of(bundle, wire.port)["target-bits"].status == "pass"
    assert not wire.faults


@pytest.mark.parametrize(
    ("mhz", "status", "advice"), [(100, "pass", ""), (99, "fail", "100 MHz, or the encoder alone")]
)
def test_measured_cycles_replace_the_estimate(bundle, firmware, mhz, status, advice):
    with running([firmware]) as wire:
        checks = checks_of(bundle, wire.port, mhz)
    assert checks["real-time"].status == status and checks["real-time"].value == 100
    assert "(measured)" in checks["real-time"].result and advice in checks["real-time"].result
    assert "50,000 cycles" in checks["decoder-frame"].result


def test_the_command_fails_a_device_that_holds_another_build(bundle, firmware, tmp_path, capsys):
    with running([firmware]) as wire:
        options = "--port", wire.port, "--json", tmp_path / "report.json"
        status, _ = command(capsys, "verify", bundle.path, *options)
    checks = {
        check["metric"]: check for check in json.loads((tmp_path / "report.json").read_text())["checks"]
    }
    assert status == 1 and "another build: kernels 'portable'" in checks["target-bits"]["result"]


def test_another_fingerprint_and_a_failed_self_test(bundle, firmware, tmp_path):
    program = firmware.read_bytes()
    vector = (bundle.path / "vectors/input.i16").read_bytes()[512:1024]
    changes = {
        bundle.manifest.build_fingerprint.encode(): "build '0000",
        vector: "failed its self-test",
    }
    for original, message in changes.items():
        changed = Path(shutil.copy(firmware, tmp_path))
        changed.write_bytes(program.replace(original, b"0" * len(original)))
        with running([changed]) as wire:
            check = checks_of(bundle, wire.port)["target-bits"]
        assert check.status == "fail" and message in check.result


def test_a_restart_is_not_taken_for_wrong_bits(firmware):
    with (
        running([firmware]) as wire,
        open_link(wire.port) as link,
        pytest.raises(DeviceError, match="restarted"),
    ):
        Device(link).request(Command.DECODE, bytes(8))


def test_the_cable_is_pulled(bundle, firmware):
    with running([firmware], unplug_after=1000) as wire:
        check = checks_of(bundle, wire.port)["target-bits"]
    assert check.status == "fail" and "disconnected" in check.result


@pytest.mark.parametrize(
    ("other", "message"), [(mute, "is silent"), (babbling, "U-Boot"), (echoing, "properly")]
)
def test_something_else_is_on_the_port(monkeypatch, other, message):
    monkeypatch.setattr(device, "REPLY_SECONDS", 0.1)
    with serving(other) as wire, open_link(wire.port) as link, pytest.raises(DeviceError, match=message):
        Device(link, boot_seconds=0.1).identify()

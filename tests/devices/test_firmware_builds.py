"""Firmware in a bundle: its files, its figures, and its refusals."""

import shutil

import numpy as np
import pytest
from boards import checks_of, command
from intelhex import IntelHex
from models import noise
from stm32_rom import BASE

from lrac_deploy.bench.instructions import count_instructions
from lrac_deploy.errors import InputError
from lrac_deploy.export.pipeline import export
from lrac_deploy.targets import elf
from lrac_deploy.targets.build import build
from lrac_deploy.targets.firmware import BIN, ELF, HEX, MCUBOOT_IMAGE, SOURCES
from lrac_deploy.targets.profile import load_target


@pytest.fixture
def rebuild(tiny_for, tmp_path):
    """Builds the tiny model again, for a profile with this text."""

    def rebuilt(text):
        for part in "c", "vectors":
            shutil.copytree(tiny_for("cortex-m7").path / part, tmp_path / "bundle" / part)
        (tmp_path / "mine.toml").write_text(text)
        return build(tmp_path / "bundle", load_target(tmp_path / "mine.toml"))

    return rebuilt


@pytest.mark.parametrize(
    ("target", "name", "origin", "header"),
    [("nucleo-h753zi", BIN, BASE, 0), ("hearing-aid", MCUBOOT_IMAGE, 0x28020000, 1024)],
)
def test_the_formats_agree_and_are_linked_for_their_place(tiny_for, target, name, origin, header):
    folder = tiny_for(target).path
    image, records, at = (folder / name).read_bytes(), IntelHex(str(folder / HEX)), elf.symbols(folder / ELF)
    assert records.minaddr() == origin and records.tobinstr() == image
    assert image[header:].startswith((folder / BIN).read_bytes()) and at["image_start"] == origin + header
    assert np.frombuffer(image, "<u4", 2, header).tolist() == [at["stack_top"], at["reset"]]


def test_the_same_inputs_give_the_same_bytes(tiny_for, rebuild, tmp_path):
    first = tiny_for("hearing-aid")
    assert rebuild('base = "hearing-aid"') == first.manifest.build
    for path in (tmp_path / "bundle/firmware").iterdir():
        assert path.read_bytes() == (first.path / "firmware" / path.name).read_bytes(), path.name


def test_real_time_by_the_estimate(tiny_for):
    bundle = tiny_for("nucleo-h753zi")
    costs, checks = bundle.manifest.build.per_frame, checks_of(bundle)
    assert checks["target-bits"].status == checks["real-time"].status == "pass"
    encoder = costs["encoder"]
    assert encoder.estimated_mhz == pytest.approx(
        (encoder.instructions + encoder.weight_bytes / 4) / 1e3, 1e-3
    )
    slow = checks_of(bundle, clock_mhz=sum(cost.estimated_mhz for cost in costs.values()) / 2)["real-time"]
    assert slow.status == "fail" and "(estimated)" in slow.result and "coder alone" in slow.result


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("cortex-m7", ["--clock-mhz", "0"], "above 0 MHz"),
        ("cortex-m7", ["--clock-mhz", "nan"], "above 0 MHz"),
        ("cortex-m7", ["--port", "no-such-port"], "no such port"),
        ("cortex-m7", ["--port", "loop://", "--baud", "0"], "baud rate"),
        ("host", ["--clock-mhz", "100"], "for microcontrollers"),
    ],
)
def test_verify_refuses_bad_options(tiny_for, capsys, target, options, message):
    status, said = command(capsys, "verify", tiny_for(target).path, *options)
    assert status == 2 and message in said


@pytest.mark.parametrize("target", ["hearing-aid", "cortex-m7"])
def test_the_trace_and_the_timer_count_alike(tiny_for, target):
    bundle = tiny_for(target)
    frames = count_instructions(bundle, noise(800))
    worst = sum(cost.instructions for cost in bundle.manifest.build.per_frame.values())
    encoding = [sum(n for name, n in frame.items() if "encode" in name or "_in" in name) for frame in frames]
    assert len(frames) == 8 and max(frame.total() for frame in frames) <= worst
    assert max(encoding) == pytest.approx(bundle.manifest.build.per_frame["encoder"].instructions, 0.1)


def test_a_model_that_does_not_fit_is_refused(tiny_for, rebuild):
    whole = tiny_for("cortex-m7").manifest.build
    with pytest.raises(
        InputError, match=r"of flash, 2 KB more .* fit: .*the decoder alone .* a narrower model"
    ):
        rebuild(f'base = "cortex-m7"\nmemory.flash_kb = {whole.flash_bytes / 1024 - 2}')


def test_the_stack_counts_as_ram(tiny_for, rebuild):
    whole = tiny_for("cortex-m7").manifest.build
    with pytest.raises(InputError, match="of RAM, 1 KB more"):
        rebuild(f'base = "cortex-m7"\nmemory.ram_kb = {(whole.ram_bytes - whole.stack_bytes / 2) / 1024}')


def test_a_board_that_is_too_small(rebuild):
    with pytest.raises(InputError, match=r"the firmware needs \d+ KB of RAM"):
        rebuild('base = "cortex-m7"\nemulator.board.ram_kb = 4')


def test_without_an_emulator_nothing_is_estimated(rebuild):
    built = rebuild('base = "cortex-m7"\nemulator.command = ["no-such-qemu"]')
    assert built.flash_bytes and built.stack_bytes is built.per_frame["encoder"].estimated_mhz is None
    assert "not measured: it needs no-such-qemu" in built.summary()[-1]


def test_weights_code_and_state_can_be_placed(rebuild, tmp_path):
    script = (SOURCES / "sections.ld").read_text()
    fast = ".fast (NOLOAD) : { fast_start = .; *(.bss.fast) fast_end = .; } > RAM\n    .data : ALIGN"
    marked = "hot_start = .; *(.lrac_code) hot_end = .; *(.lrac_weights) weights_end = .; *liblrac.a"
    (tmp_path / "mine.ld").write_text(script.replace(".data : ALIGN", fast).replace("*liblrac.a", marked))
    sections = {"WEIGHTS": ".lrac_weights", "CODE": ".lrac_code", "STATE": ".bss.fast"}
    flags = [f'-DLRAC_{kind}_SECTION=__attribute__((section("{name}")))' for kind, name in sections.items()]
    rebuild(f'base = "cortex-m7"\nemulator.board.linker_script = "mine.ld"\ncompiler.flags = {flags}')
    at = elf.symbols(tmp_path / "bundle" / ELF)
    assert at["hot_start"] <= at["lrac_encode"] < at["hot_end"] <= at["lrac_codebooks"] < at["weights_end"]
    assert at["fast_start"] <= at["decoder"] < at["fast_end"]


@pytest.mark.parametrize("direction", ["encoder", "decoder"])
def test_one_direction_with_a_user_s_port(tiny_for, tiny_files, tmp_path, direction):
    shutil.copy(SOURCES / "boards/mps.c", tmp_path / "my board.c")
    profile = tmp_path / "mine.toml"
    profile.write_text(
        f'base = "cortex-m7"\ndirections = ["{direction}"]\nemulator.board.source = "my board.c"'
    )
    bundle = export(target=profile, out=tmp_path / "bundle", formats=["c"], **tiny_files)
    built, whole = bundle.manifest.build, tiny_for("cortex-m7").manifest.build
    assert built.flash_bytes < whole.flash_bytes and built.ram_bytes < whole.ram_bytes
    assert list(built.per_frame) == [direction]
    check = checks_of(bundle)["target-bits"]
    assert check.status == "pass" and f"{direction} only" in check.result

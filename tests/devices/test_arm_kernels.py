"""The Helium, DSP and 32-bit NEON kernels against the interpreter, and what Track 1 costs with them."""

import shutil

import pytest
from building import STRICT, write_random_bundle
from needs import require_tool

from lrac_deploy.targets.build import build
from lrac_deploy.targets.device import DeviceBackend
from lrac_deploy.targets.emulator import emulate
from lrac_deploy.targets.firmware import ELF
from lrac_deploy.targets.profile import load_target
from lrac_deploy.targets.program import Program, ProgramBackend

GCC = "arm-none-eabi-gcc"


def strict(name, *flags):
    target = load_target(name)
    require_tool(target.emulator.command[0])
    compiler = target.compiler.model_copy(update={"flags": [*target.compiler.flags, *STRICT, *flags]})
    return target.model_copy(update={"compiler": compiler})


@pytest.mark.parametrize(
    ("name", "seed", "cc", "flags"),
    [
        ("cortex-m4", 12, None, []),  # Its decoder has inputs at odd places.
        ("cortex-m4", 5, GCC, []),
        ("cortex-m7", 1, GCC, ["-Os", "-fno-omit-frame-pointer"]),
        ("cortex-m33", 6, None, []),
        ("cortex-m55", 12, None, []),
        ("cortex-m55", 5, GCC, ["-Os", "-fno-omit-frame-pointer"]),
        ("cortex-m55", 2, GCC, ["-O0"]),
        ("cortex-m85", 1, None, []),
    ],
)
def test_random_models_on_cortex_m(tmp_path, name, seed, cc, flags):
    if cc:
        require_tool(cc)
    target, (codec, vectors) = strict(name, *flags), write_random_bundle(tmp_path, seed)
    vectors.write(tmp_path / "vectors")
    assert build(tmp_path, target, cc).kernels == target.kernels
    with emulate(target, tmp_path / ELF) as device:
        device.identify()
        assert vectors.differences(DeviceBackend(codec, device)) is None


@pytest.mark.parametrize("seed", [5, 12])
def test_random_models_on_cortex_a7(tmp_path, seed):
    target, (codec, vectors) = strict("cortex-a7"), write_random_bundle(tmp_path, seed)
    assert build(tmp_path, target).kernels == "neon32"
    assert vectors.differences(ProgramBackend(codec, Program(tmp_path, target))) is None


def built_for(bundle, name, folder):
    """The build fails unless the firmware passes its self-test."""
    require_tool("qemu-system-arm")
    for part in "c", "vectors":
        shutil.copytree(bundle.path / part, folder / part)
    return build(folder, load_target(name))


def test_track_1_fits_the_hearing_aid(track1_bundle, tmp_path):
    built = built_for(track1_bundle, "hearing-aid", tmp_path)
    assert built.flash_bytes <= 768 * 1024 and built.ram_bytes <= 128 * 1024 and built.stack_bytes
    assert all(cost.estimated_mhz <= 160 for cost in built.per_frame.values())
    assert sum(cost.instructions for cost in built.per_frame.values()) <= 1_370_000


def test_track_1_on_the_cortex_m4(track1_bundle, tmp_path):
    built = built_for(track1_bundle, "cortex-m4", tmp_path)
    assert sum(cost.instructions for cost in built.per_frame.values()) <= 5_400_000

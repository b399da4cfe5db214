"""The C against the interpreter, bit for bit, on every instruction set."""

import pytest
from building import STRICT, cpu_has, run, write_random_bundle
from needs import require_tool

from lrac_deploy.targets.compiler import Compiler
from lrac_deploy.targets.profile import load_target
from lrac_deploy.targets.program import Program, ProgramBackend

SANITIZED = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
X86 = {
    "portable": ("SSE2", ["-DLRAC_PORTABLE"]),
    "avx2": ("AVX2", ["-mavx2"]),
    "avx512": ("AVX512VNNI", ["-mavx512bw", "-mavx512vnni"]),
}


def check(folder, seed, target, kernels, build):
    codec, vectors = write_random_bundle(folder, seed)
    (folder / "bin").mkdir()
    sources = [*sorted(folder.glob("c/*.c")), "programs/frames.c", "programs/lrac_run.c"]
    build(*STRICT, *sources, "-o", "bin/lrac-run")
    program = Program(folder, target)
    assert program.identify()["kernels"] == kernels
    assert vectors.differences(ProgramBackend(codec, program)) is None
    assert vectors.output.any() and vectors.codes.any()


@pytest.mark.parametrize("seed", range(12))
def test_random_models_under_the_sanitizers(tmp_path, seed):
    kernels = list(X86)[seed % len(X86)]
    feature, flags = X86[kernels]
    require_tool("gcc")
    if not cpu_has(feature):
        pytest.skip(f"this processor has no {feature}")

    def build(*arguments):
        run("gcc", "-Ic", *SANITIZED, *flags, *arguments, cwd=tmp_path)

    check(tmp_path, seed, load_target("host"), kernels, build)


@pytest.mark.parametrize("seed", range(12, 17))
@pytest.mark.parametrize("name", ["cortex-a", "cortex-a55"])
def test_random_models_on_arm(tmp_path, name, seed):
    target = load_target(name)
    require_tool(target.emulator.command[0])
    check(tmp_path, seed, target, target.kernels, Compiler(target, tmp_path))

"""A bundle in other people's build systems, with no Python."""

import shutil
import subprocess

import kconfiglib
import numpy as np
import pytest
import soxr
import yaml
from building import STRICT, run
from models import random_model, write_checkpoint
from needs import require_tool
from using import snr_db, speech

from lrac_deploy import Encoder, InputError, export_bundle
from lrac_deploy.audio import to_float, to_pcm

TWO_MODELS = """
#include <cstdio>
#include "lrac.h"
#include "other.h"

#define SHOW(name, NAME) {                                                                  \\
    static name##_encoder encoder;                                                          \\
    static int16_t pcm[NAME##_FRAME_SAMPLES];                                               \\
    uint16_t codes[NAME##_MAX_STAGES];                                                      \\
    name##_encoder_reset(&encoder);                                                         \\
    name##_encode(&encoder, pcm, NAME##_MAX_STAGES, codes);                                 \\
    std::printf("%s", NAME##_MODEL_FINGERPRINT);                                            \\
    for (uint16_t code : codes)                                                             \\
        std::printf(" %d", code);                                                           \\
    std::puts("");                                                                          \\
}

int main()
{
    SHOW(lrac, LRAC)
    SHOW(other, OTHER)
}
"""

# Stands in for the commands of Zephyr's that the module uses.
ZEPHYR = """
macro(zephyr_library_named name)
    set(library ${name})
    add_library(${name} STATIC)
    target_link_libraries(${name} zephyr_interface)
endmacro()
function(zephyr_include_directories folder)
    target_include_directories(zephyr_interface INTERFACE ${folder})
endfunction()
function(zephyr_library_sources)
    target_sources(${library} PRIVATE ${ARGN})
endfunction()
function(zephyr_library_compile_options)
    target_compile_options(${library} PRIVATE ${ARGN})
endfunction()
add_library(zephyr_interface INTERFACE)
"""


@pytest.fixture(scope="module")
def other_bundle(export_once, tmp_path_factory):
    files = write_checkpoint(tmp_path_factory.mktemp("other"), random_model(3))
    return export_once("other-bundle", target="portable", formats=["c"], prefix="other", **files)


def cmake(source, build):
    require_tool("cmake")
    run("cmake", "-S", source, "-B", build, f"-DCMAKE_C_FLAGS={' '.join(STRICT)}")
    run("cmake", "--build", build)


def project(folder, text):
    heading = "cmake_minimum_required(VERSION 3.16)\nproject(user C CXX)\n"
    (folder / "CMakeLists.txt").write_text(heading + text)
    cmake(folder, folder / "build")


def test_a_bundle_builds_alone_tests_itself_and_runs_its_callback_example(tmp_path, tiny_bundle):
    bundle, build = shutil.copytree(tiny_bundle.path, tmp_path / "a bundle é"), tmp_path / "build"
    cmake(bundle, build)
    assert b"100% tests passed" in run("ctest", cwd=build)

    for name, cause in ("codes", "codes differ"), ("output", "samples differ"), ("input", "vectors end"):
        vectors = shutil.copytree(bundle / "vectors", tmp_path / name)
        values = np.fromfile(vectors / f"{name}.i16", "<i2")
        (values[:-8] if name == "input" else values ^ (np.arange(len(values)) == 99)).astype("<i2").tofile(
            vectors / f"{name}.i16"
        )
        result = subprocess.run([build / "lrac-self-test", vectors], capture_output=True, text=True)
        assert result.returncode == 1 and cause in result.stdout

    heard = soxr.resample(speech(8000, 0.5), 8000, 16000)
    played = to_float(
        np.frombuffer(run(build / "lrac-audio-callback", stdin=to_pcm(heard).tobytes()), np.int16)
    )
    delay = 2 * (2 * 8 + tiny_bundle.codec.delay_samples + 2 * 16)  # Two buffers, the codec, two resamplers.
    assert snr_db(heard[:-delay], played[delay:]) > 6


def test_two_models_in_one_cpp_file(tmp_path, tiny_bundle, other_bundle):
    require_tool("g++")
    (tmp_path / "main.cpp").write_text(TWO_MODELS)
    project(
        tmp_path,
        f'add_subdirectory("{tiny_bundle.path}" first)\nadd_subdirectory("{other_bundle.path}" second)\n'
        "add_executable(both main.cpp)\ntarget_link_libraries(both lrac::lrac other::other)\n"
        "target_compile_options(both PRIVATE -std=c++11 -pedantic -Wall -Wextra -Werror)\n",
    )
    lines = run(tmp_path / "build/both").decode().splitlines()
    for bundle, line in zip((tiny_bundle, other_bundle), lines, strict=True):
        codes = Encoder(bundle).encode(np.zeros(bundle.codec.frame_samples))[0]
        assert line.split() == [bundle.manifest.model_fingerprint, *map(str, codes)]
    for library in tmp_path / "build/second/libother.a", other_bundle.path / "lib/liblrac.a":
        symbols = [
            line.split()[2]
            for line in run("nm", "-g", "--defined-only", library).splitlines()
            if b" " in line
        ]
        assert len(symbols) >= 10 and all(symbol.startswith(b"other_") for symbol in symbols)


def test_the_zephyr_module_builds_against_stand_ins_for_zephyrs_commands(tmp_path, other_bundle):
    module = yaml.safe_load((other_bundle.path / "zephyr/module.yml").read_text())
    options = kconfiglib.Kconfig(str(other_bundle.path / module["build"]["kconfig"]))
    assert [option.name for option in options.unique_defined_syms] == ["OTHER"] and not options.warnings
    programs = other_bundle.path / "programs"
    project(
        tmp_path,
        f"{ZEPHYR}set(CONFIG_OTHER y)\n"
        f'add_subdirectory("{other_bundle.path / module["build"]["cmake"]}" module)\n'
        f'add_executable(app "{programs}/self_test.c" "{programs}/frames.c")\n'
        "target_link_libraries(app other)\n",
    )
    assert run(tmp_path / "build/app", other_bundle.path / "vectors").startswith(b"PASS")


@pytest.mark.parametrize("prefix", ["", "9a", "a b", "A", "x)\nmessage(", "../x", "stdio", "a\n"])
def test_a_prefix_is_an_identifier(tmp_path, prefix):
    with pytest.raises(InputError, match="prefix"):
        export_bundle(track=1, target="host", out=tmp_path / "bundle", prefix=prefix)


def test_the_readme_has_the_bundles_own_figures(other_bundle):
    text, manifest = (other_bundle.path / "README.md").read_text(), other_bundle.manifest
    for fact in manifest.model_fingerprint, *manifest.build.summary(), "c/other.h", "CONFIG_OTHER=y":
        assert fact in text
    assert "onnx" not in text and "README.md" in manifest.files and not other_bundle.changed_files()

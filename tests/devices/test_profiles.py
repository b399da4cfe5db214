"""Target profiles, and users' own."""

import json

import pytest
from boards import command
from hypothesis import given, settings
from hypothesis import strategies as st

from lrac_deploy.errors import InputError
from lrac_deploy.targets.profile import PROFILES, Target, load_target, target_names


def test_targets_lists_every_profile(capsys):
    status, said = command(capsys, "targets")
    assert status == 0 and [line.split()[0] for line in said.splitlines()] == target_names()
    assert len(target_names()) == 12


@pytest.mark.parametrize("name", target_names())
def test_a_profile_survives_the_manifest(name):
    target = load_target(name)
    assert Target.model_validate_json(target.model_dump_json()).model_dump() == target.model_dump()


def test_a_profile_changes_only_what_it_names(tmp_path, capsys):
    path = tmp_path / "mine.toml"
    text = 'base = "nucleo-h753zi"\n[clock]\nmhz = 480\n[flashing]\nprotocol = "mcuboot"\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    mine = json.loads(command(capsys, "targets", path)[1])
    assert mine["name"] == "mine" and mine["kernels"] == "dsp" and "product_id" not in mine["flashing"]
    assert mine["clock"] == load_target("nucleo-h753zi").clock.model_dump() | {"mhz": 480}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "../x"', "base must be one of"),
        ('base = "cortex-m4"\nclock.mhz = 0', "clock.mhz"),
        ('base = "cortex-m4"\nclock.mhz = nan', "clock.mhz"),
        ('base = "cortex-m4"\nmemory.flash = 1', "memory.flash"),
        ('base = "cortex-m4"\ndirections = ["both"]', "directions"),
        ('base = "cortex-m4"\nemulator.board.defines."A=1 -o" = 1', "defines"),
        ('base = "cortex-m4"\nflashing.protocol = "console"', "cannot flash firmware"),
        ('base = "cortex-a"\nflashing.protocol = "mcuboot"', "cannot flash a program"),
        ('base = "cortex-a"\ndirections = ["encoder"]', "only firmware"),
        ('base = "host"\nname = "../up"', "name"),
        ('base = "nucleo-h753zi"\nboard.flash_origin = 0x08001000', "start of a sector"),
        ('base = "nucleo-h753zi"\nboard.flash_origin = 0', "start of a sector"),
        ('base = "hearing-aid"\nflashing.header_bytes = 100', "header_bytes"),
        ("mhz = ", "not valid TOML"),
        ("", "compiler"),
    ],
)
def test_bad_profiles(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_target(tmp_path / "bad.toml")


VALUES = ["0", "-1", "1e400", "inf", "9" * 5000, "true", '""', '"\\u0000"', "[]", "[[1]]", "{}", "2024-01-01"]


@settings(max_examples=500)
@given(st.sampled_from(target_names()), st.data())
def test_fuzzed_profiles_load_or_are_refused(tmp_path_factory, name, data):
    lines = (PROFILES / f"{name}.toml").read_bytes().splitlines()
    index = data.draw(st.integers(0, len(lines) - 1))
    key = lines[index].partition(b"=")[0].strip(b"[] ")
    revalued = st.sampled_from(VALUES).map(lambda value: key + b" = " + value.encode())
    lines[index] = data.draw(revalued | st.binary(max_size=20))
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes(b"\n".join(lines))
    try:
        assert load_target(path).compiler.cpu
    except InputError as error:
        assert str(path) in str(error)

"""A symbol prefix lets several models live in one program, and in one source file."""

import re

from lrac_deploy.errors import InputError

DEFAULT_PREFIX = "lrac"
# The bundle's c/ is on the user's include path, and the prefix also names a CMake target.
TAKEN = {
    *("assert", "complex", "ctype", "errno", "features", "fenv", "float", "inttypes", "limits", "locale"),
    *("math", "setjmp", "signal", "stdarg", "stdbool", "stddef", "stdint", "stdio", "stdlib", "string"),
    *("time", "unistd", "wchar", "frames", "lrac_concealment"),
    *("all", "app", "clean", "help", "install", "package", "test", "zephyr"),
}


def check_prefix(prefix: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", prefix):
        raise InputError(f"the prefix {prefix!r} must be a lower-case C identifier of up to 24 characters")
    if prefix in TAKEN:
        raise InputError(f"the prefix {prefix!r} is the name of a standard header or build target")


def renames(symbols: list[str], prefix: str) -> str:
    """The lines of lrac.h through which the sources, unchanged, define and call the prefixed symbols."""
    if prefix == DEFAULT_PREFIX:
        return ""
    comment = f"\n/* To use this model beside another, include {prefix}.h in place of this header. */\n"
    return comment + "".join(
        f"#define {name} {name.replace(DEFAULT_PREFIX, prefix, 1)}\n" for name in symbols
    )


def own_header(header: str, prefix: str) -> str:
    """lrac.h with every name changed: its functions, types and macros."""
    return re.sub(
        r"\b(lrac|LRAC)_", lambda found: f"{prefix.upper() if found[1].isupper() else prefix}_", header
    )

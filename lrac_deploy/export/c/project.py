"""Writes what build systems need to take a bundle's C: a CMake project and a Zephyr module."""

from pathlib import Path
from string import Template

from lrac_deploy.export.c.sources import RUNTIME, write_files
from lrac_deploy.targets.profile import Target

FILES = "CMakeLists.txt", "zephyr/CMakeLists.txt", "zephyr/Kconfig", "zephyr/module.yml"


class _Template(Template):
    delimiter = "@"  # CMake has taken the dollar sign.


def write_project(bundle: Path, prefix: str, target: Target, model_fingerprint: str) -> None:
    """None of a profile's text goes in, so none can be run as CMake."""
    sources = [f"c/{path.name}" for path in sorted(bundle.glob("c/*.c"))]
    fields = {
        "prefix": prefix,
        "PREFIX": prefix.upper(),
        "sources": "\n    ".join(sources),
        "module_sources": "\n            ".join(sources),
        "native": "ON" if target.compiler.cpu == "native" else "OFF",
        "portable": "ON" if target.kernels == "portable" else "OFF",
        "model_fingerprint": model_fingerprint,
    }
    templates = {name: _Template((RUNTIME / "project" / name).read_text("utf-8")) for name in FILES}
    write_files(bundle, {name: template.substitute(fields) for name, template in templates.items()})

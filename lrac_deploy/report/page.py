"""Renders a template into a page, in which users' text is only ever text, and never long."""

import re
from pathlib import Path

from lrac_deploy.files import PathLike, check_replaceable, write_text

MARK = "<!doctype html>\n<!-- lrac-deploy report, format "
FORMAT_VERSION = 1
MAX_TEXT = 300
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def check_report_path(path: PathLike) -> None:
    """Raises `InputError` if a report may not be written there. Call it before the long work."""
    check_replaceable(Path(path), MARK, "a report")


def write_page(path: PathLike, template: str, **content: object) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    check_report_path(path)
    environment = Environment(
        loader=PackageLoader("lrac_deploy.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(
        Path(path), f"{MARK}{FORMAT_VERSION} -->\n{environment.get_template(template).render(content)}\n"
    )


def _printable(value: object) -> object:
    """A path's start and end say the most, so a long text loses its middle."""
    if not isinstance(value, str) or hasattr(value, "__html__"):
        return value
    if len(value) > MAX_TEXT:
        value = f"{value[: MAX_TEXT // 2]}…{value[-MAX_TEXT // 2 :]}"
    return UNPRINTABLE.sub("\ufffd", value)

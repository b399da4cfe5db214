"""The outcome of verifying a bundle, as a table, as JSON and as JUnit XML."""

import json
import math
import re
from dataclasses import asdict, dataclass, field
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

Status = Literal["pass", "fail", "not measured", "info"]
STYLES = {"pass": "green", "fail": "bold red", "not measured": "yellow", "info": "dim"}
# Our files start with these, and may be replaced.
JSON_MARK = '{\n  "format_version": 1,\n  "passed": '
JUNIT_MARK = '<testsuites>\n  <testsuite name="lrac-deploy verify"'


@dataclass(frozen=True)
class Check:
    """`info` is a figure with no limit to hold it to."""

    group: str
    metric: str  # What `--require` calls it.
    status: Status
    result: str
    limit: str = ""
    value: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    maximum: float | None = None  # Of `value`, where the check is a budget.


def at_most(group: str, metric: str, value: float, limit: float | None, unit: str, **details: Any) -> Check:
    status: Status = "info" if limit is None else "pass" if value <= limit + 1e-9 else "fail"
    maximum = limit if limit is not None and math.isfinite(limit) else None
    result, bound = f"{value:.5g} {unit}", "" if limit is None else f"<= {limit:g}"
    return Check(group, metric, status, result, bound, value, details, maximum)


def verdict(passed: bool) -> Status:
    return "pass" if passed else "fail"


@dataclass(frozen=True)
class WorstClip:
    """A clip, in the format and at the rate where it loses the most PESQ against the float model."""

    name: str
    backend: str
    kbps: float
    float_pesq: float | None
    pesq: float | None
    not_scored: str  # Why, if either is None.
    samples: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class Report:
    bundle: str
    model_fingerprint: str
    build_fingerprint: str
    audio: str
    checks: list[Check]
    worst_clips: list[WorstClip] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.having("fail")

    def having(self, status: Status) -> list[Check]:
        return [check for check in self.checks if check.status == status]

    def table(self) -> Table:
        table = Table(
            "", "Check", "Result", "Limit", "", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
        )
        for column in 0, 1, 3, 4:
            table.columns[column].no_wrap = True
        for previous, check in zip([None, *self.checks], self.checks, strict=False):
            group = "" if previous and previous.group == check.group else check.group
            status = Text(check.status.replace("fail", "FAIL"), STYLES[check.status])
            table.add_row(group, check.metric, Text(check.result), check.limit, status)
        return table

    def summary(self) -> str:
        counts = ", ".join(f"{len(self.having(s))} {word}" for s, word in COUNTED.items() if self.having(s))
        return f"{'PASS' if self.passed else 'FAIL'}: {counts}"

    def json(self) -> str:
        document = asdict(self)
        for clip in document["worst_clips"]:
            del clip["samples"]
        return json.dumps({"format_version": 1, "passed": self.passed} | document, indent=2) + "\n"

    def junit(self) -> str:
        counts = {
            "tests": self.checks,
            "failures": self.having("fail"),
            "skipped": self.having("not measured"),
        }
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name="lrac-deploy verify")
        suite.attrib |= {key: str(len(of)) for key, of in counts.items()}
        for check in self.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=check.group, name=check.metric)
            message = f"{check.result} (limit: {check.limit})" if check.limit else check.result
            message = re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", message)  # XML cannot hold these.
            if tag := {"fail": "failure", "not measured": "skipped"}.get(check.status):
                ElementTree.SubElement(case, tag, message=message)
            else:
                ElementTree.SubElement(case, "system-out").text = message
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode") + "\n"


COUNTED: dict[Status, str] = {"fail": "failed", "pass": "passed", "not measured": "not measured"}

"""Checks that the C computes the interpreter's bits, on this machine and as built for the target."""

from collections.abc import Iterator

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.vectors import Vectors
from lrac_deploy.targets.link import Link
from lrac_deploy.verify.on_target import SAME, run_on_target
from lrac_deploy.verify.real_time import check_real_time
from lrac_deploy.verify.report import Check, verdict


def check_exactness(
    bundle: Bundle, link: Link | None = None, clock_mhz: float | None = None
) -> Iterator[Check]:
    """The run on the target also shows whether it keeps real time."""
    vectors = Vectors.of(bundle.backend("integer"), bundle.model.config)
    difference = vectors.differences(bundle.backend("c"))
    yield Check("c", "host-bits", verdict(not difference), difference or SAME)
    run = run_on_target(bundle, vectors, link)
    yield from run.checks
    yield from check_real_time(bundle, run, clock_mhz)

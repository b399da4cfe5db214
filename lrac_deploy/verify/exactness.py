"""Checks that the C computes the interpreter's bits, on this machine and as built for the target."""

from collections.abc import Iterator

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.vectors import FRAMES, Vectors
from lrac_deploy.targets.program import CannotRun, Program, ProgramBackend, ProgramFailed
from lrac_deploy.verify.report import Check, verdict

SAME = f"equals the interpreter on {FRAMES} frames"


def check_exactness(bundle: Bundle) -> Iterator[Check]:
    vectors = Vectors.of(bundle.backend("integer"), bundle.model.config)
    difference = vectors.differences(bundle.backend("c"))
    yield Check("c", "host-bits", verdict(not difference), difference or SAME)
    yield _check_target(bundle, vectors)


def _check_target(bundle: Bundle, vectors: Vectors) -> Check:
    try:
        program = Program(bundle.path, bundle.manifest.target)
        identity = program.identify()
        if identity.get("build") != bundle.manifest.build_fingerprint:
            raise ProgramFailed(f"the program is of another build, {identity.get('build')}")
        difference = vectors.differences(ProgramBackend(bundle.codec, program))
    except CannotRun as reason:
        return Check("c", "target-bits", "not measured", str(reason))
    except ProgramFailed as reason:
        return Check("c", "target-bits", "fail", str(reason))
    result = f"{difference or SAME} ({identity.get('kernels')}, {program.where})"
    return Check("c", "target-bits", verdict(not difference), result)

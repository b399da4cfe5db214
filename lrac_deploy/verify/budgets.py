"""Checks that need no audio: the bundle's files, its arithmetic, its latency and its memory."""

from collections.abc import Iterator

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.graph.cost import cost
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.report import Check, at_most, verdict

GROUP = "budget"


def check_files(bundle: Bundle) -> Check:
    changed = bundle.changed_files()
    result = f"changed or missing: {', '.join(changed)}" if changed else "all as exported"
    return Check("bundle", "files", verdict(not changed), result)


def check_budgets(bundle: Bundle, gates: Gates) -> Iterator[Check]:
    figures, frame_rate = cost(bundle.model), bundle.model.config.frame_rate
    mflops, limits = figures["mflops"], figures["limits"]
    total = _either(gates.max_mflops, limits["total_mflops"])
    receive = _either(gates.max_receive_mflops, limits["receive_mflops"])
    latency = _either(gates.max_latency_ms, limits["latency_ms"])
    yield at_most(GROUP, "mflops", mflops["total"], total, "MFLOPS", **mflops)
    yield at_most(GROUP, "mflop-per-frame", mflops["total"] / frame_rate, total / frame_rate, "MFLOP")
    yield at_most(GROUP, "receive-mflops", mflops["decoder"], receive, "MFLOPS")
    yield at_most(GROUP, "latency", figures["latency_ms"]["total"], latency, "ms", **figures["latency_ms"])
    if build := bundle.manifest.build:
        memory = bundle.manifest.target.memory
        for metric, size, limit in (
            ("flash", build.flash_bytes, memory.flash_kb),
            ("ram", build.ram_bytes, memory.ram_kb),
        ):
            if size is None:
                yield Check(GROUP, metric, "not measured", "sizes are read only from ELF files")
            else:
                yield at_most(GROUP, metric, round(size / 1024, 1), limit, "KB")


def _either(chosen: float | None, default: float) -> float:
    return default if chosen is None else chosen

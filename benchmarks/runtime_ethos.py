"""What Vela makes of a bundle's quantized TFLite for an Ethos-U55. Its times are estimates.

python benchmarks/runtime_ethos.py BUNDLE...
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.graph.ir import Graph, Search

VELA = [sys.executable, "-m", "ethosu.vela", "--accelerator-config", "ethos-u55-128", "--show-cpu-operations"]


def row(bundle: Bundle, graph: Graph) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*VELA, "--output-dir", folder, bundle.path / f"tflite/{graph.name}.tflite"]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        (summary,) = csv.DictReader(next(Path(folder).glob("*.csv")).read_text().splitlines())
    counts = {side: int(count) for side, count in re.findall(r"(CPU|NPU) operators = (\d+)", log)}
    on_cpu = [op for op in graph.ops if isinstance(op, Search) or re.search(f"CPU: .* {op.name}/conv_", log)]
    return [
        f"Track {bundle.model.config.track} `{bundle.manifest.precision}` {graph.name}",
        f"{counts['NPU']} of {sum(counts.values())}",
        f"{1 - sum(op.macs for op in on_cpu) / sum(op.macs for op in graph.ops):.0%}",
        f"{1000 * float(summary['inference_time']):.1f}",
        f"{float(summary['sram_memory_used']):.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", type=Path, nargs="+")
    bundles = map(Bundle, parser.parse_args().bundles)
    print("| File | Operators on the NPU | Model's MACs on the NPU | NPU time, ms | SRAM, KiB |")
    print("|---|---|---|---|---|")
    for bundle in bundles:
        for graph in bundle.codec.graphs:
            print("|", " | ".join(row(bundle, graph)), "|")


if __name__ == "__main__":
    main()

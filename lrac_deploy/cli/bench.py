"""Time a bundle's C beside LiteRT and ONNX Runtime."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import BUNDLE_HELP, new_table, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", type=Path, help=BUNDLE_HELP)
    parser.add_argument("--audio", type=Path, metavar="PATH", help="by default packaged clips")
    parser.add_argument(
        "--int8-peers", action="store_true", help="also time plain int8, which ruins the audio"
    )
    parser.add_argument("--layers", action="store_true", help="also print each layer's time")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here")


def run(args: Namespace) -> int:
    from lrac_deploy.bench.pipeline import bench
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.export.c.printer import identifier
    from lrac_deploy.files import write_text

    bundle = Bundle(args.bundle)
    results = bench(bundle, args.audio, args.int8_peers)
    counted = results.get("instructions", {})
    if args.layers and "layer_microseconds" in results:
        layers = new_table("Layer", "us, measured here", *["Instructions, emulated"] * ("median" in counted))
        for name, time in results["layer_microseconds"].items():
            count = counted.get("by_function", {}).get(identifier(name))
            layers.add_row(name, f"{time:.2f}", *([f"{count:,}"] if count else []))
        show(layers)

    table = new_table("us a frame, measured here", "Encode", "Decode", "Both", "p99", "Worst")
    for name, row in results["microseconds"].items():
        table.add_row(name, *(f"{value:.1f}" for value in row.values()))
    show(table)
    if "speedup" in results:
        show(f"The C runs at {results['speedup']:.2f} times the speed of the fastest other in this table.")
    if counted:
        figure = "{median:,} instructions a frame, {worst:,} at worst (emulated; not cycles)"
        text = figure.format(**counted) if "median" in counted else f"not measured: {counted['not_measured']}"
        show(f"{bundle.manifest.target.name}: {text}")
    if args.json:
        write_text(args.json, json.dumps(results, indent=2) + "\n")
    return 0

"""Print each layer's cost, and the totals against the challenge's limits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from lrac_deploy.cli.options import BUNDLE_HELP, add_model_options, new_table, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", type=Path, help=BUNDLE_HELP)
    add_model_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")


def run(args: Namespace) -> int:
    from lrac_deploy.errors import InputError
    from lrac_deploy.graph.cost import cost
    from lrac_deploy.model.config import read_config
    from lrac_deploy.model.model import Model, load_model

    if args.track or args.config or args.checkpoint:
        if args.bundle:
            raise InputError("give either a bundle, or a track or a config")
        without_weights = args.config and not args.checkpoint
        model = (
            Model.blank(read_config(args.config))
            if without_weights
            else load_model(args.track, args.config, args.checkpoint)
        )
    else:
        from lrac_deploy.export.bundle import Bundle

        model = Bundle(args.bundle).model
    if args.json:
        print(json.dumps(cost(model), indent=2))
    else:
        _show_cost(cost(model))
    return 0


def _show_cost(figures: dict[str, Any]) -> None:
    shape, counts = ("inputs", "outputs", "kernel", "stride", "dilation"), ("macs", "weights", "history")
    layers = new_table("Layer", "In", "Out", "K", "S", "D", "MACs", "Weights", "History", "Delay ms")
    for layer in figures["layers"]:
        layers.add_row(
            layer["name"], *(f"{layer[key]:,}" for key in shape + counts), f"{layer['delay_ms']:.3g}"
        )

    mflops, latency, limits = figures["mflops"], figures["latency_ms"], figures["limits"]
    totals = new_table("", "Value", f"Track {figures['track']} limit", "")
    for name, value, limit in (
        ("Encoder MFLOPS", mflops["encoder"], None),
        ("RVQ MFLOPS", mflops["rvq"], None),
        ("Decoder MFLOPS", mflops["decoder"], limits["receive_mflops"]),
        ("Total MFLOPS", mflops["total"], limits["total_mflops"]),
        (
            "Latency, ms ({buffering:g} + {encoder:g} + {decoder:g})".format(**latency),
            latency["total"],
            limits["latency_ms"],
        ),
        ("Deployed encoder MFLOPS", figures["deployed_mflops"]["encoder"], None),
        ("Deployed decoder MFLOPS", figures["deployed_mflops"]["decoder"], None),
    ):
        totals.add_row(
            name, f"{value:.2f}", *((f"{limit:g}", "within" if value <= limit else "OVER") if limit else ())
        )
    totals.add_row("Convolution weights", f"{figures['convolution_weights']:,}")
    totals.add_row("History values", "{encoder:,} + {decoder:,}".format(**figures["history_values"]))
    show(layers, totals)

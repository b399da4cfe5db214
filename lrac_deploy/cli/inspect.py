"""Print each layer's cost, and the totals against the challenge's limits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lrac_deploy.cli.options import BUNDLE_HELP, add_model_options, new_table, show

if TYPE_CHECKING:
    from lrac_deploy.export.bundle import Bundle

ERROR_SECONDS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", type=Path, help=BUNDLE_HELP)
    add_model_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    parser.add_argument("--errors", action="store_true", help="a bundle's quantization error, by layer")
    parser.add_argument("--audio", type=Path, metavar="PATH", help="for --errors; by default packaged clips")


def run(args: Namespace) -> int:
    from lrac_deploy.errors import InputError
    from lrac_deploy.graph.cost import cost
    from lrac_deploy.model.config import read_config
    from lrac_deploy.model.model import Model, load_model

    if not (args.track or args.config or args.checkpoint):
        from lrac_deploy.export.bundle import Bundle

        bundle = Bundle(args.bundle)
        figures = cost(bundle.model) | ({"errors": _errors(bundle, args.audio)} if args.errors else {})
    elif args.bundle or args.errors:
        raise InputError("a bundle, which --errors needs, cannot be given with a track or a config")
    elif args.config and not args.checkpoint:
        figures = cost(Model.blank(read_config(args.config)))
    else:
        figures = cost(load_model(args.track, args.config, args.checkpoint))
    if args.json:
        print(json.dumps(figures, indent=2))
    elif args.errors:
        _show_errors(figures["errors"])
    else:
        _show_cost(figures)
    return 0


def _errors(bundle: "Bundle", audio: Path | None) -> list[dict[str, Any]]:
    from lrac_deploy.errors import InputError
    from lrac_deploy.quantize.diagnosis import diagnose
    from lrac_deploy.verify.clips import Clips

    if bundle.manifest.precision != "w8a16":
        raise InputError(f"--errors needs a w8a16 bundle, and {bundle.path} is {bundle.manifest.precision}")
    rate = bundle.codec.sample_rate
    return diagnose(bundle.codec, bundle.quantization, Clips(audio, rate).excerpt(ERROR_SECONDS * rate))


def _show_errors(rows: list[dict[str, Any]]) -> None:
    table = new_table("Layer", "Error added, dB", "Error so far, dB", "Saturated", "Headroom, dB")
    for row in rows:
        errors = (f"{row[key]:.1f}" for key in ("added_error_db", "total_error_db"))
        table.add_row(row["name"], *errors, f"{row['saturated']:.3%}", f"{row['headroom_db']:.1f}")
    show(table)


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

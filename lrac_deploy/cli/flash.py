"""Write a bundle to a device over a serial port, and check what it then holds."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import BUNDLE_HELP, show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", type=Path, help=BUNDLE_HELP)
    parser.add_argument("--port", help="a serial port or a pyserial URL; without it, the ports are listed")
    parser.add_argument(
        "--protocol", choices=("stm32", "mcuboot", "console"), help="by default the profile's"
    )
    parser.add_argument(
        "--parity", choices=("even", "none"), help="by default even for stm32, otherwise none"
    )
    parser.add_argument("--baud", type=int, help="by default the profile's")
    parser.add_argument("--key", type=Path, metavar="FILE", help="sign an MCUboot image with this PEM key")


def run(args: Namespace) -> int:
    from lrac_deploy.errors import InputError
    from lrac_deploy.targets.link import DeviceError, port_list

    if not args.port:
        show(port_list())
        raise InputError("nothing was written: name a port with --port")

    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.targets.flashing.pipeline import flash

    bundle = Bundle(args.bundle)
    try:
        show(flash(bundle, args.port, args.protocol, args.parity, args.baud, args.key))
    except DeviceError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    show(f"Check it with: lrac-deploy verify {bundle.path} --port PORT")
    return 0

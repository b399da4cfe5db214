"""Check a bundle's budgets, timing, bits and sound against the float model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lrac_deploy.cli.options import BUNDLE_HELP, add_limits, read_limits, show
from lrac_deploy.verify.gates import Gates


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("bundle", nargs="?", type=Path, help=BUNDLE_HELP)
    parser.add_argument(
        "--audio", type=Path, metavar="PATH", help="speech to score; by default packaged clips"
    )
    parser.add_argument(
        "--port", help="check the device on this serial port or pyserial URL, not an emulator"
    )
    parser.add_argument("--baud", type=int, help="by default 115200, or a console's rate in the profile")
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="METRIC",
        help="fail if it is not measured: utmos, target-bits, real-time",
    )
    parser.add_argument(
        "--utmos-weights", type=Path, metavar="FILE", help="by default they come from the hub"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write every figure here")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write a JUnit report here")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write one self-contained HTML page here")
    add_limits(parser, Gates)


def run(args: Namespace) -> int:
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.files import is_stream, write_text
    from lrac_deploy.report import write_verification
    from lrac_deploy.verify.pipeline import verify

    _check_outputs(args)
    gates = read_limits(args, Gates)
    required = [metric for option in args.require for metric in option.split(",")]
    report = verify(
        Bundle(args.bundle), args.audio, gates, required, args.utmos_weights, args.port, args.baud
    )
    if not (args.report and is_stream(args.report)):  # The table would end up in the page.
        show(report.table(), report.summary())
    if args.json:
        write_text(args.json, report.json())
    if args.junit:
        write_text(args.junit, report.junit())
    if args.report:
        write_verification(report, args.report)
    return 0 if report.passed else 1


def _check_outputs(args: Namespace) -> None:
    from lrac_deploy.errors import InputError
    from lrac_deploy.files import check_replaceable, is_stream
    from lrac_deploy.report import check_report_path
    from lrac_deploy.verify.report import JSON_MARK, JUNIT_MARK

    files = [path.resolve() for path in (args.json, args.junit, args.report) if path and not is_stream(path)]
    if len({*files}) < len(files):
        raise InputError("--json, --junit and --report must be different files")
    if args.json:
        check_replaceable(args.json, JSON_MARK, "JSON from verify")
    if args.junit:
        check_replaceable(args.junit, JUNIT_MARK, "JUnit XML from verify")
    if args.report:
        check_report_path(args.report)

"""List the built-in targets, or print one's settings."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", help="a name or a profile's path: check it, and print it as JSON"
    )


def run(args: Namespace) -> int:
    from lrac_deploy.targets.profile import load_target, target_names

    if args.target:
        print(load_target(args.target).model_dump_json(indent=2, exclude_none=True))
        return 0
    for name in target_names():
        print(f"{name:16}{load_target(name).description}")
    return 0

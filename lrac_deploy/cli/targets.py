"""List the built-in targets."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace) -> int:
    from lrac_deploy.targets.profile import load_target, target_names

    for name in target_names():
        print(f"{name:16}{load_target(name).description}")
    return 0

"""Train a codec on a folder or list of speech."""

import argparse
import functools
import os
import shlex
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Repeat a command to resume its run. For several GPUs: torchrun ... -m lrac_deploy train ..."
    )
    add = parser.add_argument_group("data: folders, Kaldi lists or JSONL manifests").add_argument
    add_sources = functools.partial(add, type=Path, action="append", metavar="PATH")
    add("speech", type=Path, nargs="+", metavar="SPEECH", help="each is drawn from equally often")
    add_sources("--valid", help="speech that chooses the best checkpoint (default: one file in 50)")
    add_sources("--noise", help="noise for Track 2")
    add_sources("--rir", help="room impulse responses for Track 2")
    add("--root", type=Path, metavar="DIR", help="where the relative paths in lists start")

    add = parser.add_argument_group("model and recipe").add_argument
    add("--track", type=int, choices=[1, 2], help="an official config")
    add("--config", type=Path, metavar="F", help="an ESPnet config, in place of --track")
    add("--recipe", choices=["fast", "official"], help="default: fast")
    add("--init", type=Path, metavar="F", help="a checkpoint to fine-tune")
    add("--teacher", type=Path, metavar="DIR", help="the run of a narrower model to start from")
    add("--batch-size", type=int, metavar="N", help="crops a step, in each process")
    add("--crop-seconds", type=float, metavar="S", help="the length of a crop")
    add("--learning-rate", type=float, metavar="R", help="the highest learning rate")
    add("--seed", type=int, metavar="N", help="default: the config's")

    add = parser.add_argument_group("the run").add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one with a run to resume")
    add("--steps", type=int, metavar="N", help="stop after this many steps")
    add("--minutes", type=float, metavar="M", help="stop after this long; the fast recipe paces itself to it")
    add("--valid-every", type=int, metavar="N", help="steps between validating and saving (default: 2000)")
    add("--device", choices=["cpu", "cuda"], help="default: cuda where there is one")
    add("--threads", type=int, metavar="N", help="PyTorch's threads (default: its own choice)")
    add("--bfloat16", action="store_true", help="faster steps on processors with bfloat16 instructions")
    add("--workers", type=int, metavar="N", help="processes that prepare batches (default: none)")


def run(args: argparse.Namespace) -> int:
    from pydantic import ValidationError

    from lrac_deploy.errors import InputError, first_problem
    from lrac_deploy.train.settings import Settings

    given = {name: value for name in Settings.model_fields if (value := getattr(args, name)) is not None}
    try:
        settings = Settings(**given)
    except ValidationError as error:
        name, problem = first_problem(error).split(": ", 1)
        raise InputError(f"--{name.replace('_', '-')}: {problem}") from error

    from lrac_deploy.train.recipe import Diverged
    from lrac_deploy.train.run import train

    try:
        checkpoint = train(settings)
    except Diverged as error:
        advice = f"What was saved in {settings.out} is intact. Try a lower --learning-rate."
        print(f"error: training diverged: {error}. {advice}", file=sys.stderr)
        return 1
    if os.environ.get("RANK", "0") == "0":
        files = shlex.join(["--config", str(settings.out / "config.yaml"), "--checkpoint", str(checkpoint)])
        print(f"Trained. To deploy it: lrac-deploy export {files} --target host")
    return 0

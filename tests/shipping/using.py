"""What the tests of shipping share."""

import sys

import numpy as np

from lrac_deploy import read_audio
from lrac_deploy.audio import at_level, find_audio
from lrac_deploy.cli.main import main
from lrac_deploy.quantize.signals import CLIPS

COMMAND = [sys.executable, "-m", "lrac_deploy"]
SANITIZED = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def speech(sample_rate, seconds):
    files = find_audio(CLIPS / "verification")[: 1 + int(seconds)]
    samples = np.concatenate([read_audio(file, sample_rate) for file in files])
    return at_level(samples[sample_rate // 4 :][: int(seconds * sample_rate)], -26)


def cli(*arguments):
    return main(list(map(str, arguments)))


def snr_db(wanted, got):
    return 10 * np.log10(
        np.sum(np.square(wanted, dtype=float)) / np.sum(np.square(got - wanted, dtype=float))
    )

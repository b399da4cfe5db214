"""Builds the C for small random models, to compare with the interpreter."""

import subprocess
from functools import cache

import numpy as np
from models import noise, random_model

from lrac_deploy.backends.reference import IntegerBackend
from lrac_deploy.export.c.sources import write_c
from lrac_deploy.export.vectors import Vectors
from lrac_deploy.graph.lower import deployed
from lrac_deploy.quantize.calibrate import quantize
from lrac_deploy.quantize.integer import to_integer

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wvla", "-Werror"]


@cache
def random_integer_codec(seed):
    """A model, its integer graph and its test vectors."""
    model = random_model(seed)
    quantization = quantize(deployed(model), [noise(24000)], seconds=0.2)
    codec = to_integer(deployed(model), quantization)
    return model, codec, Vectors.of(IntegerBackend(codec), model.config)


def write_random_bundle(folder, seed):
    model, codec, vectors = random_integer_codec(seed)
    write_c(folder, model, codec)
    return codec, vectors


def run(*command, cwd=None, stdin=b""):
    result = subprocess.run(list(map(str, command)), cwd=cwd, input=stdin, capture_output=True, timeout=600)
    assert result.returncode == 0, result.stderr.decode()[-3000:]
    return result.stdout


def cpu_has(feature):
    return bool(np._core._multiarray_umath.__cpu_features__.get(feature))

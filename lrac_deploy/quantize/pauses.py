"""Puts the integer decoder's level in pauses where the float one's is.

The integer ELUs err steadily on a steady signal, which the refit, running in float, cannot see. A fraction of
a PCM step decides whether the lowest bit rests or chatters, and so what quiet speech is heard against.
"""

from dataclasses import replace

import numpy as np

from lrac_deploy.graph.ir import Codec
from lrac_deploy.quantize.fixed_point import ONE
from lrac_deploy.quantize.integer import last_conv, to_integer
from lrac_deploy.quantize.interpreter import Stream
from lrac_deploy.quantize.quantization import Quantization
from lrac_deploy.quantize.signals import pause
from lrac_deploy.quantize.walk import run_whole

OFFSETS = 41


def with_level_pauses(codec: Codec, quantization: Quantization) -> Quantization:
    """Moves the last bias to where the integer decoder's PCM in a pause is nearest to the float one's."""
    last = last_conv(codec.decoder)
    conv, source = quantization.convs[last.name], last.input.name
    codes = Stream(codec.encoder)(pause(codec)[:, None])
    wanted = Stream(codec.decoder).trace(codes)[last.name]
    steps = Stream(to_integer(codec, quantization).decoder).trace(codes)[source]
    # In float, since the PCM has lost the fraction.
    rounded = replace(last, weight=conv.real_weight, bias=conv.bias)
    got = run_whole(rounded, {source: steps * np.float32(quantization.scales[source])})
    settled = slice(len(got) // 4, None)  # The start of a stream errs in its own way.
    level = replace(conv, bias=conv.bias + _best_offset(wanted[settled] * ONE, got[settled] * ONE) / ONE)
    return replace(quantization, convs=quantization.convs | {last.name: level})


def _best_offset(wanted: np.ndarray, got: np.ndarray) -> float:
    """In PCM steps. Rounding can put it some way from the mean error."""
    offsets = (wanted - got).mean() + np.linspace(-0.5, 0.5, OFFSETS)
    return float(min(offsets, key=lambda offset: np.square(np.rint(got + offset) - np.rint(wanted)).sum()))

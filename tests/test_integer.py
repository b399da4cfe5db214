"""The integer operators, against Python's own integers and against the functions they stand for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import noise, random_config, random_model

from lrac_deploy.errors import InputError
from lrac_deploy.graph.interpreter import evaluate
from lrac_deploy.graph.ir import Activate, Conv, Tensor
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.architecture import Activation
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.quantize.calibrate import quantize
from lrac_deploy.quantize.elu import elu_ranges, integer_elu
from lrac_deploy.quantize.fixed_point import INT32_MAX, multiply_q15
from lrac_deploy.quantize.integer import IntConv, IntSearch, to_integer

INT16 = st.integers(-32768, 32767) | st.sampled_from([-32768, -16384, -1, 0, 1, 16384, 32767])
TENSOR = Tensor("x", 1, 1, 0)
EVERY_INPUT = np.arange(-32768, 32768, dtype=np.int16)[:, None]


@given(INT16, INT16.map(lambda value: abs(value) % 32768))
def test_q15_multiply_rounds_ties_up(a, b):
    assert multiply_q15(np.array([a], np.int16), b)[0] == (2 * a * b + 32768) // 65536


@given(INT16, st.integers(-127, 127), st.integers(-(2**31) + 2**22, 2**31 - 2**22), st.integers(0, 30))
def test_requantizing_saturates_at_every_size(x, weight, bias, bits):
    multiplier = 2 * (2**bits - 1)
    op = IntConv(TENSOR, TENSOR, np.int8([[[weight]]]), np.int32([bias]), 1, 1, np.int32([multiplier]))
    exact = (x * weight + bias) * multiplier // 2**32
    assert evaluate(op, np.int16([[x]]))[0, 0] == min(max(exact, -32768), 32767)


@pytest.mark.parametrize("alpha", [0.1, 1.0, 1.7, 8.0])
@pytest.mark.parametrize("need", [0.01, 1.5, 3, 4.5, 25, 300, 5000])
def test_elu_is_close_over_every_input(need, alpha):
    ranges = elu_ranges(np.array([need]), alpha)
    elu = integer_elu(Activate(TENSOR, TENSOR, Activation("elu", alpha)), ranges)
    step = ranges[0] / 32768
    x = EVERY_INPUT * step
    error = np.abs(elu(EVERY_INPUT) * step - np.where(x > 0, x, alpha * np.expm1(x.clip(max=0))))
    assert not error[x >= 0].any()
    assert error.max() <= 0.0008 * alpha + 2 * step
    assert error[np.abs(x) < 0.1].max() <= 1e-4 * alpha + 2.5 * step


def wide_model():
    """One layer of 1,200 inputs, whose weights are all as large as each other."""
    conf = random_config(0).model_dump()
    plain = {"residual_kernel_sizes": [[]], "strides": [2], "activation": "ReLU"}
    conf["encoder_params"] |= plain | {"n_filters": [120, 8], "downsampling_kernel_sizes": [10]}
    conf["encoder_params"] |= {"enable_output_layer": True}
    conf["decoder_params"] |= plain | {"n_filters": [8, 8], "upsampling_kernel_sizes": [2]}
    conf["decoder_params"] |= {"enable_input_layer": True}
    model = random_model(0, CodecConfig(**conf))
    key = "encoder.model.2.conv.conv.weight"
    return replace(model, weights=model.weights | {key: np.sign(model.weights[key]) / 100})


def test_no_sum_can_overflow_whatever_the_input():
    codec = deployed(wide_model())
    integer = to_integer(codec, quantize(codec, [noise(24000)], seconds=0.02))
    worst = []
    for op in (op for graph in integer.graphs for op in graph.ops):
        if isinstance(op, Conv):
            worst += [
                32768 * int(np.abs(w.astype(int)).sum()) + abs(int(b))
                for w, b in zip(op.weight, op.bias, strict=True)
            ]
        elif isinstance(op, IntSearch):
            reach = np.abs(op.codebooks.astype(int)).sum(axis=2) * op.limits[:, None] + op.norms
            worst += [reach.max(), np.abs(op.cross.astype(int)).sum(axis=2).max() * 32768]
    assert INT32_MAX / 2 < max(worst) <= INT32_MAX


def test_weights_that_could_overflow_are_refused():
    codec = deployed(wide_model())
    quantization = quantize(codec, [noise(24000)], seconds=0.02)
    conv = quantization.convs["encoder.model.2"]
    quantization.convs["encoder.model.2"] = replace(conv, weight=np.full_like(conv.weight, 127))
    with pytest.raises(InputError, match=r"encoder\.model\.2: its sums could overflow"):
        to_integer(codec, quantization)

"""A convolution for training on CPUs with AVX-512 BF16, where PyTorch's is slow on narrow layers."""

import ctypes
import functools
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

log = logging.getLogger(__name__)

OVERREAD = 64  # The last tile of a row reads past its end.


class _Shape(NamedTuple):
    """`shape` in fused.c."""

    batch: int
    inputs: int
    outputs: int
    steps: int
    kernel: int
    dilation: int
    left: int
    pitch: int
    row: int
    elu: bool


@functools.cache
def library() -> ctypes.CDLL | None:
    """The compiled kernels, or None where they cannot run."""
    if sys.platform != "linux" or not torch.cpu._is_avx512_bf16_supported():
        return None
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "fused.so")
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC", "-s"]
        command = [sys.executable, "-m", "ziglang", "cc", *flags, Path(__file__).with_suffix(".c")]
        try:
            subprocess.run([*map(str, command), "-o", binary], check=True, capture_output=True)
            return ctypes.CDLL(str(binary))
        except (subprocess.CalledProcessError, OSError) as error:
            log.warning("using PyTorch's slower convolutions, since ours did not build: %s", error)
            return None


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None, dilation: int, left: int, elu: bool
) -> Tensor:
    """`skip + conv1d(elu(x))` at stride 1, as long as `x`, with `left` of the padding on the left."""
    batch, inputs, steps = x.shape
    outputs, _, kernel = weight.shape
    # Odd multiples of a cache line keep the rows from evicting each other.
    pitch = 32 * (-(-(steps + (kernel - 1) * dilation) // 32) | 1)
    row = pitch * (batch + 1 | 1) + OVERREAD
    shape = _Shape(batch, inputs, outputs, steps, kernel, dilation, left, pitch, row, elu)
    return _Convolution.apply(x, weight, bias, skip, shape)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, skip: Tensor | None, shape: _Shape
    ) -> Tensor:
        rounded = weight.bfloat16()
        y, staged = _convolve(shape, x, rounded.transpose(1, 2), bias, skip, None)
        ctx.save_for_backward(staged, rounded)
        ctx.shape = shape
        return y

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        (staged, weight), shape = ctx.saved_tensors, ctx.shape
        right = (shape.kernel - 1) * shape.dilation - shape.left
        mirrored = shape._replace(inputs=shape.outputs, outputs=shape.inputs, left=right, elu=False)
        reverse = weight.permute(1, 2, 0).contiguous().flip(1)
        to_x, staged_errors = _convolve(mirrored, errors, reverse, None, None, staged if shape.elu else None)
        to_weight, to_bias = torch.zeros(weight.shape), torch.zeros(shape.outputs)
        _call("correlate", shape, staged, staged_errors, to_weight, to_bias)
        return to_x, to_weight, to_bias, errors if ctx.needs_input_grad[3] else None, None


def _convolve(shape: _Shape, x: Tensor, weight: Tensor, *tail: Tensor | None) -> tuple[Tensor, Tensor]:
    weight = functional.pad(weight, (0, 1)) if shape.inputs % 2 else weight
    staged = torch.empty(shape.inputs, shape.row, dtype=torch.bfloat16)
    pairs = torch.empty((shape.inputs + 1) // 2 * shape.pitch + OVERREAD, dtype=torch.int32)
    y = torch.empty(shape.batch, shape.outputs, shape.steps)
    _call("convolve", shape, x, weight, *tail, staged, pairs, y)
    return y, staged


def _call(name: str, shape: _Shape, *tensors: Tensor | None) -> None:
    dense = [None if tensor is None else tensor.contiguous() for tensor in tensors]
    pointers = [None if tensor is None else ctypes.c_void_p(tensor.data_ptr()) for tensor in dense]
    getattr(library(), name)((ctypes.c_int64 * len(shape))(*shape), *pointers)

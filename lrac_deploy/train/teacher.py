"""Starts a model from a trained one of another architecture, such as Track 2 from Track 1.

The teacher's channels become the student's first ones. Layers that both have are copied; the rest
learn to give the teacher's activations, wherever the two run at the same rate.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrac_deploy.errors import InputError
from lrac_deploy.model.architecture import ConvLayer
from lrac_deploy.train.generator import Generator
from lrac_deploy.train.layers import Convolution

# A side, the samples a step before and after a layer, and the layers before it with the same three.
Place = tuple[str, int, int, int]


class Teacher:
    def __init__(self, teacher: Generator, student: Generator) -> None:
        for name in "sampling_rate", "frame_samples", "stages", "bins":
            if getattr(teacher.config, name) != getattr(student.config, name):
                raise InputError(f"the teacher and the model differ in their {name.replace('_', ' ')}")
        theirs, ours = _places(teacher), _places(student)
        with torch.no_grad():
            for place in theirs.keys() & ours.keys():
                for pair in zip(_convolutions(theirs[place]), _convolutions(ours[place]), strict=False):
                    _copy_convolution(*pair)
            _copy_quantizer(teacher, student)
        their_ends, our_ends = ({(p[0], p[2]): layer for p, layer in side.items()} for side in (theirs, ours))
        self.pairs = [(layer, our_ends[rate]) for rate, layer in their_ends.items() if rate in our_ends]
        self.generator = teacher

    @contextmanager
    def guiding(self, samples: Tensor, stages: Tensor) -> Iterator[list[Tensor]]:
        """Collects the student's errors in a forward pass, which goes on from the teacher's values."""
        wanted: dict[nn.Module, Tensor] = {}
        errors = []

        def remember(layer: nn.Module, _: object, output: Tensor) -> None:
            wanted[layer] = output

        def correct(theirs: nn.Module, _: nn.Module, __: object, output: Tensor) -> Tensor:
            target = wanted[theirs]
            shared, own = output.tensor_split([target.shape[1]], 1)
            errors.append(functional.mse_loss(shared, target) / (target.var(3).mean() + 1e-9))
            return torch.cat([target, own], 1)

        with ExitStack() as hooks:
            for theirs, ours in self.pairs:
                hooks.enter_context(theirs.register_forward_hook(remember))
                hooks.enter_context(ours.register_forward_hook(partial(correct, theirs)))
            with torch.no_grad():
                self.generator(samples, stages)
            yield errors


def _places(generator: Generator) -> dict[Place, nn.Module]:
    places: dict[Place, nn.Module] = {}
    hop = 1
    for side, stack in ("encoder", generator.encoder), ("decoder", generator.decoder):
        for layer in filter(_convolutions, stack.layers):
            stride = math.prod(conv.layer.stride for conv in _convolutions(layer))
            before, hop = hop, hop * stride if side == "encoder" else hop // stride
            kind = side, before, hop
            places[*kind, sum(place[:3] == kind for place in places)] = layer
    return places


def _convolutions(module: nn.Module) -> list[Convolution]:
    return [conv for conv in module.modules() if isinstance(conv, Convolution)]


def _tap_offsets(layer: ConvLayer) -> list[int]:
    return [tap * layer.dilation - layer.left for tap in range(layer.kernel)]


def _copy_convolution(theirs: Convolution, ours: Convolution) -> None:
    """The shared outputs get the taps that both layers have, and nothing else."""
    source, target = (c.weight.transpose(0, 1) if c.layer.transposed else c.weight for c in (theirs, ours))
    outputs, inputs, _ = source.shape
    if outputs > target.shape[0] or inputs > target.shape[1]:
        raise InputError(f"the teacher is wider than the model at {ours.layer.name}")
    target[:outputs] = 0
    ours.bias[:outputs] = theirs.bias
    offsets = _tap_offsets(ours.layer)
    for tap, offset in enumerate(_tap_offsets(theirs.layer)):
        if offset in offsets:
            target[:outputs, :inputs, offsets.index(offset)] = source[..., tap]


def _copy_quantizer(teacher: Generator, student: Generator) -> None:
    """What the teacher lacks starts small, so that the student picks the teacher's codewords."""
    source = teacher.quantizer.state_dict()
    for key, target in student.quantizer.state_dict().items():
        if key not in source or any(a > b for a, b in zip(source[key].shape, target.shape, strict=True)):
            raise InputError("the teacher's quantizer does not fit inside the model's")
        target.mul_(0.01)[tuple(map(slice, source[key].shape))] = source[key]

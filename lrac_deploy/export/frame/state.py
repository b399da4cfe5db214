"""Packs the layers' histories into a few state tensors, which start as zeros."""

import numpy as np

from lrac_deploy.export.frame.program import TIME, Encoding, Program, Value
from lrac_deploy.graph.ir import Tensor

NEXT = "next_"  # An output of this name and a state's is that state's value for the next frame.


class State:
    """Histories of one width lie end to end in one tensor, so nothing has to be reshaped."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.packs: dict[str, tuple[Value, list[Value]]] = {}
        self.masks: dict[tuple[int, int], Value] = {}

    def extended(self, x: Value, history: int, name: str | None = None) -> Value:
        """`x` behind its history. The integers are `x`'s, but under the scale of the whole state tensor."""
        program, (_, _, steps, channels) = self.program, x.shape
        name = name or f"state_{channels}"
        if name not in self.packs:
            self.packs[name] = program.input(name, (1, 1, 0, channels), x.encoding), []
        pack, kept = self.packs[name]
        start = pack.shape[TIME]
        pack.shape = 1, 1, start + history, channels
        parts = [program.slice(pack, TIME, start, history), program.relabel(x, pack.encoding)]
        window = program.concat(parts, TIME)
        kept.append(program.slice(window, TIME, steps, history))
        return window

    def mask(self, tensor: Tensor, encoding: Encoding) -> Value:
        """Zero for the steps before time zero, then one: a stream of ones, delayed as the tensor is."""
        frames, rest = divmod(tensor.delay, tensor.steps)
        steps, delay = key = (tensor.steps, tensor.delay) if rest else (1, frames)
        if key not in self.masks:
            unit = Encoding.of(encoding.dtype, encoding.scale and 1)
            ones = self.program.constant(np.ones((1, 1, steps, 1)), unit)
            self.masks[key] = self.program.slice(self.extended(ones, delay, "state_started"), TIME, 0, steps)
        return self.masks[key]

    def close(self) -> None:
        self.program.layer = "state"
        for name, (_, kept) in self.packs.items():
            self.program.output(NEXT + name, self.program.concat(kept, TIME))

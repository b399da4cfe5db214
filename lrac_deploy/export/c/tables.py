"""Prints arrays as C, in the layouts that the kernels read."""

import numpy as np

from lrac_deploy.export.c.layers import BLOCK, pad_axis
from lrac_deploy.export.c.memory import WIDEST_VECTOR

PANEL = 16


def table(kind: str, name: str, lines: list[str], linkage: str = "static ") -> str:
    return (
        f"{linkage}const {kind} {name}[] LRAC_WEIGHTS_SECTION = {{\n"
        + "".join(f"    {line},\n" for line in lines)
        + "};\n"
    )


def rows(values: np.ndarray | list[str], width: int = 8) -> list[str]:
    items = list(map(str, values.ravel().tolist() if isinstance(values, np.ndarray) else values))
    return [", ".join(items[start : start + width]) for start in range(0, len(items), width)]


def by_channel(values: np.ndarray) -> list[str]:
    repeated = ",\n              ".join(rows(np.resize(values, WIDEST_VECTOR - BLOCK)))
    return [*rows(values[:-1]), f"{values[-1]} LRAC_WRAP(, {repeated})"]


def blocks(weight: np.ndarray) -> list[str]:
    """`[outputs, taps, inputs]` as blocks of 8 outputs by 8 inputs."""
    tiles = weight.reshape(len(weight) // BLOCK, BLOCK, -1, BLOCK).transpose(0, 2, 1, 3).reshape(-1, BLOCK**2)
    pair = ", ".join(["(" + ",".join(["%4d"] * BLOCK) + ")"] * 2)
    block = "LRAC_BLOCK(" + ",\n               ".join([pair] * (BLOCK // 2)) + ")"
    return [block % tuple(tile) for tile in tiles.tolist()]


def panels(matrix: np.ndarray, dim: int) -> np.ndarray:
    """`[rows, codewords * dim]` as `[rows / 16, pairs, 16, 2]`, each codeword padded to an even length."""
    matrix = pad_axis(pad_axis(matrix.reshape(len(matrix), -1, dim), 2, 2), 0, PANEL)
    return matrix.reshape(len(matrix) // PANEL, PANEL, -1, 2).transpose(0, 2, 1, 3).ravel()

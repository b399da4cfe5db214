"""The residual vector quantizer in plain operators."""

import numpy as np

from lrac_deploy.export.frame.program import FLOAT, INDEX, Encoding, Program, Value
from lrac_deploy.graph.ir import ABSENT, Lookup, Search
from lrac_deploy.quantize.fixed_point import INT32_MAX, ONE
from lrac_deploy.quantize.quantization import RoundedConv
from lrac_deploy.quantize.rounding import LARGEST_WEIGHT


def search(program: Program, op: Search, x: Value) -> Value:
    """In float at every precision: no runtime multiplies 16 bits by 16 into 32."""
    stages, _, dim = op.codebooks.shape
    projections = program.convert(program.reshape(x, 1, stages * dim), FLOAT)
    codes: list[Value] = []
    codewords: list[Value] = []
    centres = op.codebooks.mean(axis=1, dtype=np.float64)  # Far from zero, float32 scores would tie.
    for stage, centre in enumerate(centres):
        target = program.slice(projections, 1, stage * dim, dim)
        if codewords:
            cross = -op.cross[stage, :, : stage * dim]
            weight = program.constant(np.hstack([cross, np.eye(dim)]), FLOAT)
            bias = program.constant(cross @ centres[:stage].ravel(), FLOAT)
            target = program.dense(program.concat([*codewords, target], 1), weight, bias)
        vectors = op.codebooks[stage] - centre
        codebook, half_norms = program.constant(vectors, FLOAT), np.square(vectors).sum(axis=1) / 2
        scores = program.dense(target, codebook, program.constant(-half_norms - vectors @ centre, FLOAT))
        codes.append(program.argmax(scores, resolution=float(half_norms.max()) * 2.0**-24))
        if stage + 1 < stages:
            codewords.append(program.gather(codebook, codes[-1]))
    return program.concat(codes, 0)


def lookup(program: Program, op: Lookup, codes: Value, encoding: Encoding) -> Value:
    """One table and one matrix. A one after a codeword brings in its stage's bias; absent rows are zeros."""
    stages, bins, dim = op.codebooks.shape
    table = np.pad(np.dstack([op.codebooks, np.ones((stages, bins))]), ((0, 0), (1, 0), (0, 0)))
    matrix = np.dstack([op.weight.reshape(-1, stages, dim), op.bias.T])
    rows = program.node("add", codes, program.constant(np.arange(stages) * (bins + 1) - ABSENT, INDEX))
    if encoding != FLOAT:
        return _integer_lookup(program, table, matrix, rows, encoding)
    words = program.gather(program.constant(table.reshape(-1, dim + 1), FLOAT), rows)
    weight, bias = matrix.reshape(len(matrix), -1), np.zeros(len(matrix))
    words = program.reshape(words, 1, weight.shape[1])
    latent = program.dense(words, program.constant(weight, FLOAT), program.constant(bias, FLOAT))
    return program.reshape(latent, 1, 1, 1, len(matrix))


def _integer_lookup(
    program: Program, table: np.ndarray, matrix: np.ndarray, rows: Value, encoding: Encoding
) -> Value:
    """Runtimes gather and multiply by bytes alone, so 16-bit tables and weights go a byte at a time."""
    reach = np.maximum(np.abs(table).max(axis=1), 1e-12)
    table = (table / reach[:, None]).reshape(1, -1, table.shape[2])
    matrix = (matrix * reach).reshape(len(matrix), 1, -1)
    count, columns = encoding.dtype.itemsize, matrix.shape[2]

    def total(terms: list[Value], encoding: Encoding) -> Value:
        return program.node("add", *terms, encoding=encoding) if len(terms) > 1 else terms[0]

    terms = []
    for (whole,), (scale,) in _bytes(table, count, LARGEST_WEIGHT):
        found = program.gather(program.constant(whole, Encoding.of(np.int8, scale)), rows)
        terms.append(program.convert(found, Encoding.of(encoding.dtype, scale)))
    words = total(terms, encoding.holding((LARGEST_WEIGHT + 1) / LARGEST_WEIGHT))
    words, terms = program.reshape(words, 1, 1, 1, columns), []
    # However long a row is, its sum must fit in 32 bits.
    for whole, scale in _bytes(matrix, count, min(LARGEST_WEIGHT, INT32_MAX // ONE // columns)):
        weight, bias = program.rounded_weights(words, RoundedConv(whole, scale, np.zeros(len(whole))))
        terms.append(program.conv(words, weight, bias, encoding))
    return total(terms, encoding)


def _bytes(values: np.ndarray, count: int, largest: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """int8 arrays that add up to `values`, with a scale for each index of the first axis."""
    scale = np.maximum(np.abs(values).max(axis=(1, 2)), 1e-6) / largest
    parts = []
    for _ in range(count):
        parts.append((np.rint(values / scale[:, None, None]).astype(np.int8), scale))
        values, scale = values - parts[-1][0] * scale[:, None, None], scale / (2 * largest)
    return parts

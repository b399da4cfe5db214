"""Times the float exports against bare graphs of the same layers, to show that the peers are not handicapped.

python benchmarks/runtime_speed.py MODELS AUDIO
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from lrac_deploy.audio import find_audio, read_audio
from lrac_deploy.backends.onnx import OnnxRunner
from lrac_deploy.backends.tflite import TfliteRunner
from lrac_deploy.bench.peers import time_calls, time_onnx, time_tflite
from lrac_deploy.export.frame.program import FLOAT, TIME, Program
from lrac_deploy.export.onnx import to_onnx, write_onnx
from lrac_deploy.export.tflite import to_tflite, write_tflite
from lrac_deploy.graph.ir import Activate, Add, Conv, Graph, Lookup, Search, Unfold
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import load_model

FRAMES = 1000
ROUNDS = 5


def bare(graph: Graph, convolutions_only: bool) -> Program:
    """A state tensor for each layer, and no RVQ, masks or delay lines. It is right in its timing alone."""
    program = Program()
    ops = [op for op in graph.ops if not isinstance(op, Lookup | Search)]
    first = ops[0].input
    x = program.input("x", (first.steps * first.channels,), FLOAT)
    values, kept = {first: program.reshape(x, 1, 1, first.steps, first.channels)}, []
    for op in ops:
        x = values[op.input]
        if isinstance(op, Conv):
            if op.history:
                history = program.input(op.name, (1, 1, op.history, op.input.channels), FLOAT)
                x = program.concat([history, x], TIME)
                kept.append(program.slice(x, TIME, op.input.steps, op.history))
            weight, bias = program.constant(op.weight[:, None], FLOAT), program.constant(op.bias, FLOAT)
            x = program.conv(x, weight, bias, FLOAT, op.stride, op.dilation)
        elif isinstance(op, Unfold):
            x = program.reshape(x, 1, 1, op.output.steps, op.output.channels)
        elif isinstance(op, Activate) and not convolutions_only:
            x = program.activate(x, op.function, FLOAT, None)
        elif isinstance(op, Add) and not convolutions_only:
            x = program.node("add", x, values[op.skip])
        values[op.output] = x
    program.outputs = [x, *kept]
    return program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder with track1/ and track2/")
    parser.add_argument("audio", type=Path, help="a file, or a folder whose first file is taken")
    arguments = parser.parse_args()
    runtimes = {
        "LiteRT": (write_tflite, time_tflite, lambda p: TfliteRunner(to_tflite(p, "bare", "", {}))),
        "ONNX Runtime": (write_onnx, time_onnx, lambda p: OnnxRunner(to_onnx(p, "bare").SerializeToString())),
    }
    print("| Model | Runtime | Export | Bare layers | Bare convolutions |\n|---|---|---|---|---|")
    for track in "track1", "track2":
        source = arguments.models / track
        model = load_model(config=source / "config.yaml", checkpoint=source / "checkpoint.pth")
        codec = deployed(model)
        samples = np.resize(
            read_audio(find_audio(arguments.audio)[0], codec.sample_rate), FRAMES * codec.frame_samples
        )
        for name, (write, time_export, start) in runtimes.items():
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder), model, codec, None)
                rounds = []
                for _ in range(ROUNDS):
                    row = [sum(map(np.median, time_export(codec, Path(folder), samples).values()))]
                    for convolutions_only in False, True:
                        runners = [start(bare(graph, convolutions_only)) for graph in codec.graphs]
                        calls = [
                            time_calls(r, np.resize(samples, FRAMES * r.input_shape[0]))[0] for r in runners
                        ]
                        row.append(sum(map(np.median, calls)))
                    rounds.append(row)
            print(f"| {track} | {name} |", " | ".join(f"{t:.0f}" for t in np.min(rounds, axis=0)), "|")


if __name__ == "__main__":
    main()

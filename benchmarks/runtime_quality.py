"""Mean PESQ of the quantized exports, beside float and beside ONNX Runtime's own static quantizer.

python benchmarks/runtime_quality.py MODELS AUDIO
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnx

from lrac_deploy.audio import at_level, find_audio, read_audio
from lrac_deploy.backends.base import Backend
from lrac_deploy.backends.onnx import OnnxBackend
from lrac_deploy.backends.tflite import TfliteBackend
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.export.onnx import write_onnx
from lrac_deploy.export.tflite import write_tflite
from lrac_deploy.graph.ir import Codec, Lookup, Search
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import Model, load_model
from lrac_deploy.quantize import eight_bit
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.quantize.signals import typical


def static_quantized(
    model: Model, codec: Codec, clips: list[np.ndarray], method: str, folder: Path
) -> Backend:
    """QDQ with per-channel weights, on the audio that w8a8 is calibrated on. The RVQ is spared."""
    from onnxruntime import quantization  # Only now is its telemetry off.

    class Reader(quantization.CalibrationDataReader):
        def __init__(self, feeds: list[dict[str, np.ndarray]]) -> None:
            self.feeds = iter(feeds)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    write_onnx(folder, model, codec, None)
    values = typical(codec, clips, eight_bit.SECONDS)
    for graph in codec.graphs:
        path, runner = folder / f"{graph.name}.onnx", OnnxBackend(codec, folder).runner(graph)
        names, feeds, outputs = [port.name for port in runner.session.get_inputs()], [], []
        for index, frame in enumerate(runner.frames(values)):
            feeds.append(dict(zip(names, [frame, *map(np.copy, runner.buffers[index % 2])], strict=True)))
            outputs.append(runner(frame))
        values = np.array(outputs)
        rvq = tuple(f"{op.name}/" for op in graph.ops if isinstance(op, Search | Lookup))
        quantization.quantize_static(
            onnx.load(path),
            path,
            Reader(feeds),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=[node.name for node in onnx.load(path).graph.node if node.name.startswith(rvq)],
            calibrate_method=quantization.CalibrationMethod[method],
        )
    return OnnxBackend(codec, folder)


def candidates(model: Model, codec: Codec) -> Iterator[tuple[str, Callable[[Path], Backend]]]:
    clips = calibration_clips(None, codec.sample_rate)
    w8a16, w8a8 = (
        cache(lambda: quantize(codec, clips)),
        cache(lambda: eight_bit.quantize_eight_bit(codec, clips)),
    )

    def exported(write: Callable, backend: Callable, quantization: Callable, folder: Path) -> Backend:
        write(folder, model, codec, quantization())
        return backend(codec, folder)

    in_onnx, in_tflite = (
        partial(exported, write_onnx, OnnxBackend),
        partial(exported, write_tflite, TfliteBackend),
    )
    yield "float32", partial(in_tflite, lambda: None)
    for name, quantization in ("w8a16", w8a16), ("w8a8", w8a8):
        yield f"{name} ONNX", partial(in_onnx, quantization)
        yield f"{name} TFLite", partial(in_tflite, quantization)
    yield (
        "w8a8 TFLite without copies",
        partial(in_tflite, lambda: eight_bit.quantize_eight_bit(codec, clips, copies=False)),
    )
    for method in "MinMax", "Percentile":
        yield f"quantize_static {method}", partial(static_quantized, model, codec, clips, method)


def mean_pesq(backend: Backend, clips: list[np.ndarray]) -> list[float]:
    """At all stages and at the first."""
    codec, scores = backend.codec, []
    for clip in clips:
        codes = backend.encode(clip, codec.stages)
        outputs = (backend.decode(codes[:, :stages], len(clip)) for stages in (codec.stages, 1))
        scores.append([pesq_score(clip, output, codec.sample_rate) for output in outputs])
    return np.mean(scores, axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder with track1/ and track2/")
    parser.add_argument("audio", type=Path)
    parser.add_argument("--dbfs", type=float, default=-26)
    parser.add_argument("--rows", nargs="+", default=[""], help="only the rows whose names start so")
    parser.add_argument("--tracks", nargs="+", default=["track1", "track2"])
    parser.add_argument("--every", type=int, default=1, help="take only every so many clips")
    arguments = parser.parse_args()
    files = find_audio(arguments.audio)[:: arguments.every]
    print("| Model | Export | 6 kbps | 1 kbps |\n|---|---|---|---|")
    for track in arguments.tracks:
        source = arguments.models / track
        model = load_model(config=source / "config.yaml", checkpoint=source / "checkpoint.pth")
        codec = deployed(model)
        clips = [at_level(read_audio(file, codec.sample_rate), arguments.dbfs) for file in files]
        for name, build in candidates(model, codec):
            if name.startswith(tuple(arguments.rows)):
                with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
                    high, low = mean_pesq(build(Path(folder)), clips)
                print(f"| {track} | {name} | {high:.3f} | {low:.3f} |", flush=True)


if __name__ == "__main__":
    main()

"""Exports small random models, and opens the files in each runtime."""

from dataclasses import replace
from functools import cache

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from models import noise, random_model
from tflite_micro.python.tflite_micro import runtime

from lrac_deploy.audio import at_level, find_audio, read_audio, to_float, to_pcm
from lrac_deploy.backends.framewise import Runner
from lrac_deploy.backends.onnx import OnnxBackend
from lrac_deploy.backends.tflite import TfliteBackend
from lrac_deploy.export.onnx import write_onnx
from lrac_deploy.export.tflite import write_tflite
from lrac_deploy.graph.interpreter import Stream
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.architecture import stage_key
from lrac_deploy.model.model import load_model
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.quantize.eight_bit import quantize_eight_bit
from lrac_deploy.quantize.signals import CLIPS

PRECISIONS = "float32", "w8a16", "w8a8"
LEVEL = 0.05


class MicroRunner(Runner):
    def __init__(self, content):
        self.interpreter = runtime.Interpreter.from_bytes(content, arena_size=8 << 20)
        self.indices = range(schema.Model.GetRootAs(content).Subgraphs(0).InputsLength())
        first, *rest = map(self.interpreter.get_input_details, self.indices)
        self.input_type, self.input_shape = first["dtype"], tuple(first["shape"])
        self.state = [np.zeros(port["shape"], port["dtype"]) for port in rest]

    def feed(self, frame):
        for index, value in enumerate([frame, *self.state]):
            self.interpreter.set_input(value, index)

    def invoke(self):
        self.interpreter.invoke()

    def collect(self):
        output, *self.state = map(self.interpreter.get_output, self.indices)
        return output


class MicroBackend(TfliteBackend):
    runner_type = MicroRunner


RUNTIMES = {"onnx": OnnxBackend, "litert": TfliteBackend, "micro": MicroBackend}


def quantized(codec, precision, clips, seconds):
    calibrate = {"float32": lambda *_: None, "w8a16": quantize, "w8a8": quantize_eight_bit}[precision]
    return calibrate(codec, clips, seconds)


def sensitive(model):
    """With a first codebook drawn from its own latent. Under a random one, a single code always wins."""
    codec, config = deployed(model), model.config
    tensors = Stream(codec.encoder).trace(noise(500 * codec.frame_samples, 1, LEVEL)[:, None])
    codebook = tensors[codec.encoder.ops[-1].input.name][-config.bins :, : config.codebook_dim]
    return replace(model, weights=model.weights | {f"{stage_key(0)}._codebook.embed": codebook})


@cache
def random_case(seed, precision):
    """What the writers take. Beside such large biases, a sensitive codebook is finer than 8 bits."""
    model = random_model(seed) if precision == "w8a8" else sensitive(random_model(seed))
    codec = deployed(model)
    # Three pieces or more, as one has a single level and colour.
    seconds = max(2.25, 500 * codec.frame_samples / codec.sample_rate)
    return model, codec, quantized(codec, precision, [noise(24000)], seconds)


@cache
def track1_case(precision):
    model = load_model(track=1)
    codec = deployed(model)
    return model, codec, quantized(codec, precision, calibration_clips(None, codec.sample_rate), 6)


def write_both(folder, model, codec, quantization):
    """Laid out as in a bundle."""
    for name, write in ("onnx", write_onnx), ("tflite", write_tflite):
        (folder / name).mkdir(parents=True)
        write(folder / name, model, codec, quantization)
    return folder


def open_backend(name, codec, folder):
    return RUNTIMES[name](codec, folder / ("onnx" if name == "onnx" else "tflite"))


def snr_db(wanted, got):
    return 10 * np.log10(np.sum(np.square(wanted)) / (np.sum(np.square(wanted - got)) + 1e-30))


def speech(frames, dbfs=-26):
    """On the 16-bit grid, and not among the calibration clips."""
    clip = read_audio(find_audio(CLIPS / "verification")[0], 24000)
    return to_float(to_pcm(at_level(clip, dbfs)[7200:][: frames * 240]))

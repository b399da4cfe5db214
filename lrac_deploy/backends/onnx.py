"""The ONNX files in ONNX Runtime."""

import numpy as np

from lrac_deploy.backends.framewise import FramewiseBackend, Runner
from lrac_deploy.onnx_session import onnxruntime, open_session


class OnnxRunner(Runner):
    """Every tensor is bound once. Two bindings take turns, each writing the state that the other reads."""

    def __init__(self, content: bytes) -> None:
        self.session = open_session(content)
        inputs, outputs = self.session.get_inputs(), self.session.get_outputs()
        self.input, *state = map(_zeros, inputs)
        self.output, *next_state = map(_zeros, outputs)
        self.input_type, self.input_shape = self.input.dtype, self.input.shape
        self.buffers = state, next_state  # The bindings do not keep them alive.
        self.bindings = []
        for read, written in self.buffers, self.buffers[::-1]:
            binding = self.session.io_binding()
            for port, array in zip(inputs, [self.input, *read], strict=True):
                binding.bind_ortvalue_input(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
            for port, array in zip(outputs, [self.output, *written], strict=True):
                binding.bind_ortvalue_output(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
            self.bindings.append(binding)

    def feed(self, frame: np.ndarray) -> None:
        self.input[:] = frame

    def invoke(self) -> None:
        self.session.run_with_iobinding(self.bindings[0])

    def collect(self) -> np.ndarray:
        self.bindings.reverse()
        return self.output.copy()


class OnnxBackend(FramewiseBackend):
    suffix = ".onnx"
    runner_type = OnnxRunner


def _zeros(port: onnxruntime.NodeArg) -> np.ndarray:
    element = port.type.removeprefix("tensor(").removesuffix(")")
    return np.zeros(port.shape, "float32" if element == "float" else element)

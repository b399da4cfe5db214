"""The TFLite files in LiteRT."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from lrac_deploy.backends.framewise import FramewiseBackend, Runner


class TfliteRunner(Runner):
    def __init__(self, content: bytes) -> None:
        self.interpreter = interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
        # Each is a function that gives a view of the tensor: no view may outlive a call.
        self.input, *self.state = (
            interpreter.tensor(port["index"]) for port in interpreter.get_input_details()
        )
        self.output, *self.next_state = (
            interpreter.tensor(port["index"]) for port in interpreter.get_output_details()
        )
        self.input_type, self.input_shape = self.input().dtype, self.input().shape
        for state in self.state:
            state().fill(0)

    def feed(self, frame: np.ndarray) -> None:
        self.input()[:] = frame

    def invoke(self) -> None:
        self.interpreter.invoke()

    def collect(self) -> np.ndarray:
        for state, next_state in zip(self.state, self.next_state, strict=True):
            state()[:] = next_state()
        return self.output().copy()


class TfliteBackend(FramewiseBackend):
    suffix = ".tflite"
    runner_type = TfliteRunner

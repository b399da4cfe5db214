"""The one place that starts ONNX Runtime, so that its telemetry is always off."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as the library loads.

import onnxruntime


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """A session on one thread: a frame is too little work to share."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

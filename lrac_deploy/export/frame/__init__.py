"""One frame of a streaming graph as a stateless tensor program: what ONNX and TFLite have in common."""

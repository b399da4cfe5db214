"""Writes the encoder and the decoder as ONNX. The quantized form is QDQ."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import lrac_deploy.onnx_session  # noqa: F401 (onnxsim may load ONNX Runtime, whose telemetry must be off first)
from lrac_deploy.export.frame.printer import description, metadata, print_frame
from lrac_deploy.export.frame.program import FLOAT, Node, Program, Value
from lrac_deploy.graph.ir import Codec
from lrac_deploy.model.model import Model
from lrac_deploy.quantize.quantization import Quantization

OPSET = 18
OPSET_16_BIT = 21  # Only where it is needed: under it, ONNX Runtime's optimizer breaks int8 graphs.
CHANNELS_FIRST = 0, 3, 1, 2
CHANNELS_LAST = 0, 2, 3, 1


def write_onnx(folder: Path, model: Model, codec: Codec, quantization: Quantization | None) -> None:
    import onnxsim

    for graph in codec.graphs:
        program = Program()
        print_frame(program, graph, quantization, FLOAT)
        proto, _ = onnxsim.simplify(to_onnx(program, graph.name))
        proto.doc_string = description(graph)
        helper.set_model_props(proto, metadata(model, codec, quantization))
        onnx.checker.check_model(proto, full_check=True)
        (folder / f"{graph.name}.onnx").write_bytes(proto.SerializeToString(deterministic=True))


def to_onnx(program: Program, name: str) -> onnx.ModelProto:
    writer = _Writer()
    for node in program.nodes:
        writer.write(node)
    inputs, outputs = ([_declared(value) for value in side] for side in (program.inputs, program.outputs))
    graph = helper.make_graph(writer.nodes, name, inputs, outputs, list(writer.constants.values()))
    wide = any(node.output.encoding.dtype == np.int16 for node in program.nodes)
    opsets = [helper.make_opsetid("", OPSET_16_BIT if wide else OPSET)]
    return helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="lrac-deploy")


def _axes(value: Value) -> tuple[int, ...]:
    """ONNX wants signals and convolution weights with their channels first."""
    return CHANNELS_FIRST if len(value.shape) == 4 else tuple(range(len(value.shape)))


def _shape(value: Value) -> list[int]:
    return [value.shape[axis] for axis in _axes(value)]


def _declared(value: Value) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(value.encoding.dtype)
    return helper.make_tensor_value_info(value.name, element, _shape(value))


class _Writer:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}

    def write(self, node: Node) -> None:
        """Every operator on quantized values stands between a DequantizeLinear and a QuantizeLinear."""
        self.name = node.output.name
        result = self.operator(node, *map(self.real, node.inputs))
        if node.output.quantized:
            self.add("QuantizeLinear", result, *self.scale_and_zero(node.output))
        self.nodes[-1].output[0] = node.output.name

    def operator(self, node: Node, x: str, *others: str) -> str:
        options, source, output = node.options, node.inputs[0], node.output
        match node.kind:
            case "add" | "mul" | "tanh" | "gather":
                return self.add(node.kind.title(), x, *others)
            case "elu" if options["gains"] is not None:
                gains = self.constant(
                    f"{self.name}/gains", options["gains"].astype(np.float32)[:, None, None]
                )
                return self.add(
                    "Div", self.add("Elu", self.add("Mul", x, gains), alpha=options["alpha"]), gains
                )
            case "elu" | "leaky_relu":
                return self.add(node.kind.title().replace("_", ""), x, alpha=options["alpha"])
            case "conv":
                steps = {"strides": [1, options["stride"]], "dilations": [1, options["dilation"]]}
                return self.add("Conv", x, *others, kernel_shape=node.inputs[1].shape[1:3], **steps)
            case "dense":
                return self.add("Gemm", x, *others, transB=1)
            case "mean":
                return self.add("ReduceMean", x, self.integers(1))
            case "argmax":
                return self.add("Cast", self.add("ArgMax", x, axis=1, keepdims=0), to=onnx.TensorProto.INT32)
            case "concat":
                return self.add("Concat", x, *others, axis=_axes(source).index(options["axis"]))
            case "slice":
                axis, start = options["axis"], options["start"]
                bounds = start, start + output.shape[axis], _axes(source).index(axis)
                return self.add("Slice", x, *(self.integers(bound) for bound in bounds))
            case "reshape":
                if _interleaved(source):
                    x = self.add("Transpose", x, perm=CHANNELS_LAST)
                if not _interleaved(output):
                    return self.add("Reshape", x, self.integers(*_shape(output)))
                return self.add(
                    "Transpose", self.add("Reshape", x, self.integers(*output.shape)), perm=CHANNELS_FIRST
                )
            case "convert":
                return x
        raise NotImplementedError(node.kind)

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.name}/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def real(self, value: Value) -> str:
        if value.data is not None:
            self.constant(value.name, value.data.transpose(_axes(value)))
        if not value.quantized:
            return value.name
        axis = {} if value.row_scales is None else {"axis": 0}
        return self.add("DequantizeLinear", value.name, *self.scale_and_zero(value), **axis)

    def scale_and_zero(self, value: Value) -> tuple[str, str]:
        scale = np.asarray(value.scale if value.row_scales is None else value.row_scales, np.float32)
        zero = np.zeros(scale.shape, value.encoding.dtype)
        return self.constant(f"{value.name}/scale", scale), self.constant(f"{value.name}/zero_point", zero)

    def integers(self, *values: int) -> str:
        return self.constant(str(list(values)), np.array(values, np.int64))

    def constant(self, name: str, data: np.ndarray) -> str:
        self.constants[name] = numpy_helper.from_array(data, name)
        return name


def _interleaved(value: Value) -> bool:
    """Whether putting its channels first changes the order of its elements."""
    return len(value.shape) == 4 and min(value.shape[2:]) > 1

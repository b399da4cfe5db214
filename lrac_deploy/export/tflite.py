"""Writes the encoder and the decoder as TFLite flatbuffers, with builtin operators alone."""

import json
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from lrac_deploy.export.frame.printer import description, metadata, print_frame
from lrac_deploy.export.frame.program import FLOAT, INDEX, PCM, Node, Program, Value
from lrac_deploy.export.tflite_program import TfliteProgram
from lrac_deploy.graph.ir import Codec
from lrac_deploy.model.model import Model
from lrac_deploy.quantize.quantization import Quantization

SCHEMA_VERSION = 3
METADATA_NAME = "lrac"
ALIGNMENT = 16  # TFLite Micro reads constants in place, and its vector kernels need them aligned.

# The operator versions that brought int8 and int16; a runtime that is too old can then say so.
VERSIONS = {
    "ADD": (2, 4),
    "ARG_MAX": (2, 2),
    "CONCATENATION": (2, 3),
    "CONV_2D": (3, 4),
    "DEQUANTIZE": (2, 3),
    "GATHER": (2, 4),
    "LEAKY_RELU": (2, 2),
    "MUL": (2, 4),
    "QUANTIZE": (1, 2),
    "RELU": (2, 3),
    "SLICE": (2, 4),
    "TANH": (2, 3),
}


def write_tflite(folder: Path, model: Model, codec: Codec, quantization: Quantization | None) -> None:
    pcm = PCM if quantization and quantization.activation_type == np.int16 else FLOAT
    for graph in codec.graphs:
        program = TfliteProgram()
        print_frame(program, graph, quantization, pcm)
        content = to_tflite(program, graph.name, description(graph), metadata(model, codec, quantization))
        (folder / f"{graph.name}.tflite").write_bytes(content)


def to_tflite(program: Program, name: str, summary: str, facts: dict[str, str]) -> bytes:
    writer = _Writer()
    inputs = [writer.tensor(value) for value in program.inputs]
    operators = [writer.operator(node) for node in program.nodes]
    outputs = [writer.tensor(value) for value in program.outputs]

    def named(indices: list[int]) -> list[schema.TensorMapT]:
        return [schema.TensorMapT(name=writer.tensors[index].name, tensorIndex=index) for index in indices]

    facts_buffer = writer.buffer(json.dumps(facts).encode())
    model = schema.ModelT(
        version=SCHEMA_VERSION,
        description=summary,
        operatorCodes=[
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code, version=version)
            for code, version in writer.codes
        ],
        subgraphs=[schema.SubGraphT(writer.tensors, inputs, outputs, operators, name)],
        buffers=[_AlignedBuffer(data) for data in writer.buffers],
        metadata=[schema.MetadataT(name=METADATA_NAME, buffer=facts_buffer)],
        signatureDefs=[schema.SignatureDefT(inputs=named(inputs), outputs=named(outputs), signatureKey=name)],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _AlignedBuffer(schema.BufferT):
    """The schema asks for aligned data, but its generated Python does not align it."""

    def __init__(self, content: bytes) -> None:
        super().__init__()
        self.content = content

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(ALIGNMENT, len(self.content))
        data = builder.CreateByteVector(self.content) if self.content else None
        schema.BufferStart(builder)
        if data:
            schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


class _Writer:
    def __init__(self) -> None:
        self.tensors: list[schema.TensorT] = []
        self.indices: dict[Value, int] = {}
        self.buffers = {b"": 0}
        self.codes: dict[tuple[int, int], int] = {}

    def operator(self, node: Node) -> schema.OperatorT:
        name, options, parameters = _builtin(node)
        width = max(
            value.encoding.dtype.itemsize * value.quantized for value in (node.inputs[0], node.output)
        )
        version = VERSIONS[name][width - 1] if width and name in VERSIONS else 1
        code = getattr(schema.BuiltinOperator, name), version
        constants = [
            Value(f"{node.output.name}/{key}", data.shape, INDEX, data)
            for key, data in ((key, np.array(value, np.int32)) for key, value in parameters.items())
        ]
        return schema.OperatorT(
            opcodeIndex=self.codes.setdefault(code, len(self.codes)),
            inputs=[self.tensor(value) for value in (*node.inputs, *constants)],
            outputs=[self.tensor(node.output)],
            builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__[:-1]) if options else 0,
            builtinOptions=options,
        )

    def tensor(self, value: Value) -> int:
        if value not in self.indices:
            self.indices[value] = len(self.tensors)
            scales = [value.scale] if value.row_scales is None else value.row_scales.tolist()
            quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[0] * len(scales))
            tensor = schema.TensorT(
                name=value.name,
                shape=list(value.shape),
                type=getattr(schema.TensorType, value.encoding.dtype.name.upper()),
                buffer=0 if value.data is None else self.buffer(value.data.tobytes()),
                quantization=quantization if value.quantized else None,
            )
            self.tensors.append(tensor)
        return self.indices[value]

    def buffer(self, data: bytes) -> int:
        return self.buffers.setdefault(data, len(self.buffers))


def _builtin(node: Node) -> tuple[str, Any, dict[str, Any]]:
    """The operator's name, its options, and the parameters that it takes as constant inputs."""
    options, shape = node.options, node.output.shape
    match node.kind:
        case "elu" | "relu" | "tanh":
            return node.kind.upper(), None, {}
        case "leaky_relu":
            return "LEAKY_RELU", schema.LeakyReluOptionsT(alpha=options["alpha"]), {}
        case "add":
            return "ADD", schema.AddOptionsT(potScaleInt16=False), {}
        case "sub":
            return "SUB", schema.SubOptionsT(), {}
        case "reduce_max" | "mean":
            return node.kind.upper(), schema.ReducerOptionsT(keepDims=True), {"axes": [len(shape) - 1]}
        case "mul":
            fused = getattr(schema.ActivationFunctionType, "RELU" if options.get("rectified") else "NONE")
            return "MUL", schema.MulOptionsT(fusedActivationFunction=fused), {}
        case "conv":
            steps = {"strideH": 1, "strideW": options["stride"], "dilationWFactor": options["dilation"]}
            conv = schema.Conv2DOptionsT(padding=schema.Padding.VALID, **steps)
            if node.output.encoding.dtype == np.int16:  # TensorFlow would else read the bias as int64.
                conv.quantizedBiasType = schema.TensorType.INT32
            return "CONV_2D", conv, {}
        case "dense":
            return "FULLY_CONNECTED", schema.FullyConnectedOptionsT(), {}
        case "argmax":
            return "ARG_MAX", schema.ArgMaxOptionsT(outputType=schema.TensorType.INT32), {"axis": 1}
        case "gather":
            return "GATHER", schema.GatherOptionsT(), {}
        case "concat":
            return "CONCATENATION", schema.ConcatenationOptionsT(axis=options["axis"]), {}
        case "slice":
            begin = [options["start"] * (axis == options["axis"]) for axis in range(len(shape))]
            return "SLICE", schema.SliceOptionsT(), {"begin": begin, "size": shape}
        case "reshape":
            return "RESHAPE", schema.ReshapeOptionsT(newShape=list(shape)), {"shape": shape}
        case "convert" if node.inputs[0].encoding.scale == node.output.encoding.scale:
            return "CAST", None, {}  # Older runtimes cannot QUANTIZE to a wider type.
        case "convert":
            return "QUANTIZE" if node.output.quantized else "DEQUANTIZE", None, {}
    raise NotImplementedError(node.kind)

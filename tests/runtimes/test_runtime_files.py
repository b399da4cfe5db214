"""What the exported files hold, and that the documented loops and Vela can use them."""

import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from exports import PRECISIONS, open_backend, speech, track1_case, write_both
from snippets import DOCS, PROGRAMS, run_program

SIDES = {"encoder": ("pcm", "codes"), "decoder": ("codes", "pcm")}
OPERATORS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


@pytest.fixture(scope="module", params=PRECISIONS)
def exported(request, tmp_path_factory):
    return request.param, write_both(tmp_path_factory.mktemp(request.param), *track1_case(request.param))


def read_tflite(folder, side):
    return schema.ModelT.InitFromPackedBuf((folder / f"tflite/{side}.tflite").read_bytes())


def check_interface(side, inputs, outputs, facts, precision):
    assert (inputs[0], outputs[0]) == SIDES[side]
    assert outputs[1:] == [f"next_{name}" for name in inputs[1:]]
    assert all(name.startswith("state_") for name in inputs[1:]) and len(inputs[1:]) <= 6
    wanted = {"sample_rate": "24000", "frame_samples": "240", "delay_samples": "480", "precision": precision}
    model = track1_case(precision)[0]
    rates = ",".join(f"{kbps:g}:{stages}" for kbps, stages in model.config.rates.items())
    assert rates.startswith("1:1,") and rates.endswith(",6:6")
    wanted |= {"stages_by_kbps": rates, "model_fingerprint": model.fingerprint}
    assert wanted.items() <= facts.items()


def test_the_same_inputs_give_the_same_bytes(tmp_path, exported):
    precision, folder = exported
    again = write_both(tmp_path, *track1_case(precision))
    assert [path.read_bytes() for path in sorted(folder.glob("*/*"))] == [
        path.read_bytes() for path in sorted(again.glob("*/*"))
    ]


@pytest.mark.parametrize("side", SIDES)
def test_onnx_is_static_standard_and_explains_itself(exported, side):
    precision, folder = exported
    model = onnx.load(folder / f"onnx/{side}.onnx")
    onnx.checker.check_model(model, full_check=True)
    graph, facts = model.graph, {entry.key: entry.value for entry in model.metadata_props}
    check_interface(
        side, [port.name for port in graph.input], [port.name for port in graph.output], facts, precision
    )
    assert all(
        dim.dim_value for port in [*graph.input, *graph.output] for dim in port.type.tensor_type.shape.dim
    )
    assert {node.domain for node in graph.node} == {""}
    if precision != "float32":
        makers = {name: node for node in graph.node for name in node.output}
        types = {tensor.name: tensor.data_type for tensor in graph.initializer}
        activations = onnx.TensorProto.INT16 if precision == "w8a16" else onnx.TensorProto.INT8
        convs = [[makers[name] for name in node.input] for node in graph.node if node.op_type == "Conv"]
        assert len(convs) >= 29
        for sources in convs:
            assert {source.op_type for source in sources} == {"DequantizeLinear"}
            assert [types[source.input[2]] for source in sources[:2]] == [activations, onnx.TensorProto.INT8]


@pytest.mark.parametrize("side", SIDES)
def test_tflite_has_only_documented_builtins_and_explains_itself(exported, side):
    precision, folder = exported
    model = read_tflite(folder, side)
    (signature,), (entry,) = model.signatureDefs, model.metadata
    names = [[port.name.decode() for port in ports] for ports in (signature.inputs, signature.outputs)]
    check_interface(side, *names, json.loads(model.buffers[entry.buffer].data.tobytes()), precision)
    assert signature.signatureKey == side.encode()
    documented = set(re.findall(r"`([A-Z_2]+)`", DOCS.read_text()))
    assert {OPERATORS[code.builtinCode] for code in model.operatorCodes} <= documented


@pytest.mark.parametrize("side", SIDES)
def test_tflite_constants_are_aligned(exported, side):
    content = (exported[1] / f"tflite/{side}.tflite").read_bytes()
    model, start = schema.Model.GetRootAs(content), np.frombuffer(content, np.uint8).ctypes.data
    buffers = [model.Buffers(index).DataAsNumpy() for index in range(1, model.BuffersLength())]
    assert {(buffer.ctypes.data - start) % 16 for buffer in buffers} == {0}


@pytest.mark.parametrize("side", SIDES)
def test_only_the_documented_tensors_are_float(exported, side):
    precision, folder = exported
    tensors = read_tflite(folder, side).subgraphs[0].tensors
    floats = {t.name.decode().split("/")[0] for t in tensors if t.type == schema.TensorType.FLOAT32}
    types = {tensor.type for tensor in tensors}
    if precision == "float32":
        assert types == {schema.TensorType.FLOAT32, schema.TensorType.INT32}
    elif precision == "w8a16":
        assert floats == ({"encoder.codes"} if side == "encoder" else set())
    else:
        assert floats == {"pcm", f"{side}.pcm"} | ({"encoder.codes"} if side == "encoder" else set())
        assert schema.TensorType.INT16 not in types


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_documented_loops(tmp_path, exported, name):
    precision, folder = exported
    assert "lrac_deploy" not in PROGRAMS[name]
    backend, samples = open_backend(name, track1_case(precision)[1], folder), speech(15)
    wanted = backend.decoder()(backend.encoder(1)(samples))
    assert np.abs(wanted).max() > 0.01
    assert (
        np.abs(run_program(sys.executable, PROGRAMS[name], folder, 1, samples, tmp_path) - wanted).max()
        < 1e-4
    )


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("exported", ["w8a16", "w8a8"], indirect=True)
def test_vela_puts_every_convolution_on_an_ethos_u55(tmp_path, exported, side):
    command = [sys.executable, "-m", "ethosu.vela", "--accelerator-config", "ethos-u55-128"]
    subprocess.run([*command, "--output-dir", tmp_path, exported[1] / f"tflite/{side}.tflite"], check=True)
    compiled = schema.ModelT.InitFromPackedBuf((tmp_path / f"{side}_vela.tflite").read_bytes())
    left = {OPERATORS[code.builtinCode] for code in compiled.operatorCodes}
    assert "CUSTOM" in left and not left & {"CONV_2D", "ELU", "MUL", "RELU"}

"""Runs `check` and `export`, and judges what they write with ONNX's checker and ONNX Runtime."""

import json
import subprocess
from pathlib import Path

import numpy as np

import onnx
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import FLOAT_DB, PROGRAM, assert_close, edgewise_json, run_onnxruntime, start_onnxruntime

TENSORRT = [f"tensorrt-{version}" for version in ("5.0", "7.1", "8.2", "8.4", "8.5", "8.6", "10", "11")]
VENDORS = [*TENSORRT, "hailo-8", "akida-2"]


def attempt(*arguments):
    return subprocess.run([str(word) for word in (PROGRAM, *arguments)], capture_output=True, text=True, check=False)


def check(model, target, *flags):
    """Also holds that the exit status tells whether there is an obstacle."""
    result = attempt("check", model, "--target", target, "--json", *flags)
    assert result.returncode in (0, 1), result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (1 if report["obstacles"] else 0)
    return report


def rules_of(findings):
    return {finding["rule"] for finding in findings}


def finding_of(findings, rule):
    (finding,) = (finding for finding in findings if finding["rule"] == rule)
    return finding


def nodes_of(findings, rule):
    return [breach["node"] for breach in finding_of(findings, rule)["breaches"]]


class Export:
    """Every part is valid ONNX, and none for the device has an obstacle."""

    def __init__(self, report, *target_flags):
        self.report = report
        self.parts = report["parts"]
        self.places = [part["runs_on"] for part in self.parts]
        self.device_paths = [Path(part["path"]) for part in self.parts if part["runs_on"] == "device"]
        self.path = self.device_paths[0]
        self.commands = report["commands"]
        for part in self.parts:
            onnx.checker.check_model(part["path"], full_check=True)
        for path in self.device_paths:
            assert check(path, report["target"], *target_flags)["obstacles"] == []

    def run(self, inputs, like):
        """The parts in order in ONNX Runtime. Returns the outputs that `like` has, in their types."""
        values = dict(inputs)
        for part in self.parts:
            session = start_onnxruntime(part["path"])
            feed = {port["name"]: np.asarray(values[port["name"]], port["dtype"]) for port in part["inputs"]}
            names = [port["name"] for port in part["outputs"]]
            values |= zip(names, session.run(names, feed), strict=True)
        return {name: values[name].astype(array.dtype) for name, array in like.items()}

    def assert_gives(self, expected, inputs, above_db=FLOAT_DB):
        assert_close(self.run(inputs, expected), expected, above_db)

    def graph(self):
        return onnx.load(self.path).graph

    def operators(self):
        return [node.op_type for node in self.graph().node]

    def side_file(self, ending):
        (path,) = (file["path"] for file in self.report["files"] if file["path"].endswith(ending))
        return Path(path)


def export(model, target, folder, *flags):
    report = edgewise_json("export", model, "--target", target, "-o", folder / "out.onnx", *flags)
    return Export(report, *(flag for flag in flags if flag in ("--dla", "--implicit")))


def random_inputs(model, seed=0):
    """Signed. An open size is 2."""
    rng = np.random.default_rng(seed)
    inputs = {}
    for port in onnx.load(model).graph.input:
        tensor = port.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        numbers = rng.standard_normal([size.dim_value or 2 for size in tensor.shape.dim])
        inputs[port.name] = (numbers if dtype.kind == "f" else np.abs(numbers * 2)).astype(dtype)
    return inputs


def exact_export(model, target, folder, *flags):
    """An export that gives what the model gives."""
    result = export(model, target, folder, *flags)
    inputs = random_inputs(model)
    result.assert_gives(run_onnxruntime(model, inputs), inputs)
    return result


def write_model(folder, signature, body, constants=None, opset=13):
    return save_model(build_model(signature, body, constants, opset), folder / "model.onnx")


def weights(*shape):
    rng = np.random.default_rng(sum(shape))
    return (rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def attributes_of(node):
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def producers_in(graph):
    return {output: node for node in graph.node for output in node.output}


def assert_tensorrt_dialect(path):
    """What the parsers of TensorRT 8 demand of Q/DQ nodes, read from the file and not by Edgewise."""
    graph = onnx.load(path).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    producers = producers_in(graph)
    converters = [node for node in graph.node if node.op_type in ("QuantizeLinear", "DequantizeLinear")]
    assert converters
    for node in converters:
        scale, zero_point = constants[node.input[1]], constants[node.input[2]]
        assert zero_point.dtype == np.int8
        assert zero_point.shape == scale.shape
        assert not zero_point.any()
        assert (scale > 0).all()
        assert scale.size == 1 or "axis" in attributes_of(node)
        if node.op_type == "DequantizeLinear":
            assert producers[node.input[0]].op_type == "QuantizeLinear"
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm") and len(node.input) > 2:
            assert constants[node.input[2]].dtype.kind == "f"

"""The four models whose owners a vendor's tool chain let down: what they met, and that export removes it."""

import numpy as np
import pytest

import onnx
from benchmarks.cases.cache import cached_case
from tests.e2e.support import FLOAT_DB, assert_close, load_arrays, run, run_onnxruntime, sqnr_db
from tests.e2e.vendors.exports import (
    assert_tensorrt_dialect,
    attributes_of,
    check,
    export,
    finding_of,
    nodes_of,
    producers_in,
    rules_of,
)

pytestmark = pytest.mark.large

QAT_DB = 26


class Case:
    def __init__(self, name):
        self.folder = cached_case(name)
        self.model = self.folder / "model.onnx"
        self.inputs = load_arrays(self.folder / "input.npz")
        self.expected = load_arrays(self.folder / "expected.npz")

    def export(self, target, folder, *flags, above_db=FLOAT_DB):
        result = export(self.model, target, folder, "--input", self.folder / "input.npz", *flags)
        result.assert_gives(self.expected, self.inputs, above_db)
        assert min(output["sqnr_db"] for output in result.report["error"]["outputs"]) > above_db
        return result


def test_fastpose_for_tensorrt_5(tmp_path):
    case = Case("fastpose_opset6")
    breaches = finding_of(check(case.model, "tensorrt-5.0")["obstacles"], "operator")["breaches"]
    assert "no importer for Shape" in {breach["flaw"] for breach in breaches}

    result = case.export("tensorrt-5.0", tmp_path)
    assert result.places == ["device"]
    assert result.parts[0]["opset"] == 7
    assert result.parts[0]["warnings"] == []
    assert result.operators().count("ConvTranspose") == 3
    assert not {"Shape", "Slice", "Squeeze", "Unsqueeze", "Gemm", "DepthToSpace", "Transpose"} & set(result.operators())


def test_coordconv_for_tensorrt_8(tmp_path):
    case = Case("coordconv_qat")
    finding = finding_of(check(case.model, "tensorrt-8.4")["obstacles"], "zero-point")
    assert not finding["repair"]["exact"]

    result = case.export("tensorrt-8.4", tmp_path, above_db=QAT_DB)
    assert result.places == ["device"]
    assert result.parts[0]["warnings"] == []
    assert_tensorrt_dialect(result.path)
    graph = result.graph()
    for conv in (node for node in graph.node if node.op_type == "Conv"):
        assert [producers_in(graph)[name].op_type for name in conv.input[:2]] == ["DequantizeLinear"] * 2

    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param
    pair = {name: np.concatenate([array, array[:, ::-1]]) for name, array in case.inputs.items()}
    result.assert_gives(run_onnxruntime(case.model, pair), pair, QAT_DB)


def test_calibration_improves_the_converted_coordconv(tmp_path):
    case = Case("coordconv_qat")
    (name, samples), *_ = load_arrays(case.folder / "calib.npz").items()
    np.savez(tmp_path / "calib.npz", **{name: samples[: len(samples) // 2]})
    held_out = {name: samples[len(samples) // 2 :]}
    expected = run_onnxruntime(case.model, held_out)

    def quality(*flags):
        result = case.export("tensorrt-8.4", tmp_path, *flags, above_db=QAT_DB)
        assert_tensorrt_dialect(result.path)
        return min(sqnr_db(array, expected[key]) for key, array in result.run(held_out, expected).items())

    assert quality("--calib", tmp_path / "calib.npz") > quality()


def test_sparse4d_for_hailo(tmp_path):
    case = Case("sparse4d_head")
    report = check(case.model, "hailo-8")
    assert rules_of(report["obstacles"]) == {"token-row"}
    assert len(nodes_of(report["obstacles"], "token-row")) > 8
    assert "160 of them for LayerNorms" in finding_of(report["warnings"], "context")["breaches"][0]["flaw"]

    result = case.export("hailo-8", tmp_path, "--calib", case.folder / "calib.npz")
    assert result.places == ["device"]
    assert rules_of(result.parts[0]["warnings"]) == {"context"}
    assert [port.name for port in result.graph().input] == [port.name for port in onnx.load(case.model).graph.input]
    assert not {"MatMul", "Gemm", "Identity"} & set(result.operators())
    for conv in (node for node in result.graph().node if node.op_type == "Conv"):
        assert set(attributes_of(conv)) == {"kernel_shape", "strides", "pads", "dilations", "group"}
    shapes = {array.shape[1:] for array in load_arrays(result.side_file(".calib.npz")).values()}
    assert shapes == {(30, 30, 512), (30, 30, 11), (30, 30, 256)}


def test_sparse4d_splits_into_parts_that_fit(tmp_path):
    case = Case("sparse4d_head")
    result = case.export("hailo-8", tmp_path, "--split")
    assert result.places == ["device", "device"]
    for part in result.parts:
        assert part["warnings"] == []
    graph = result.graph()
    assert not {producers_in(graph)[port.name].op_type for port in graph.output} & {"ReduceMean", "Sub", "Pow", "Sqrt"}
    assert [part["operators"]["Pow"] for part in result.parts] == [part["operators"]["Sqrt"] for part in result.parts]
    assert_close(run(result.report["manifest"], case.inputs), case.expected, FLOAT_DB)


def test_mobilenet_for_akida(tmp_path):
    result = Case("mobilenet_v2_padded").export("akida-2", tmp_path)
    assert result.places == ["device"]
    assert result.parts[0]["warnings"] == []
    assert set(result.operators()) == {"Conv", "Clip", "Add", "GlobalAveragePool", "Flatten", "Gemm"}

"""`run` on ONNX's test data folders. The conformance suite covers each type; this covers the rest."""

import numpy as np
import pytest

import onnx
from onnx import numpy_helper
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import WRONG_USAGE, edgewise, error_of


def identity(type_text, tmp_path):
    model = build_model(f"({type_text} x) => ({type_text} y)", "y = Identity (x)", opset=21)
    return save_model(model, tmp_path / "model.onnx")


def data_set(folder, message):
    folder.mkdir(parents=True)
    (folder / "input_0.pb").write_bytes(message.SerializeToString())
    return folder


@pytest.mark.parametrize("type_text", ["seq(float[2])", "optional(float[2])", "float8e4m3fn[2]", "int4[2]"])
def test_npz_is_refused_for_what_it_cannot_hold(type_text, tmp_path):
    command = ["run", identity(type_text, tmp_path), "--input", "random", "-o"]
    assert "-o FOLDER/" in error_of(*command, tmp_path / "out.npz", status=WRONG_USAGE)
    edgewise(*command, f"{tmp_path}/out/")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["output_0.pb"]


@pytest.mark.parametrize("name", ["INT2", "UINT4", "INT4", "FLOAT4E2M1", "FLOAT8E5M2", "BFLOAT16"])
def test_narrow_types_may_be_listed_instead_of_raw(name, tmp_path):
    tensor = onnx.helper.make_tensor("x", getattr(onnx.TensorProto, name), [5], [1, 0, 1, 1, 0])
    assert tensor.int32_data
    model = identity(f"{name.lower()}[5]", tmp_path)
    edgewise("run", model, "--input", data_set(tmp_path / "in", tensor), "-o", f"{tmp_path}/out/")
    result = onnx.load_tensor(tmp_path / "out" / "output_0.pb")
    assert result.data_type == tensor.data_type
    assert numpy_helper.to_array(result).astype(np.float32).tolist() == [1, 0, 1, 1, 0]


def test_several_samples_are_stacked(tmp_path):
    for index in range(2):
        data_set(tmp_path / "in" / f"test_data_set_{index}", numpy_helper.from_array(np.float32([index, 5])))
    edgewise("run", identity("float[2]", tmp_path), "--input", tmp_path / "in", "-o", f"{tmp_path}/out/")
    assert numpy_helper.to_array(onnx.load_tensor(tmp_path / "out" / "output_0.pb")).tolist() == [[0, 5], [1, 5]]


def test_what_cannot_feed_a_sequence_is_refused(tmp_path):
    model = identity("seq(float[2])", tmp_path)
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    assert "give a test_data_set_N folder" in error_of("run", model, "--input", tmp_path / "x.npy")
    tensor = data_set(tmp_path / "tensor", numpy_helper.from_array(np.float32([1, 2])))
    assert "no ONNX SequenceProto" in error_of("run", model, "--input", tensor)
    integers = data_set(tmp_path / "integers", numpy_helper.from_list([np.int32([1, 2])]))
    assert "holds a tensor of int32" in error_of("run", model, "--input", integers)


def test_expected_outputs_are_not_overwritten(tmp_path):
    folder = data_set(tmp_path / "in", numpy_helper.from_array(np.float32([1, 2])))
    command = ["run", identity("float[2]", tmp_path), "--input", folder, "-o", f"{folder}/"]
    assert "also uses" in error_of(*command, status=WRONG_USAGE)

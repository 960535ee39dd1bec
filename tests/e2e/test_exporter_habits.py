"""Files as exporters really write them: each must compute what its tidy twin does, and simplify into a valid one."""

import numpy as np
import pytest

import onnx
from onnx import TensorProto, helper
from tests.e2e.graphs import normal, save_model, small_network
from tests.e2e.support import FLOAT_DB, assert_close, error_of, run, run_onnxruntime, simplify

INPUTS = {"x": normal(np.random.default_rng(2), 2, 3, 16, 16)}


def unsorted_nodes(model):
    model.graph.node.reverse()


def initializers_as_inputs(model):
    model.ir_version = 3
    model.graph.input.extend(
        helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in model.graph.initializer
    )


def repeated_initializer(model):
    model.graph.initializer.append(model.graph.initializer[0])


def wrong_value_info(model):
    model.graph.value_info.extend(
        helper.make_tensor_value_info(name, TensorProto.INT64, [7]) for name in ("stem", "gone")
    )
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.INT32, [1, 5, 5]))


def output_without_a_type(model):
    model.graph.output[0].ClearField("type")


def no_opset_import(model):
    model.ClearField("opset_import")


def onnx_domain_by_name(model):
    model.opset_import[0].domain = "ai.onnx"
    for node in model.graph.node:
        node.domain = "ai.onnx"


def unnamed_nodes(model):
    model.graph.name = ""
    for node in model.graph.node:
        node.name = ""


def one_name_for_all_nodes(model):
    for node in model.graph.node:
        node.name = "x"


def sizes_of_minus_one(model):
    for axis in (0, 2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_value = -1


def unnamed_sizes(model):
    for axis in (0, 2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].Clear()


def weights_in_constant_nodes(model):
    model.graph.node.extend(helper.make_node("Constant", [], [w.name], value=w) for w in model.graph.initializer)
    model.graph.ClearField("initializer")


def external_data(model):
    onnx.external_data_helper.convert_model_to_external_data(model, location="weights.bin", size_threshold=0)


def constant_nodes_in_a_file_each(model):
    weights_in_constant_nodes(model)
    onnx.external_data_helper.convert_model_to_external_data(
        model, all_tensors_to_one_file=False, size_threshold=0, convert_attribute=True
    )


@pytest.fixture(scope="module")
def expected():
    return run_onnxruntime(small_network().SerializeToString(), INPUTS)


@pytest.mark.parametrize(
    "habit",
    [
        unsorted_nodes,
        initializers_as_inputs,
        repeated_initializer,
        wrong_value_info,
        output_without_a_type,
        no_opset_import,
        onnx_domain_by_name,
        unnamed_nodes,
        one_name_for_all_nodes,
        sizes_of_minus_one,
        unnamed_sizes,
        weights_in_constant_nodes,
        external_data,
        constant_nodes_in_a_file_each,
    ],
)
def test_the_model_is_taken_as_it_is(habit, expected, tmp_path):
    model = small_network()
    habit(model)
    path = save_model(model, tmp_path / "model.onnx")
    assert_close(run(path, INPUTS), expected, FLOAT_DB)
    (tmp_path / "elsewhere").mkdir()
    simplified = simplify(path, tmp_path / "elsewhere" / "simplified.onnx")
    assert_close(run_onnxruntime(simplified, INPUTS), expected, FLOAT_DB)


def test_external_data_may_not_link_out_of_the_folder(tmp_path):
    model = small_network()
    external_data(model)
    folder = tmp_path / "model"
    folder.mkdir()
    path = save_model(model, folder / "model.onnx")
    (folder / "weights.bin").symlink_to((folder / "weights.bin").rename(tmp_path / "outside.bin"))
    assert "outside the model's folder" in error_of("inspect", path)

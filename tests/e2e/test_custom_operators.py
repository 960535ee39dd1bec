"""An operator that Edgewise does not know passes through untouched, but cannot run."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

import onnx
from onnx import TensorProto, helper
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import edgewise, edgewise_json, error_of, operators

SIGNATURE = "(float[2,3,4] x) => (float[2,3,4] y)"
CONSTANTS = {"w": [1.0, 2.0, 3.0, 4.0], "yes": True}


def custom_model(body, opset=13, signature=SIGNATURE):
    model = build_model(signature, body, CONSTANTS, opset)
    model.opset_import.append(helper.make_opsetid("com.example", 3))
    return model


def simplified(model, folder, *flags):
    edgewise("simplify", save_model(model, folder / "model.onnx"), *flags, "-o", folder / "out.onnx")
    onnx.checker.check_model(folder / "out.onnx")
    return onnx.load(folder / "out.onnx")


def custom_nodes(model):
    return [node for node in model.graph.node if node.domain]


def test_it_is_written_back_while_the_rest_is_simplified(tmp_path):
    model = custom_model("""
        same = Identity (x)  folded = Neg (w)  a = Add (same, folded)
        b, , c = com.example.Mystery <gain = 0.5, names = ["p", "q"]> (a, , folded, "")
        d = Identity (b)  y = Add (d, c)""")
    [node] = custom_nodes(model)
    node.doc_string = "Does something"
    node.attribute.append(helper.make_attribute("words", helper.make_tensor("t", TensorProto.STRING, [1], [b"\xff"])))
    model.graph.value_info.append(helper.make_tensor_value_info("b", TensorProto.FLOAT, [2, 3, 4]))
    result = simplified(model, tmp_path)
    assert [node.op_type for node in result.graph.node] == ["Add", "Mystery", "Add"]
    assert custom_nodes(result)[0].SerializeToString() == node.SerializeToString()
    assert result.opset_import == model.opset_import
    assert result.graph.value_info == model.graph.value_info
    assert result.graph.output == model.graph.output


def test_it_is_neither_folded_nor_merged(tmp_path):
    model = custom_model("a = com.example.Noise (w)  b = com.example.Noise (w)  y = Sum (a, b, x)")
    assert custom_nodes(simplified(model, tmp_path)) == custom_nodes(model)


class Twice(OpRun):
    op_domain = "com.example"

    def _run(self, x):
        return (2 * x,)


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (9, "c = Clip <min = -1.0> (b)  y = Pad <pads = [0, 0, 0, 0, 0, 0], value = 1.0> (c)"),
        (11, "c = Unsqueeze <axes = [0]> (b)  d = Squeeze <axes = [0]> (c)  y = Softmax <axis = 2> (d)"),
        (13, "c = Transpose (b)  s = Shape (x)  d = Reshape (c, s)  y = Mul (d, w)"),
        (17, "c = Cast <to = 11> (b)  d = CastLike (c, x)  y = LayerNormalization (d, w)"),
    ],
)
def test_nodes_after_it_need_no_types(opset, nodes, tmp_path):
    model = custom_model(f"b = com.example.Twice (x)  {nodes}", opset)
    result = simplified(model, tmp_path)
    assert len(result.graph.node) <= len(model.graph.node)
    assert result.opset_import == model.opset_import
    inputs = {"x": normal(np.random.default_rng(1), 2, 3, 4)}
    before, after = (ReferenceEvaluator(each, new_ops=[Twice]).run(None, inputs) for each in (model, result))
    np.testing.assert_array_equal(after, before)


WITH_SUBGRAPH = """same = Identity (x)  a = Neg (x)  twin = Neg (x)  folded = Neg (w)
    y = com.example.Repeat <body = g () => (float[2,3,4] r) { r = Sum (same, twin, folded) }> (a)"""


def test_its_subgraph_still_finds_what_it_captures(tmp_path):
    model = custom_model(WITH_SUBGRAPH)
    result = simplified(model, tmp_path)
    assert custom_nodes(result)[0].attribute == custom_nodes(model)[0].attribute
    assert operators(tmp_path / "out.onnx") == ["Neg", "Identity", "Repeat"]
    assert [tensor.name for tensor in result.graph.initializer] == ["folded"]


def test_its_subgraph_holds_the_model_to_its_opset(tmp_path):
    model = save_model(custom_model(WITH_SUBGRAPH), tmp_path / "model.onnx")
    assert "must stay in opset 13" in error_of("simplify", model, "--opset", 17, "-o", tmp_path / "out.onnx")


def test_a_branch_that_holds_it_may_give_any_shape(tmp_path):
    body = """r = If (flag) <then_branch = a () => (p) { p = com.example.Crop (x) },
                         else_branch = b () => (q) { q = Neg (x) }>
        y = Shape (r)"""
    simplified(custom_model(body, signature="(bool flag, float[2,3,4] x) => (int64[3] y)"), tmp_path)
    assert operators(tmp_path / "out.onnx") == ["If", "Shape"]


def test_it_can_be_inspected_but_not_run(tmp_path):
    model = save_model(custom_model("a = com.example.First (x)  b = Relu (a)  y = Plugin (b)"), tmp_path / "model.onnx")
    assert edgewise_json("inspect", model)["operators"] == {"com.example.First": 1, "Relu": 1, "Plugin": 1}
    for command in (("compile",), ("run", "--input", "random")):
        error = error_of(*command, model, "-o", tmp_path / "out")
        assert "com.example.First is not supported" in error
        assert "Plugin is not supported" in error


def test_one_without_outputs_is_dropped_like_any_unread_node(tmp_path):
    model = custom_model("y = Neg (x)")
    model.graph.node.append(helper.make_node("Log", ["x"], [], domain="com.example"))
    assert [node.op_type for node in simplified(model, tmp_path).graph.node] == ["Neg"]


@pytest.mark.parametrize(
    "node",
    [
        """y = If (yes) <then_branch = g () => (p, q) { p = Neg (u)  q = Abs (u) },
                         else_branch = h () => (r) { r = Abs (u) }>""",
        "y = Loop (, yes, u) <body = g (trip, goes_on, held) => (next) { next = Identity (goes_on) }>",
    ],
)
def test_results_of_subgraphs_are_counted_even_without_types(node, tmp_path):
    model = save_model(custom_model(f"u = com.example.Mystery (x)  {node}"), tmp_path / "model.onnx")
    assert "results, but the node's outputs need" in error_of("simplify", model, "-o", tmp_path / "out.onnx")


def test_a_node_without_an_operator_is_no_custom_one(tmp_path):
    model = custom_model("y = Neg (x)")
    model.graph.node[0].op_type = ""
    path = save_model(model, tmp_path / "model.onnx")
    assert "it names no operator" in error_of("simplify", path, "-o", tmp_path / "out.onnx")

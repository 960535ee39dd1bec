"""Model-local functions, which import inlines."""

import numpy as np
import onnx.parser
import pytest

import onnx
from tests.e2e.graphs import normal, save_model
from tests.e2e.support import FLOAT_DB, assert_close, edgewise_json, error_of, run, simplify

X = normal(np.random.default_rng(5), 2, 3, 4)


def function(text, opset=17, more=""):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1]{more}> {text}\n'


def save(folder, nodes, functions):
    header = '<ir_version: 10, opset_import: ["" : 17, "local" : 1]>'
    text = f"{header} main (float[2,3,4] x) => (float[2,3,4] y) {{ {nodes} }}\n{''.join(functions)}"
    return save_model(onnx.parser.parse_model(text), folder / "model.onnx")


def leaky(x, slope):
    return np.where(x < 0, x * np.float32(slope), x)


LEAKY = function("Leaky <slope: float = 0.5> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }")
CHOOSE = """Choose <other> (a) => (b) {
    peak = ReduceMax <keepdims = 0> (a)  limit = Constant <value_float = 0.0> ()  high = Greater (peak, limit)
    b = If (high) <then_branch = g () => (r) { x = local.Leaky (a)  r = Neg (x) }, else_branch: graph = @other>
}"""

CASES = {
    "default_and_given_attributes": (
        "t = local.Leaky (x)  y = local.Leaky <slope = 0.25> (t)",
        [LEAKY],
        leaky(X, 0.125),
    ),
    "references_pass_through_calls": (
        "t = local.Outer <k = 0.25> (x)  y = local.Outer (t)",
        [function("Outer <k> (x) => (y) { y = local.Leaky <slope: float = @k> (x) }"), LEAKY],
        leaky(X, 0.125),
    ),
    "overloads": (
        "t = local.F:negate (x)  y = local.F (t)",
        [
            function("F (a) => (b) { b = Relu (a) }"),
            function("F (a) => (b) { b = Neg (a) }", more=', overload: "negate"'),
        ],
        np.maximum(-X, 0),
    ),
    "an_opset_of_its_own": (
        "y = local.Old (x)",
        [function("Old (a) => (b) { b = Clip <max = 0.5> (a) }", opset=9)],
        np.minimum(X, 0.5),
    ),
    "inputs_and_outputs_left_out": (
        "top = Constant <value_float = 0.5> ()  t, same = local.Limit (x, , top)  y = Add (t, same)",
        [function("Limit (a, low, high) => (b, a, unused) { b = Clip (a, low, high)  unused = Neg (a) }")],
        np.minimum(X, 0.5) + X,
    ),
    "subgraphs_inside_and_passed_in": (
        """t = local.Choose <other = g () => (r) { r = Abs (x) }> (x)
        low = Abs (t)  lower = Neg (low)
        y = local.Choose <other = g () => (r) { r = Add (t, x) }> (lower)""",
        [function(CHOOSE), LEAKY],
        X - leaky(X, 0.5),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_call_computes_its_function(name, tmp_path):
    nodes, functions, expected = CASES[name]
    model = save(tmp_path, nodes, functions)
    assert_close(run(model, {"x": X}, "--reference"), {"y": expected}, FLOAT_DB)
    simplified = simplify(model, tmp_path / "simplified.onnx")
    assert not onnx.load(simplified).functions
    assert_close(run(simplified, {"x": X}), {"y": expected}, FLOAT_DB)


def test_nodes_are_counted_after_inlining(tmp_path):
    model = save(tmp_path, *CASES["references_pass_through_calls"][:2])
    assert edgewise_json("inspect", model)["operators"] == {"LeakyRelu": 2}


def chain(length, calls):
    """Functions that each call the next, once or twice."""
    functions = [function(f"F{length} (a) => (b) {{ b = Neg (a) }}")]
    for level in range(length):
        callee = f"local.F{level + 1}"
        nodes = f"b = {callee} (a)" if calls == 1 else f"t = {callee} (a)  b = {callee} (t)"
        functions.append(function(f"F{level} (a) => (b) {{ {nodes} }}"))
    return functions


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (
            [function("F0 (a) => (b) { b = local.G (a) }"), function("G (a) => (b) { b = local.F0 (a) }")],
            "calls itself",
        ),
        (chain(70, calls=1), "nested more than 64 deep"),
        pytest.param(chain(40, calls=2), "more than 1,000,000 nodes", marks=pytest.mark.slow),
        ([function("F0 () => (b) { b = Constant <value_int = 1> () }")], "has only 0 and 1"),
        ([function("F0 (a) => (b) { [inner] b = Transpose <perm = [0]> (a) }")], "'outer/inner'"),
        ([function("F0 (a) => (b) { b = Neg (x) }")], "nothing defines 'outer/x'"),
    ],
)
def test_a_bad_function_is_refused(functions, message, tmp_path):
    assert message in error_of("inspect", save(tmp_path, "[outer] y = local.F0 (x)", functions))

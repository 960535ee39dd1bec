"""Each limit of SECURITY.md, from a model that is small for what it asks, under a cap on memory and time."""

import numpy as np
import pytest

import onnx
from onnx import TensorProto, helper
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import capped_error_of, edgewise, edgewise_json, error_of, run

VECTOR = "(float[1] x) => (float[?] y)"


def refusal(model, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    message = capped_error_of("compile", path, "-o", tmp_path / "model.engine")
    assert "model.onnx" in message
    return message


def expanded_to(shape):
    return build_model(VECTOR, "y = Expand(x, shape)", {"shape": np.array(shape)})


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (build_model(f"(float[{2**20},{2**20},2] x) => (float y)", "y = Relu(x)"), "limit of 2^40 elements"),
        (build_model(f"(float[N,{2**62}] x) => (float y)", "y = Relu(x)"), "limit of 2^40 elements"),
        (expanded_to([2**21, 2**20]), "limit of 2^40 elements"),
        (expanded_to([0, 2**62, 2**62]), "limit of 2^40 elements"),
        (build_model(f"(float[{','.join('1' * 33)}] x) => (float y)", "y = Relu(x)"), "33 axes, and the limit is 32"),
        (expanded_to([1] * 33), "33 axes, and the limit is 32"),
        (build_model(f"(float[1] x, int64[{2**39}] s) => (float y)", "y = Reshape(x, s)"), "axes"),
    ],
    ids=["input", "open input", "result", "empty result", "input's rank", "result's rank", "rank from a size"],
)
def test_a_shape_past_the_limits_is_refused(model, words, tmp_path):
    assert words in refusal(model, tmp_path)


def test_the_highest_rank_runs(tmp_path):
    model = save_model(expanded_to([1] * 31 + [2]), tmp_path / "model.onnx")
    np.testing.assert_array_equal(run(model, {"x": np.float32([3])})["y"], np.full([1] * 31 + [2], 3))


def test_the_largest_tensor_is_never_made(tmp_path):
    body = "filled = ConstantOfShape(shape) y = Add(x, filled)"
    model = save_model(build_model(VECTOR, body, {"shape": np.array([2**40])}), tmp_path / "model.onnx")
    assert "needs 4.4 TB at once" in error_of("compile", model, "-o", tmp_path / "model.engine", capped=True)
    result = edgewise("simplify", model, "-o", tmp_path / "simple.onnx", capped=True)
    assert "too large to try" in result.stdout + result.stderr
    assert (tmp_path / "simple.onnx").stat().st_size < 1000


def test_heavy_work_on_constants_is_left_for_the_run(tmp_path):
    body = "a = ConstantOfShape(large) w = ConstantOfShape(small) b = Conv(a, w) y = Add(x, b)"
    shapes = {"large": np.array([1, 1, 1024, 1024]), "small": np.array([1, 1, 512, 512])}
    model = save_model(build_model(VECTOR, body, shapes), tmp_path / "model.onnx")
    edgewise("compile", model, "-o", tmp_path / "model.engine", capped=True)
    assert edgewise_json("inspect", tmp_path / "model.engine")["macs"]["total"] == 513**2 * 512**2


def ngrams_with_any_skip():
    attributes = 'mode = "TF", min_gram_length = 1, max_gram_length = 1, max_skip_count = 1000000'
    pool = "ngram_counts = [0], ngram_indexes = [0], pool_int64s = [0]"
    body = f"a = ConstantOfShape<value = int32[1] {{0}}>(size) b = TfIdfVectorizer<{attributes}, {pool}>(a)"
    return body, {"size": np.array([250_000])}


def samples_among_many_axes():
    axes = 17
    body = "a = ConstantOfShape(size) g = ConstantOfShape(grid) s = GridSample(a, g) b = ReduceMax<keepdims = 0>(s)"
    samples = [1] * (axes - 1) + [15_000]
    return body, {"size": np.array([1, 1] + [2] * axes), "grid": np.array([1, *samples, axes])}


def walks_down_a_long_tree():
    depth = 2000
    lists = {
        "nodes_featureids": [0] * depth,
        "nodes_truenodeids": [*range(1, depth), 0],
        "nodes_trueleafs": [0] * (depth - 1) + [1],
        "nodes_falsenodeids": [0] * depth,
        "nodes_falseleafs": [1] * depth,
        "tree_roots": [0] * depth,
        "leaf_targetids": [0],
    }
    zeros = ", ".join("0" * depth)
    attributes = ", ".join(f"{name} = {entries}" for name, entries in lists.items())
    attributes += f", nodes_modes = uint8[{depth}] {{{zeros}}}, nodes_splits = float[{depth}] {{{zeros}}}"
    attributes += ", leaf_weights = float[1] {1}, n_targets = 1"
    body = f"a = ConstantOfShape(size) s = ai.onnx.ml.TreeEnsemble<{attributes}>(a) b = ReduceMax<keepdims = 0>(s)"
    return body, {"size": np.array([250_000, 1])}


@pytest.mark.parametrize(
    ("operator", "heavy"),
    [
        ("TfIdfVectorizer", ngrams_with_any_skip),
        ("GridSample", samples_among_many_axes),
        ("TreeEnsemble", walks_down_a_long_tree),
    ],
)
def test_heavy_work_without_products_is_not_folded(tmp_path, operator, heavy):
    body, constants = heavy()
    model = build_model(VECTOR, f"{body} y = Add(x, b)", constants, opset=21)
    model.opset_import.add(domain="ai.onnx.ml", version=5)
    path = save_model(model, tmp_path / "model.onnx")
    edgewise("simplify", path, "--no-check", "-o", tmp_path / "simple.onnx", capped=True)
    assert operator in [node.op_type for node in onnx.load(tmp_path / "simple.onnx").graph.node]


def test_a_pad_too_wide_for_a_window_stays_a_pad(tmp_path):
    constants = {"pads": np.array([0, 0, 0, 0, 0, 2**32]), "w": np.ones((1, 1, 2), np.float32)}
    model = build_model("(float[1,1,4] x) => (float[1,1,?] y)", "p = Pad(x, pads) y = Conv(p, w)", constants)
    edgewise("simplify", save_model(model, tmp_path / "model.onnx"), "-o", tmp_path / "simple.onnx", capped=True)
    assert [node.op_type for node in onnx.load(tmp_path / "simple.onnx").graph.node] == ["Pad", "Conv"]


def test_a_transposed_convolution_too_wide_for_a_window_still_compiles(tmp_path):
    reach = 2**31 - 1
    body = f"y = ConvTranspose<dilations = [{reach}], pads = [{reach}, {reach}]>(x, w)"
    model = build_model("(float[1,1,4] x) => (float[1,1,4] y)", body, {"w": np.ones((1, 1, 3), np.float32)})
    edgewise("compile", save_model(model, tmp_path / "model.onnx"), "-o", tmp_path / "model.engine", capped=True)
    assert edgewise_json("inspect", tmp_path / "model.engine")["outputs"][0]["shape"] == [1, 1, 4]


def with_graph_fields(model, fields):
    """Protobuf merges a message that comes twice, so this adds to the graph."""
    carrier = TensorProto(raw_data=fields).SerializeToString()
    return model.SerializeToString() + b"\x3a" + carrier[1:]


def test_too_many_nodes_are_refused(tmp_path):
    empty_node = b"\x0a\x00"
    model = with_graph_fields(build_model(VECTOR, "y = Relu(x)"), empty_node * 20_000_000)
    assert "more than 1,000,000 nodes" in refusal(model, tmp_path)


def test_too_many_declarations_are_refused(tmp_path):
    empty_value_info = b"\x6a\x00"
    model = with_graph_fields(build_model(VECTOR, "y = Relu(x)"), empty_value_info * 20_000_000)
    assert "more than 5,000,000 attributes, tensors and declarations" in refusal(model, tmp_path)


def test_sparse_tensors_count_together(tmp_path):
    model = build_model(VECTOR, "y = Relu(x)")
    for name in "abc":
        values = helper.make_tensor(name, TensorProto.FLOAT, [1], [1])
        indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [200_000_000]))
    assert "over 2 GB" in refusal(model, tmp_path)


def doubling_calls(depth, innermost):
    """Each function calls the next twice."""
    model = build_model(VECTOR, "y = local.f0(x)")
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("local", 1)]
    for level in range(depth + 1):
        calls = [helper.make_node(f"f{level + 1}", [a], [b], domain="local") for a, b in ("xt", "ty")]
        nodes = calls if level < depth else [innermost]
        model.functions.append(helper.make_function("local", f"f{level}", ["x"], ["y"], nodes, opsets))
    return model


@pytest.mark.parametrize(
    ("depth", "innermost", "words"),
    [
        (40, helper.make_node("Neg", ["x"], ["y"]), "once they are inlined"),
        (15, helper.make_node("Constant", [], ["y"], value_ints=[0] * 100_000), "500 MB once they are inlined"),
        (70, helper.make_node("Neg", ["x"], ["y"]), "nested more than 64 deep"),
    ],
    ids=["nodes", "bytes", "depth"],
)
def test_functions_that_multiply_are_refused(depth, innermost, words, tmp_path):
    assert words in refusal(doubling_calls(depth, innermost), tmp_path)


def nested_loops(depth):
    """Each starts from one element, and carries a list that grows."""
    body = "y0 = Concat <axis = 0> (x0, x0)"
    for inner in range(depth):
        body = f"""y{inner + 1} = Loop(n, , x) <body = g (int64 i{inner}, bool c{inner}, float[?] x{inner})
                                                      => (bool c{inner}, float[?] y{inner}) {{ {body} }}>"""
    return build_model(f"(float[1] x, int64 n) => (float[?] y{depth})", body)


def test_loops_nest_deeper_than_real_ones_do(tmp_path):
    model = save_model(nested_loops(6), tmp_path / "model.onnx")
    np.testing.assert_array_equal(run(model, {"x": np.float32([3]), "n": np.array(2)})["y6"], [3] * 4)


def test_loops_whose_inference_multiplies_are_refused(tmp_path):
    assert "20,000 passes" in refusal(nested_loops(28), tmp_path)


@pytest.fixture
def endless(tmp_path):
    body = """
        product = MatMul(x, w)
        y = Loop(n, , product) <body = g (int64 i, bool c, float[1,4] a) => (bool c, float[1,4] b) { b = Neg(a) }>"""
    model = build_model("(float[1,4] x) => (float[1,4] y)", body, {"n": np.array(2**62), "w": np.eye(4)})
    onnx.checker.check_model(model)
    return save_model(model, tmp_path / "model.onnx")


def test_simplify_gives_up_checking_an_endless_loop(endless, tmp_path):
    result = edgewise("simplify", endless, "-o", tmp_path / "simple.onnx", capped=True)
    assert "still looping after 100,000" in result.stdout + result.stderr


def test_calibration_refuses_an_endless_loop(endless, tmp_path):
    message = capped_error_of("compile", endless, "--calib", "random", "-o", tmp_path / "model.engine")
    assert "y_node" in message
    assert "still looping after 1,000,000 trips" in message

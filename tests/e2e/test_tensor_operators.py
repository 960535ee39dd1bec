"""What ONNX's backend suite leaves out of the operators that index, sort, draw and hold tensors."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import normal, save_model
from tests.e2e.support import (
    assert_identical,
    assert_same_signature,
    compile_engine,
    error_of,
    operators,
    run,
    run_onnx_reference,
    run_onnxruntime,
    save_arrays,
    simplify,
)

RNG = np.random.default_rng(5)
CUBE = normal(RNG, 3, 4, 5)
TIES = RNG.integers(-3, 4, (3, 200)).astype(np.float32)
SPECIAL = np.array([np.nan, np.inf, -np.inf, 0, -1, 1, 2.5], np.float32)
HUGE = np.array([2**62 + 1, 2**62 + 3, -(2**62) - 1, 2**62 + 2], np.int64)


def ints(*values):
    return np.array(values, np.int64)


def write_model(path, body, x, constants, opset):
    """The first axis of x stays open. The outputs are the names that start with y."""
    graph = onnx.parser.parse_graph(f"graph () => () {{ {body} }}")
    element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    graph.input.append(onnx.helper.make_tensor_value_info("x", element, ["N", *x.shape[1:]]))
    graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    names = [name for node in graph.node for name in node.output if name.startswith("y")]
    graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    model = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", opset)])
    return save_model(onnx.shape_inference.infer_shapes(model), path)


def assert_near(actual, expected):
    assert_same_signature(actual, expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], values, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(actual[name], values)


# The nodes, x, the constants, the model's opset, and the oldest opset that must be able to say it.
CASES = [
    ("y = IsNaN(x)", SPECIAL, {}, 20, 7),
    ("y = IsInf(x) y2 = IsInf<detect_positive=0>(x) y3 = IsInf<detect_negative=0>(x)", SPECIAL, {}, 20, 7),
    ("y = GreaterOrEqual(x, c) y2 = Equal(x, c)", SPECIAL, {"c": SPECIAL[[0, 1, 1, 3, 5, 4, 0]]}, 16, 7),
    ("y = Celu<alpha=2.0>(x) y2 = Softsign(x) y3 = Atan(x)", CUBE, {}, 12, 7),
    ("y = ThresholdedRelu<alpha=0.25>(x)", CUBE, {}, 10, 9),
    ("y = Shrink<bias=1.5, lambd=0.5>(x)", np.arange(-4, 5, dtype=np.int32), {}, 9, 9),
    ("y = BitwiseNot(x)", HUGE, {}, 18, 7),
    ("y = BitwiseXor(x, c)", HUGE, {"c": ints(6)}, 18, 18),
    ('y = BitShift<direction="RIGHT">(x, c)', HUGE.astype(np.uint64), {"c": np.uint64(1)}, 11, 11),
    ("y = Mul(x, x)", np.arange(10, 20, dtype=np.uint8), {}, 14, 7),
    (
        "s = Sub(x, c) m = Mul(s, c) y = Div(m, c) y2 = Greater(x, s) y3 = Max(x, s)",
        HUGE,
        {"c": ints(1, 1, -1, 1)},
        14,
        12,
    ),
    ("y = Pow(x, c)", CUBE, {"c": ints(3)}, 15, 7),
    ("m = ReduceMean<keepdims=0>(x) y = Clip(x, m)", CUBE, {}, 13, 8),
    ("y = Shape<start=-2>(x)", CUBE, {}, 15, 7),
    ("y = Expand(x, c)", CUBE[:, :1], {"c": ints(2, 1, 3, 1)}, 13, 7),
    ('y = Pad<mode="wrap">(x, p, , a)', CUBE, {"p": ints(2, 1, 0, 3), "a": ints(-1, 1)}, 19, 7),
    ('y = Pad<mode="reflect">(x, p)', TIES.astype(np.int32), {"p": ints(0, 2, 0, 1)}, 13, 7),
    ("y = ArgMax<axis=1, select_last_index=1>(x)", TIES, {}, 13, 10),
    ("y = ReduceMax<keepdims=0>(x, a)", TIES[:, :2] > 1, {"a": ints(1)}, 20, 12),
    ("y = GatherElements<axis=-1>(x, i)", CUBE, {"i": RNG.integers(-5, 5, (2, 3, 7))}, 13, 11),
    ("y = GatherND(x, i)", CUBE, {"i": ints([[-1, 2]], [[0, -4]])}, 13, 11),
    ("y = GatherND<batch_dims=1>(x, i)", CUBE, {"i": RNG.integers(-4, 4, (3, 2, 1))}, 13, 12),
    ("y = ScatterElements<axis=-1>(x, i, u)", TIES, {"i": ints([3, 1], [0, 9]), "u": normal(RNG, 2, 2)}, 18, 9),
    ("y = Scatter<axis=1>(x, i, u)", TIES, {"i": ints([3, 1], [0, 9]), "u": normal(RNG, 2, 2)}, 9, 18),
    ('y = ScatterND<reduction="add">(x, i, u)', HUGE, {"i": ints([1], [-3], [2]), "u": ints(1, 2, 5)}, 18, 16),
    ("y = ScatterND(x, i, u)", CUBE, {"i": np.zeros((0, 2), np.int64), "u": normal(RNG, 0, 5)}, 18, 11),
    (
        'y = TensorScatter<mode="circular">(x, u, i)',
        CUBE,
        {"u": normal(RNG, 3, 2, 5), "i": ints(3, 0, 6)},
        24,
        10,
    ),
    ("y = OneHot<axis=-2>(x, d, v)", ints([0, 7], [-1, 2]), {"d": np.int64(3), "v": ints(-1, 2**62 + 1)}, 11, 9),
    ("y = Compress<axis=-1>(x, c)", CUBE, {"c": np.array([True, False, True])}, 11, 9),
    ("c = Greater(x, z) y = Compress(x, c)", CUBE.ravel(), {"z": np.float32(9)}, 11, 9),
    ("y, y2, y3, y4 = Unique<sorted=0>(x)", TIES, {}, 11, 11),
    ("y, y2, y3, y4 = Unique<axis=1>(x)", TIES[:2], {}, 11, 11),
    ("y, y2 = TopK(x, k)", TIES, {"k": ints(40)}, 11, 7),
    ("y, y2 = TopK<largest=0>(x, k)", np.sort(TIES)[:, ::-1].copy(), {"k": ints(3)}, 11, 7),
    ("y, y2 = TopK<axis=-2>(x, k)", CUBE, {"k": ints(4)}, 11, 7),
    ("y, y2 = TopK(x, k)", HUGE, {"k": ints(2)}, 11, 11),
    ("y, y2 = TopK<k=2, axis=0>(x)", CUBE, {}, 9, 13),
    ("y = Trilu<upper=0>(x, k)", CUBE, {"k": np.int64(-1)}, 14, 9),
    ("y = Trilu(x)", TIES[:, :4] > 0, {}, 14, 11),
    ("y = EyeLike<k=-1, dtype=7>(x)", TIES[:, :4], {}, 9, 9),
    ("y = ReverseSequence(x, n)", CUBE, {"n": ints(3, 1, 2, 3)}, 10, 10),
    ("y = CenterCropPad<axes=[-1, 1]>(x, s)", CUBE, {"s": ints(2, 7)}, 18, 7),
    ("y = CenterCropPad<axes=[0]>(x, s)", CUBE, {"s": ints(6)}, 18, 11),
    ("y = Hardmax<axis=1>(x)", CUBE, {}, 13, 7),
    ("y = Hardmax(x)", CUBE, {}, 11, 13),
    ("y = CumSum<reverse=1, exclusive=1>(x, a)", HUGE // 4, {"a": np.int64(-1)}, 14, 11),
]


@pytest.mark.parametrize(("body", "x", "constants", "opset", "other_opset"), CASES, ids=[case[0] for case in CASES])
def test_matches_the_oracle(body, x, constants, opset, other_opset, tmp_path):
    model = write_model(tmp_path / "model.onnx", body, x, constants, opset)
    oracle = run_onnx_reference if "TensorScatter" in body else run_onnxruntime  # which lacks that one
    expected = oracle(model, {"x": x})
    assert_near(run(model, {"x": x}, "--reference"), expected)
    assert_near(run(model, {"x": x}), expected)
    moved = simplify(model, tmp_path / "moved.onnx", "--opset", other_opset)
    assert_near(run(moved, {"x": x}, "--reference"), expected)


@pytest.mark.parametrize(
    "body",
    [
        "y = RandomNormalLike<seed=3.0, mean=1.0, scale=2.0>(x)",
        "y = RandomUniformLike<seed=0.0, low=-1.0, high=3.0>(x)",
        "y = RandomNormal<seed=4.0, shape=[3, 3]>()",
        "y = RandomUniform<seed=4.0, shape=[5], dtype=11>()",
        "y, y2 = Dropout<seed=0>(x, ratio, training)",
    ],
)
def test_a_seed_gives_the_numbers_of_the_reference(body, tmp_path):
    model = write_model(tmp_path / "model.onnx", body, CUBE, {"ratio": np.float32(0.25), "training": True}, 22)
    expected = run_onnx_reference(model, {"x": CUBE})
    simplified = simplify(model, tmp_path / "simplified.onnx", "--opset", 12)
    assert operators(simplified) == operators(model)
    for runnable in (model, simplified, compile_engine(model, tmp_path / "model.engine")):
        assert_near(run(runnable, {"x": CUBE}), expected)


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_takes_nan_for_the_largest_number(largest, tmp_path):
    x = np.random.default_rng(1).choice(SPECIAL, (4, 300))
    model = write_model(tmp_path / "model.onnx", f"y, y2 = TopK<largest={largest}>(x, k)", x, {"k": ints(60)}, 13)
    ranks = np.searchsorted(np.sort(SPECIAL), x)
    expected = np.argsort(-ranks if largest else ranks, kind="stable")[:, :60]
    assert_identical(run(model, {"x": x}), {"y": np.take_along_axis(x, expected, 1), "y2": expected})


def test_twins_without_a_seed_stay_apart(tmp_path):
    model = write_model(tmp_path / "model.onnx", "y = RandomUniformLike(x) y2 = RandomUniformLike(x)", CUBE, {}, 13)
    outputs = run(model, {"x": CUBE})
    assert np.mean(outputs["y"] == outputs["y2"]) < 0.5


def test_draws_follow_their_probabilities(tmp_path):
    chances = np.array([0, 0.1, 0.3, 0.6], np.float32)
    x = np.tile(chances, (5000, 1))
    body = "y = Bernoulli<seed=1.0>(x) logits = Log(x) y2 = Multinomial<seed=2.0, sample_size=2>(logits)"
    model = write_model(tmp_path / "model.onnx", body, x, {}, 15)
    outputs = run(simplify(model, tmp_path / "simplified.onnx", "--opset", 9), {"x": x})
    np.testing.assert_allclose(outputs["y"].mean(axis=0), chances, rtol=0.15)
    np.testing.assert_allclose(np.bincount(outputs["y2"].ravel()) / outputs["y2"].size, chances, rtol=0.15)


def test_items_of_a_sequence_keep_their_own_sizes(tmp_path):
    body = """
        s = SplitToSequence(x, two)
        first = SequenceAt(s, zero)
        last = SequenceAt(s, minus_one)
        y = Shape(first)
        y2 = Shape(last)
        t = SequenceErase(s, zero)
        u = SequenceInsert(t, first)
        y3 = ConcatFromSequence<axis=0>(u)
    """
    constants = {"two": np.int64(2), "zero": np.int64(0), "minus_one": np.int64(-1)}
    model = write_model(tmp_path / "model.onnx", body, CUBE, constants, 13)
    assert_identical(run(model, {"x": CUBE}), run_onnxruntime(model, {"x": CUBE}))


@pytest.mark.parametrize("mover", ["Transpose", "Flatten"])
def test_moving_float8_needs_the_opset_that_allows_it(mover, tmp_path):
    model = write_model(tmp_path / "model.onnx", f"c = Cast<to=17>(x) y = {mover}(c)", CUBE, {}, 23)
    simplify(model, tmp_path / "simplified.onnx", "--opset", 21)
    assert "opset 21 is needed" in error_of("simplify", model, "--opset", 20, "-o", tmp_path / "old.onnx")


REFUSALS = [
    ("y = GatherElements(c, x)", ints(3), {"c": ints(1, 2, 3)}, "index 3 is out of range"),
    ("y = GatherElements<axis=1>(c, x)", ints([0], [0]), {"c": ints([1, 2])}, "reach beyond"),
    ("y = GatherND(c, x)", ints([0, 0]), {"c": ints(1, 2)}, "too long"),
    ("y = ScatterND(c, x, u)", ints([-3]), {"c": ints(1, 2), "u": ints(5)}, "index -3 is out of range"),
    ("y = ScatterND(c, x, u)", ints([0], [1]), {"c": ints(1, 2), "u": ints(5)}, "the updates must have the shape"),
    ("y = TensorScatter(c, c, x)", ints(1), {"c": CUBE[:1]}, "do not fit into a cache"),
    ("y, y2 = TopK(x, k)", HUGE, {"k": ints(5)}, "5 elements cannot be chosen"),
    ("y = ReverseSequence(c, x)", ints(1, 1, 4, 1), {"c": CUBE}, "a length of 4"),
    ("y = CumSum(c, x)", ints(3), {"c": CUBE}, "axis 3 does not exist"),
    ("y = BitShift(x, x)", np.ones(2, np.uint8), {}, "'direction' is missing"),
    ("s = SequenceConstruct(c) y = SequenceAt(s, x)", ints(1), {"c": CUBE}, "out of range for a sequence"),
    ("s = SplitToSequence(c, x) y = SequenceLength(s) y2 = SequenceAt(s, y)", ints(1, 1), {"c": CUBE}, "must agree"),
    ("s = SequenceEmpty() y = ConcatFromSequence<axis=0>(s)", CUBE, {}, "an empty sequence"),
]


@pytest.mark.parametrize(("body", "x", "constants", "message"), REFUSALS, ids=[case[3] for case in REFUSALS])
def test_refuses(body, x, constants, message, tmp_path):
    model = write_model(tmp_path / "model.onnx", body, x, constants, 24)
    data = save_arrays({"x": x}, tmp_path / "input.npz")
    assert message in error_of("run", model, "--input", data, "-o", tmp_path / "output.npz")

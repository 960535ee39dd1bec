"""Loop, Scan and SequenceMap against ONNX Runtime: interpreted, simplified and compiled."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    compile_engine,
    edgewise_json,
    error_of,
    int8_share,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    simplify,
)

RNG = np.random.default_rng(3)
CONSTANTS = {
    "w": normal(RNG, 4, 4) / 2,
    "yes": True,
    "zero": np.array([0]),
    "one": np.array([1]),
    "three": np.array(3),
    "limit": 40.0,
}
X = normal(RNG, 3, 4)
CUBE = normal(RNG, 2, 3, 4)


def trips(*counts):
    return [{"n": np.array(count), "x": X} for count in counts]


COUNTED = "(int64 n, float[N,4] x)"

# Each is an opset, a signature, the nodes, and the inputs of some runs.
CASES = {
    "recurrence": (
        13,
        f"{COUNTED} => (float[N,4] y, float[T,N,4] all)",
        """turned = Transpose (w)
        y, all = Loop (n, yes, x) <body = g (int64 i, bool c, float[N,4] h)
            => (bool d, float[N,4] next, float[N,4] item) {
            d = Identity (c)  product = MatMul (h, turned)  sum = Add (product, x)  next = Tanh (sum)  item = Neg (next)
        }>""",
        trips(1, 5),
    ),
    "growing": (
        13,
        f"{COUNTED} => (float[M,4] y, int64[T,2] shapes)",
        """y, shapes = Loop (n, "", x) <body = g (int64 i, bool c, float[M,4] h)
            => (bool d, float[K,4] next, int64[2] s) {
            d = Identity (c)  s = Shape (h)  product = MatMul (h, w)  next = Concat <axis = 0> (product, x)
        }>""",
        trips(0, 1, 4),
    ),
    "sizes_that_agree_only_at_first": (
        13,
        f"{COUNTED} => (int64[T,2] shapes)",
        """a, b, shapes = Loop (n, yes, x, x) <body = g (int64 i, bool c, float[P,4] p, float[Q,4] q)
            => (bool d, float[R,4] longer, float[P,4] older, int64[2] s) {
            d = Identity (c)  longer = Concat <axis = 0> (p, x)  older = Identity (p)  s = Shape (q)
        }>""",
        trips(4),
    ),
    "while": (
        11,
        "(bool go, float[3,4] x) => (float[3,4] y, int64[T] steps)",
        """y, steps = Loop ("", go, x) <body = g (int64 i, bool c, float[3,4] h) => (bool d, float[3,4] next, int64 j) {
            next = Add (h, h)  peak = ReduceMax <keepdims = 0> (next)  d = Less (peak, limit)  j = Identity (i)
        }>""",
        [{"go": np.array(go), "x": X} for go in (True, False)],
    ),
    "lists_of_one": (
        13,
        "(int64[1] n, bool[1] go, float[3,4] x) => (float[T,1,4] rows)",
        """rows = Loop (n, go) <body = g (int64[1] i, bool[1] c) => (bool[1] d, float[1,4] row) {
            d = Identity (c)  row = Gather (x, i)
        }>""",
        [{"n": np.array([2]), "go": np.array([True]), "x": X}],
    ),
    "slices_by_trip": (
        13,
        f"{COUNTED} => (float[T,4] sums)",
        """sums = Loop (n, yes) <body = g (int64 i, bool c) => (bool d, float[4] sum) {
            d = Identity (c)  start = Unsqueeze (i, zero)  end = Add (start, one)  part = Slice (x, zero, end)
            product = MatMul (part, w)  sum = ReduceSum <keepdims = 0> (product, zero)
        }>""",
        trips(0, 3),
    ),
    "nested": (
        13,
        f"{COUNTED} => (float[N,4] y)",
        """y = Loop (n, yes, x) <body = g (int64 i, bool c, float[N,4] h) => (bool d, float[N,4] next) {
            d = Identity (c)
            next = Loop (i, c, h) <body = k (int64 j, bool e, float[N,4] u) => (bool f, float[N,4] v) {
                f = Identity (e)  late = Greater (i, three)
                v = If (late) <then_branch = a () => (float[N,4] p) { p = MatMul (u, w) },
                               else_branch = b () => (float[N,4] q) { q = Sub (u, x) }>
            }>
        }>""",
        trips(6),
    ),
    "old_loop_that_ends_up_carrying_nothing": (
        9,
        f"{COUNTED} => (float[T,N,4] all)",
        """same, all = Loop (n, yes, w) <body = g (int64 i, bool c, float[4,4] v)
            => (bool d, float[4,4] u, float[N,4] p) {
            d = Identity (c)  u = Identity (v)  p = MatMul (x, v)
        }>""",
        trips(2),
    ),
    "carried_sequence": (
        13,
        f"{COUNTED} => (float[M,4] y)",
        """start = SequenceConstruct (x)
        parts = Loop (n, yes, start) <body = g (int64 i, bool c, seq(float[N,4]) s) => (bool d, seq(float[N,4]) t) {
            d = Identity (c)  last = SequenceAt (s, i)  product = MatMul (last, w)  t = SequenceInsert (s, product)
        }>
        y = ConcatFromSequence <axis = 0> (parts)""",
        trips(0, 3),
    ),
    "sequence_map": (
        17,
        "(float[3,4] x, int64[2] sizes) => (float[3,4] y)",
        """parts = SplitToSequence (x, sizes)
        mapped = SequenceMap (parts, w) <body = g (float[K,4] part, float[4,4] v) => (float[K,4] out) {
            product = MatMul (part, v)  mean = ReduceMean <axes = [0]> (x)  out = Add (product, mean)
        }>
        y = ConcatFromSequence <axis = 0> (mapped)""",
        [{"x": X, "sizes": np.array([1, 2])}],
    ),
    "scan_axes_and_directions": (
        11,
        "(float[2,4] h, float[2,T,4] x) => (float[2,4] y, float[2,4,T] a, float[T,2,4] b)",
        """y, a, b = Scan (h, x, x) <num_scan_inputs = 2, scan_input_axes = [1, -2], scan_input_directions = [0, 1],
            scan_output_axes = [-1, 0], scan_output_directions = [1, 0],
            body = g (float[2,4] s, float[2,4] p, float[2,4] q) => (float[2,4] next, float[2,4] u, float[2,4] v) {
            product = MatMul (s, w)  next = Add (product, p)  u = Mul (next, q)  v = Sub (p, q)
        }>""",
        [{"h": X[:2], "x": CUBE}],
    ),
    "batched_scan": (
        8,
        "(float[2,4] h, float[2,3,4] x) => (float[2,4] y, float[2,3,4] all)",
        """y, all = Scan ("", h, x) <num_scan_inputs = 1, directions = [1],
            body = g (float[4] s, float[4] p) => (float[4] next, float[4] item) {
            product = MatMul (s, w)  next = Add (product, p)  item = Neg (next)
        }>""",
        [{"h": X[:2], "x": CUBE}],
    ),
    "batched_scan_with_lengths": (
        8,
        "(int64[2] lengths, float[2,4] h, float[2,3,4] x) => (float[2,4] y, float[2,3,4] all)",
        """y, all = Scan (lengths, h, x) <num_scan_inputs = 1,
            body = g (float[4] s, float[4] p) => (float[4] next, float[4] item) {
            next = Add (s, p)  item = Neg (next)
        }>""",
        [{"lengths": np.array([3, 1]), "h": X[:2], "x": CUBE}],
    ),
}


def save_case(name, folder):
    opset, signature, body, _ = CASES[name]
    return save_model(build_model(signature, body, CONSTANTS, opset), folder / "model.onnx")


@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime(name, tmp_path):
    model = save_case(name, tmp_path)
    simplified = simplify(model, tmp_path / "simplified.onnx")
    engine = compile_engine(model, tmp_path / "model.engine")
    for inputs in CASES[name][3]:
        expected = run_onnxruntime(model, inputs)
        assert_close(run(model, inputs, "--reference"), expected, FLOAT_DB)
        assert_close(run(engine, inputs), expected, FLOAT_DB)
        assert_close(run_onnxruntime(simplified, inputs), expected, FLOAT_DB)
    if not name.startswith("batched"):
        assert onnx.load(simplified).opset_import[0].version == CASES[name][0]


@pytest.mark.parametrize("flags", [(), ("--reference",)])
@pytest.mark.parametrize(
    ("name", "inputs", "shapes"),
    [
        ("recurrence", {"n": np.array(-2), "x": X}, {"y": (3, 4), "all": (0, 3, 4)}),
        ("lists_of_one", {"n": np.array([2]), "go": np.array([False]), "x": X}, {"rows": (0, 1, 4)}),
        ("scan_axes_and_directions", {"h": X[:2], "x": CUBE[:, :0]}, {"y": (2, 4), "a": (2, 4, 0), "b": (0, 2, 4)}),
    ],
)
def test_scan_outputs_keep_their_sizes_without_a_trip(name, inputs, shapes, flags, tmp_path):
    outputs = run(save_case(name, tmp_path), inputs, *flags)
    assert {name: array.shape for name, array in outputs.items()} == shapes


@pytest.mark.parametrize("flags", [(), ("--reference",)])
def test_a_loop_over_no_boxes(flags, tmp_path):
    body = """shape = Shape (x)  count = Gather (shape, zero)
        y = Loop (count, yes) <body = g (int64 i, bool c) => (bool d, float[4] box) {
            d = Identity (c)  first = Slice (x, zero, one)  box = Squeeze (first, zero)
        }>"""
    model = save_model(build_model("(float[N,4] x) => (float[N,4] y)", body, CONSTANTS), tmp_path / "model.onnx")
    assert run(model, {"x": X[:0]}, *flags)["y"].shape == (0, 4)


def test_a_body_is_calibrated_and_runs_in_int8(tmp_path):
    model = save_case("recurrence", tmp_path)
    [inputs] = trips(4)
    calibration = save_arrays(inputs, tmp_path / "calibration.npz")
    expected = run_onnxruntime(model, inputs)
    engine = compile_engine(model, tmp_path / "int8.engine", "--calib", calibration, "--shape", "x=3x4")
    assert int8_share(engine) == 1
    assert_close(run(engine, inputs), expected, 30)
    assert_close(run_onnxruntime(quantize(model, tmp_path / "int8.onnx", calibration), inputs), expected, 30)
    assert edgewise_json("inspect", engine)["memory"]["packed_weights_bytes"] > 0


@pytest.mark.parametrize(
    ("arguments", "nodes", "message"),
    [
        ('("", yes, x)', "next = Neg (h)  item = Neg (h)", "never ends"),
        ("(three, yes, x)", "next = Cast <to = 7> (h)  item = Neg (h)", "turns a carried value"),
        ("(limit, yes, x)", "next = Neg (h)  item = Neg (h)", "the trip count must be one int64"),
        ("(three, yes, x, x)", "next = Neg (h)  item = Neg (h)", "takes 3 inputs, but is given 4"),
        ("(three, yes, x)", "next = Concat <axis = 0> (h, h)  item = Neg (h)", "on one trip"),
    ],
)
def test_a_bad_loop_is_refused_by_name(arguments, nodes, message, tmp_path):
    body = f"y, all = Loop {arguments} <body = g (i, c, h) => (d, next, item) {{ d = Identity (c)  {nodes} }}>"
    signature = "(float[3,4] x) => (float[N,4] y, float[T,N,4] all)"
    model = save_model(build_model(signature, body, CONSTANTS), tmp_path / "model.onnx")
    error = error_of("run", model, "--input", "random", "-o", tmp_path / "out.npz")
    assert message in error
    assert "y_node" in error

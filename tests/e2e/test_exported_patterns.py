"""Patterns from PyTorch's exports of networks with open sizes, against ONNX Runtime."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    assert_identical,
    compile_engine,
    int8_share,
    run,
    run_onnxruntime,
    simplify,
)


def test_a_float16_model_may_ask_for_the_sizes_of_its_input(tmp_path):
    body = "y = Relu (x) sizes = Shape (y) length = Gather (sizes, one)"
    constants = {"one": 1}
    signature = "(float16[N,L] x) => (float16[N,L] y, int64 length)"
    model = save_model(build_model(signature, body, constants), tmp_path / "model.onnx")
    inputs = {"x": normal(np.random.default_rng(0), 2, 3).astype(np.float16)}
    assert_identical(run(compile_engine(model, tmp_path / "model.engine"), inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize(
    ("shape", "target"),
    [((6, 4), [2, 3, 4]), ((6, 4), [2, -1, 3]), ((0, 4), [2, 0, 4]), ((3, 0), [0, 5, 0]), ((0, 4), [2, -1, 4])],
)
def test_allowzero_keeps_its_meaning_before_opset_14(shape, target, tmp_path):
    signature = "(float[N,M] x, int64[3] target) => (float[A,B,C] y)"
    model = save_model(build_model(signature, "y = Reshape <allowzero = 1> (x, target)", opset=18), tmp_path / "m.onnx")
    inputs = {"x": normal(np.random.default_rng(0), *shape), "target": np.array(target)}
    old = simplify(model, tmp_path / "old.onnx", "--opset", 11)
    assert_identical(run_onnxruntime(old, inputs), {"y": inputs["x"].reshape(target)})


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("step", [1, 3, -1, -2])
def test_an_integer_range_goes_down_to_opset_9(dtype, step, tmp_path):
    signature = f"({dtype} start, {dtype} limit) => ({dtype}[N] y)"
    built = build_model(signature, "y = Range (start, limit, step)", {"step": np.array(step, dtype)})
    old = simplify(save_model(built, tmp_path / "model.onnx"), tmp_path / "old.onnx", "--opset", 9)
    for start, limit in [(0, 6), (-3, 4), (4, -3), (5, 5), (2, 1), (1, 2)]:
        inputs = {"start": np.array(start, dtype), "limit": np.array(limit, dtype)}
        assert_identical(run_onnxruntime(old, inputs), {"y": np.arange(start, limit, step, dtype)})


@pytest.mark.parametrize("dtype", ["int8", "int64"])
def test_min_and_max_of_integers_go_down_to_opset_9(dtype, tmp_path):
    signature = f"({dtype}[3,1] a, {dtype}[4] b) => ({dtype}[3,4] low, {dtype}[3,4] high)"
    model = save_model(build_model(signature, "low = Min (a, b) high = Max (a, b)"), tmp_path / "model.onnx")
    a, b = np.array([[-128], [0], [7]], dtype), np.array([127, 0, -5, 7], dtype)
    old = simplify(model, tmp_path / "old.onnx", "--opset", 9)
    assert_identical(run_onnxruntime(old, {"a": a, "b": b}), {"low": np.minimum(a, b), "high": np.maximum(a, b)})


def check_on_every_kernel_set(body, shape, tmp_path, constants=None):
    built = build_model("(float[N,C,H,W] x) => (float[N,C,?,?] y)", body, constants)
    model = save_model(built, tmp_path / "model.onnx")
    inputs = {"x": 30 * normal(np.random.default_rng(2), *shape)}
    results = run(model, inputs, "--threads", 3)
    assert_close(results, run_onnxruntime(model, inputs), FLOAT_DB)
    assert_identical(run(model, inputs, "--isa", "portable", "--threads", 1), results)


@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 2, 99, 101), 1), ((3, 5, 37, 7), 3), ((1, 1, 1, 3), 3), ((2, 1, 3, 3), 1)]
)
def test_softmax_over_a_few_classes(shape, axis, tmp_path):
    check_on_every_kernel_set(f"y = Softmax <axis = {axis}> (x)", shape, tmp_path)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("scales", [[1.0, 1.0, 2.5, 0.5], [1.0, 1.0, 3.0, 1.0]])
def test_resizing_pixels_of_a_few_floats(mode, scales, tmp_path):
    check_on_every_kernel_set(
        f'y = Resize <mode = "{mode}"> (x, , scales)', (2, 3, 10, 6), tmp_path, {"scales": scales}
    )


def test_a_branch_keeps_the_constants_that_shape_inference_needs(tmp_path):
    body = """
        y = If (flag) <
            then_branch = first () => (float[2,3] a) {
                axes = Constant <value = int64[1] {0}> ()
                a = Squeeze (x, axes)
            },
            else_branch = second () => (float[2,3] b) { b = ReduceMax <axes = [0], keepdims = 0> (x) }>
        z = Transpose <perm = [1, 0]> (y)
    """
    model = save_model(build_model("(bool flag, float[1,2,3] x) => (float[3,2] z)", body), tmp_path / "model.onnx")
    graph = onnx.load(simplify(model, tmp_path / "simple.onnx")).graph
    branch = onnx.helper.get_node_attr_value(graph.node[0], "then_branch")
    assert branch.node[0].input[1] in [initializer.name for initializer in branch.initializer]


def test_int8_work_is_counted_behind_a_size_that_is_computed_in_floats(tmp_path):
    body = """
        sizes = Shape (x)
        exact = Cast <to = 1> (sizes)
        scaled = Mul (exact, factors)
        target = Cast <to = 7> (scaled)
        resized = Resize (x, , , target)
        y = Conv (resized, weights)
    """
    constants = {"factors": [1.0, 1.0, 1.5, 1.5], "weights": normal(np.random.default_rng(0), 4, 3, 3, 3)}
    model = save_model(
        build_model("(float[1,3,H,W] x) => (float[N,4,A,B] y)", body, constants), tmp_path / "model.onnx"
    )
    flags = ["--calib", "random", "--opt-shape", "x=1x3x8x8"]
    assert int8_share(compile_engine(model, tmp_path / "int8.engine", *flags)) == 1

"""Patterns from PyTorch's exports of networks with open sizes, against ONNX Runtime."""

import numpy as np
import pytest
from onnxruntime.quantization import quantize_dynamic

from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    QDQ_DB,
    assert_close,
    assert_identical,
    compile_engine,
    operators,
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


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_dynamically_quantized_lstm_runs(per_channel, tmp_path):
    rng = np.random.default_rng(1)
    constants = {"w": normal(rng, 2, 32, 6) / 3, "r": normal(rng, 2, 32, 8) / 3, "b": normal(rng, 2, 64) / 3}
    body = 'y, last = LSTM <hidden_size = 8, direction = "bidirectional"> (x, w, r, b)'
    built = build_model("(float[T,N,6] x) => (float[T,2,N,8] y, float[2,N,8] last)", body, constants)
    model = tmp_path / "quantized.onnx"
    quantize_dynamic(save_model(built, tmp_path / "float.onnx"), model, per_channel=per_channel)
    assert operators(model) == ["DynamicQuantizeLSTM"]
    inputs = {"x": normal(rng, 5, 3, 6)}
    expected = run_onnxruntime(model, inputs)
    assert_close(run(model, inputs, "--reference"), expected, QDQ_DB)
    assert_close(run(compile_engine(model, tmp_path / "model.engine"), inputs), expected, QDQ_DB)
    assert_close(run_onnxruntime(simplify(model, tmp_path / "simple.onnx"), inputs), expected, QDQ_DB)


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

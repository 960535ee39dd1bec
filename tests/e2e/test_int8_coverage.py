"""Which layers run in int8, what the user is told of the others, and graphs whose ranges are easy to get wrong."""

import numpy as np
import pytest

from tests.e2e.graphs import build_model, int8_weights, normal, save_model
from tests.e2e.support import (
    QDQ_DB,
    assert_close,
    compile_engine,
    edgewise,
    edgewise_json,
    int8_share,
    run,
    run_onnxruntime,
    save_arrays,
    simplify,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def model_of(tmp_path):
    return lambda signature, body, **constants: save_model(build_model(signature, body, constants), tmp_path / "m.onnx")


def check_calibrated(model, samples, *flags):
    """Calibrates and runs on the same samples, and returns the engine."""
    data = save_arrays({"x": samples}, model.with_name("samples.npz"))
    engine = compile_engine(model, model.with_name("int8.engine"), "--calib", data, *flags)
    assert_close(run(engine, data), run_onnxruntime(model, {"x": samples}), QDQ_DB)
    return engine


def test_a_small_part_of_a_large_tensor_keeps_its_precision(model_of, rng):
    body = "token = Gather <axis = 1> (x, first)  y = MatMul (token, w)"
    model = model_of("(float[N,5,16] x) => (float[N,8] y)", body, first=0, w=normal(rng, 16, 8))
    samples = normal(rng, 8, 5, 16)
    samples[:, 1:] *= 1000
    assert int8_share(check_calibrated(model, samples)) == 1


def test_an_overlapping_transposed_convolution_runs_in_int8(model_of, rng):
    body = "y = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w, b)"
    model = model_of("(float[N,8,H,W] x) => (float[N,5,?,?] y)", body, w=normal(rng, 8, 5, 4, 4), b=normal(rng, 5))
    assert int8_share(check_calibrated(model, normal(rng, 4, 8, 6, 7))) == 1


def test_layers_in_a_branch_are_counted_and_planned(model_of, rng):
    body = """
        sum = ReduceSum <keepdims = 0> (x)
        small = Less (sum, limit)
        y = If (small) <then_branch = taken () => (float[N,8] a) { a = MatMul (x, w) },
                        else_branch = other () => (float[N,8] b) { b = MatMul (x, w) }>
    """
    model = model_of("(float[N,16] x) => (float[N,8] y)", body, w=normal(rng, 16, 8), limit=1e6)
    engine = check_calibrated(model, normal(rng, 8, 16))
    assert int8_share(engine) == 1
    assert [layer["kernel"] for layer in edgewise_json("inspect", engine)["layers"]].count("matmul") == 2


def test_calibration_keeps_to_the_smallest_shape(model_of, rng):
    body = "mean = ReduceMean <axes = [0]> (x)  y = MatMul (mean, w)"
    model = model_of("(float[T,64] x) => (float[1,8] y)", body, w=normal(rng, 64, 8))
    check_calibrated(model, normal(rng, 400, 64), "--min-shape", "400x64")


def test_a_layer_with_only_its_weights_quantized_is_named(model_of, rng, tmp_path):
    body = "w = DequantizeLinear (codes, scale)  y = MatMul (x, w)"
    model = model_of("(float[1,4] x) => (float[1,4] y)", body, codes=int8_weights(rng, 4, 4), scale=0.1)
    notes = edgewise("compile", model, "-o", tmp_path / "model.engine").stderr
    assert "'y_node'" in notes
    assert "--calib" in notes


def test_simplify_leaves_interpolation_on_the_last_axes(model_of, rng, tmp_path):
    body = """
        planar = Transpose <perm = [0, 3, 1, 2]> (x)
        small = Resize <mode = "cubic"> (planar, , scales)
        y = Transpose <perm = [0, 2, 3, 1]> (small)
    """
    model = model_of("(float[1,8,8,3] x) => (float[1,4,4,3] y)", body, scales=[1, 1, 0.5, 0.5])
    inputs = {"x": normal(rng, 1, 8, 8, 3)}
    simplified = simplify(model, tmp_path / "simple.onnx")
    assert_close(run_onnxruntime(simplified, inputs), run_onnxruntime(model, inputs), 80)

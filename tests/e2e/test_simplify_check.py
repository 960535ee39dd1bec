"""What `simplify` promises of its own result. tests/unit/driver has the faults that its check must find."""

import os
import re
import subprocess

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, normal, save_model, small_network
from tests.e2e.support import (
    FLOAT_DB,
    PROGRAM,
    WRONG_USAGE,
    assert_close,
    edgewise,
    edgewise_json,
    error_of,
    operators,
    run_onnx_reference,
    run_onnxruntime,
)


def simplify(model, tmp_path, *flags):
    """The report's line on the check, if it has one."""
    source = save_model(model, tmp_path / "model.onnx")
    report = edgewise("simplify", source, *flags, "-o", tmp_path / "simple.onnx").stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "simple.onnx"]
    line = re.search(r"^ +Check +(.*)$", report, re.MULTILINE)
    return line and line[1]


def scaled_convolution(signature, ending, dtype=np.float32, **constants):
    """The scale folds into the weights, which changes the rounding of `scaled`."""
    rng = np.random.default_rng(5)
    weights = {"w": normal(rng, 32, 8, 3, 3).astype(dtype), "s": normal(rng, 32, 1, 1).astype(dtype)}
    return build_model(signature, f"c = Conv (x, w) scaled = Mul (c, s) {ending}", weights | constants)


def test_it_reports_the_measured_error(tmp_path):
    model = scaled_convolution("(float[N,8,H,W] x) => (float[N,32,?,?] y)", "y = Relu (scaled)")
    error = re.fullmatch(r"relative error (\S+) on random input, in 'y'", simplify(model, tmp_path))
    assert 0 < float(error[1]) < 1e-5
    assert simplify(model, tmp_path, "--no-check") is None


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(
            scaled_convolution(
                "(float[1,8,128,128] x) => (int8[1,32,126,126] y)",
                "y = QuantizeLinear (scaled, step, zero)",
                step=0.05,
                zero=np.int8(0),
            ),
            id="ties of a quantizer",
        ),
        pytest.param(
            scaled_convolution(
                "(float[1,8,64,64] x) => (float[1,50000] best, int64[1,50000] y)",
                "flat = Flatten (scaled) best, y = TopK (flat, k)",
                k=[50000],
            ),
            id="ties of a TopK",
        ),
    ],
)
def test_ties_raise_no_false_alarm(model, tmp_path):
    assert "rounding noise alone moves the original" in simplify(model, tmp_path)


def test_float16_is_checked(tmp_path):
    model = scaled_convolution("(float16[1,8,9,9] x) => (float16[1,32,7,7] y)", "y = Tanh (scaled)", np.float16)
    assert not simplify(model, tmp_path).startswith("not checked")


def test_ids_are_valid_and_sizes_fall_back_to_the_usual_ones(tmp_path):
    body = "rows = Gather (table, ids) placed = Add (rows, positions) y = Identity (placed)"
    rng = np.random.default_rng(6)
    constants = {"table": normal(rng, 2, 8), "positions": normal(rng, 64, 8)}
    model = build_model("(int64[N,L] ids) => (float[N,L,8] y)", body, constants)
    assert simplify(model, tmp_path) == "identical results on random input"


@pytest.mark.parametrize(
    ("signature", "body", "reason", "remedy"),
    [
        ("(float[] x) => (float[] y)", "y = Relu (x)", "'x' has no declared rank", "2x3"),
        ("(float[N,L] x) => (float[N,7] y)", "y = MatMul (x, w)", "does not run on random input", "1x7"),
        (
            "(float[4] x) => (float[4] y)",
            "y = RandomUniformLike (x)",
            "'y_node' (RandomUniformLike) gives random",
            None,
        ),
        ("(float[4] x) => (float[4] y)", "y = acme.Magic (x)", "is a custom or unsupported operator", None),
    ],
)
def test_it_says_when_it_cannot_check(signature, body, reason, remedy, tmp_path):
    model = build_model(signature, body, {"w": np.eye(7)})
    line = simplify(model, tmp_path)
    assert line.startswith("not checked: ")
    assert reason in line
    if remedy:
        assert simplify(model, tmp_path, "--opt-shape", remedy) == "identical results on random input"


def counting_loop(trips):
    body = """
        y, steps = Loop (trips, always, x) <
        body = step (int64 i, bool go, float[4] v) => (bool on, float[4] w, float[4] s) {
            on = Identity (go)
            w = Neg (v)
            s = Abs (v)
        }>
    """
    return build_model("(float[4] x) => (float[4] y, float[?,4] steps)", body, {"trips": trips, "always": True})


@pytest.mark.parametrize(("trips", "line"), [(0, "identical"), (3, "identical"), (2**40, "still looping")])
def test_loops_are_checked_unless_they_seem_endless(trips, line, tmp_path):
    assert line in simplify(counting_loop(trips), tmp_path)


def test_it_keeps_names_metadata_and_opset(tmp_path):
    model = small_network()
    model.doc_string = "A small network"
    onnx.helper.set_model_props(model, {"classes": "10"})
    simplify(model, tmp_path)
    result = onnx.load(tmp_path / "simple.onnx")
    for part in ("doc_string", "metadata_props", "opset_import"):
        assert getattr(result, part) == getattr(model, part)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)


def test_a_model_that_could_only_grow_is_kept(tmp_path):
    """From opset 7 on, this takes an Unsqueeze too."""
    model = build_model("(float[2,3,4] x, float[3] b) => (float[2,3,4] y)", "y = Add <broadcast = 1, axis = 1> (x, b)")
    model.opset_import[0].version = 6
    simplify(model, tmp_path)
    assert onnx.load(tmp_path / "simple.onnx") == model

    simplify(model, tmp_path, "--opset", 13)
    inputs = {"x": normal(np.random.default_rng(1), 2, 3, 4), "b": np.float32([1, 2, 3])}
    expected = {"y": inputs["x"] + inputs["b"][:, None]}
    assert_close(run_onnx_reference(tmp_path / "simple.onnx", inputs), expected, FLOAT_DB)


def test_a_fusion_that_the_opset_would_spell_at_greater_length_is_dropped(tmp_path):
    body = """
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub (x, mean)
        squares = Mul (centred, centred)
        variance = ReduceMean <axes = [-1]> (squares)
        padded = Add (variance, epsilon)
        deviation = Sqrt (padded)
        y = Div (centred, deviation)
    """
    model = build_model("(float[N,8] x) => (float[N,8] y)", body, {"epsilon": 1e-5})
    simplify(model, tmp_path)
    assert len(operators(tmp_path / "simple.onnx")) <= 7
    inputs = {"x": normal(np.random.default_rng(1), 3, 8)}
    expected = run_onnxruntime(tmp_path / "model.onnx", inputs)
    assert_close(run_onnxruntime(tmp_path / "simple.onnx", inputs), expected, FLOAT_DB)


def test_it_checks_from_a_pipe_to_a_device():
    command = [PROGRAM, "simplify", "/dev/stdin", "-o", os.devnull]
    result = subprocess.run(command, input=small_network().SerializeToString(), capture_output=True, check=True)
    assert b"on random input" in result.stdout


@pytest.mark.parametrize("command", ["simplify", "compile"])
def test_external_data_is_counted_and_never_overwritten(command, tmp_path):
    model, weights = tmp_path / "model.onnx", tmp_path / "weights.bin"
    onnx.save(small_network(), model, save_as_external_data=True, location=weights.name, size_threshold=0)
    before = weights.read_bytes()
    assert "would overwrite" in error_of(command, model, "-o", weights, status=WRONG_USAGE)
    assert weights.read_bytes() == before
    assert edgewise_json("inspect", model)["file_bytes"] == model.stat().st_size + len(before)

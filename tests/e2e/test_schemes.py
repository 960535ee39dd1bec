"""Schemes, range methods, and conversion of quantized models to another scheme or to float."""

import numpy as np
import onnxruntime
import pytest
from onnxruntime import quantization

import onnx
from benchmarks.peers.onnx_runtime import SampleReader
from tests.e2e.graphs import HELD_OUT, SAMPLES, build_model, normal, save_model
from tests.e2e.support import (
    QDQ_DB,
    WRONG_USAGE,
    assert_close,
    compile_engine,
    constants_of,
    edgewise,
    error_of,
    int8_share,
    operators,
    quantize,
    run,
    run_onnxruntime,
)

FLOAT_OPERATORS = {"Conv", "Relu", "Add", "GlobalAveragePool", "Flatten", "Gemm", "MatMul", "Reshape"}


def parameters_of(model, kind):
    """The scale and the zero point of each activation, or of each weight."""
    constants = constants_of(model)
    nodes = onnx.load(model).graph.node
    if kind == "activations":
        chosen = [node for node in nodes if node.op_type == "QuantizeLinear"]
    else:
        chosen = [node for node in nodes if node.input[0] in constants and constants[node.input[0]].ndim > 1]
    assert chosen
    return [(constants[node.input[1]], constants[node.input[2]]) for node in chosen]


def is_symmetric(model):
    return all(zero.dtype == np.int8 and zero == 0 for _, zero in parameters_of(model, "activations"))


def is_per_tensor(model):
    return all(scale.ndim == 0 for scale, _ in parameters_of(model, "weights"))


def has_powers_of_two(model):
    pairs = parameters_of(model, "activations") + parameters_of(model, "weights")
    return all(np.all(np.frexp(scale)[0] == 0.5) for scale, _ in pairs)


def has_4_bit_weights(model):
    return all(zero.dtype.name == "int4" for _, zero in parameters_of(model, "weights"))


TRAITS = {
    "symmetric": is_symmetric,
    "per-tensor": is_per_tensor,
    "power-of-two": has_powers_of_two,
    "4-bit": has_4_bit_weights,
}
SCHEMES = [
    ("asymmetric,per-channel", 30),
    ("symmetric", 30),
    ("per-tensor", 30),
    ("power-of-two", 30),
    ("4-bit", 20),
    ("symmetric,per-tensor,power-of-two", 25),
]


def assert_scheme(model, words):
    assert {word for word, holds in TRAITS.items() if holds(model)} == set(words.split(",")) & set(TRAITS)


def convert(command, model, *flags):
    converted = model.with_name("converted.onnx")
    edgewise(command, model, *flags, "-o", converted)
    onnx.checker.check_model(converted, full_check=True)
    return converted


@pytest.mark.parametrize(("words", "least_db"), SCHEMES)
def test_a_scheme_is_written_and_runs(words, least_db, network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "int8.onnx", samples, "--scheme", words)
    assert_scheme(quantized, words)
    in_onnxruntime = run_onnxruntime(quantized, HELD_OUT)
    assert_close(in_onnxruntime, run_onnxruntime(network, HELD_OUT), least_db)
    engine = compile_engine(quantized, tmp_path / "int8.engine")
    assert int8_share(engine) == 1
    assert_close(run(engine, HELD_OUT), in_onnxruntime, QDQ_DB)


def run_openvino(model, inputs):
    import openvino  # only the slow tests install it

    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return {port.any_name: array for port, array in compiled(inputs).items()}


def run_optimizing_onnxruntime(model, inputs):
    return {"y": onnxruntime.InferenceSession(model).run(None, inputs)[0]}


@pytest.mark.parametrize(
    "run_in_peer", [run_optimizing_onnxruntime, pytest.param(run_openvino, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("words", "least_db"), SCHEMES)
def test_peers_run_it_with_their_integer_kernels(run_in_peer, words, least_db, network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "int8.onnx", samples, "--scheme", words)
    assert_close(run_in_peer(quantized, HELD_OUT), run_onnxruntime(network, HELD_OUT), least_db)


@pytest.mark.parametrize(("words", "is_bounded"), [("bounded-sums", True), ("full-range", False)])
def test_pairs_of_weights_are_bounded(words, is_bounded, network, samples, tmp_path):
    constants = constants_of(quantize(network, tmp_path / "int8.onnx", samples, "--scheme", words))
    pairs = constants["pointwise_weight_quantized"].astype(int).reshape(-1, 2)
    assert (np.abs(pairs.sum(axis=1)).max() <= 128) == is_bounded


def test_a_batch_of_weights_runs_in_optimizing_onnxruntime(tmp_path):
    rng = np.random.default_rng(0)
    model = build_model(
        "(float[6,9,8] x) => (float[6,9,5] y)", "y = MatMul (x, w)", {"w": np.eye(8, 5) * normal(rng, 6, 1, 5)}
    )
    model, inputs = save_model(model, tmp_path / "model.onnx"), {"x": rng.uniform(-1, 1, (6, 9, 8)).astype(np.float32)}
    quantized = quantize(model, tmp_path / "int8.onnx", "random")
    assert_close(run_optimizing_onnxruntime(quantized, inputs), run_onnxruntime(model, inputs), 30)


def test_each_range_method_is_accurate_in_its_own_way(network, samples, tmp_path):
    scales = set()
    for method in ("headroom", "minmax", "percentile", "entropy", "mse"):
        quantized = quantize(network, tmp_path / "int8.onnx", samples, "--ranges", method)
        assert_close(run_onnxruntime(quantized, HELD_OUT), run_onnxruntime(network, HELD_OUT), 25)
        scales.add(tuple(float(scale) for scale, _ in parameters_of(quantized, "activations")))
    assert len(scales) == 5


@pytest.fixture(params=["QDQ", "QOperator", "dynamic"])
def foreign(request, network):
    """ONNX Runtime's quantizer drops each Relu that a zero point implies."""
    path = network.with_name("foreign.onnx")
    unsigned = quantization.QuantType.QUInt8
    if request.param == "dynamic":
        quantization.quantize_dynamic(network, path, weight_type=unsigned)
        return path
    reader = SampleReader([{"x": SAMPLES}])
    quantization.quantize_static(
        network, path, reader, quantization.QuantFormat[request.param], activation_type=unsigned, weight_type=unsigned
    )
    assert "Relu" not in operators(path)
    return path


def test_every_dialect_goes_back_to_float_with_its_relus(foreign, network):
    restored = convert("dequantize", foreign)
    assert set(operators(restored)) <= FLOAT_OPERATORS
    assert operators(restored).count("Relu") == 2
    assert_close(run_onnxruntime(restored, HELD_OUT), run_onnxruntime(network, HELD_OUT), 30)


def test_every_dialect_is_calibrated_anew_in_another_scheme(foreign, network, samples):
    plan = foreign.with_name("plan.json")
    converted = convert("quantize", foreign, "--scheme", "symmetric", "--calib", samples, "--plan-out", plan)
    assert_scheme(converted, "symmetric")
    assert converted.read_bytes() == convert("quantize", foreign, "--plan", plan).read_bytes()
    assert_close(run_onnxruntime(converted, HELD_OUT), run_onnxruntime(network, HELD_OUT), 28)


@pytest.mark.parametrize("foreign", ["QDQ", "QOperator"], indirect=True)
@pytest.mark.parametrize("words", ["symmetric", "symmetric,per-tensor,power-of-two"])
def test_a_static_model_converts_without_data(foreign, words, network):
    converted = convert("quantize", foreign, "--scheme", words)
    assert_scheme(converted, words)
    assert operators(converted).count("Relu") == 2
    assert_close(run_onnxruntime(converted, HELD_OUT), run_onnxruntime(network, HELD_OUT), 22)
    assert int8_share(compile_engine(converted, converted.with_suffix(".engine"))) == 1


@pytest.mark.parametrize(("floats", "zero_point"), [("float16", np.uint8(100)), ("float", np.uint16(30000))])
def test_other_types_convert_too(floats, zero_point, tmp_path):
    dtype = np.float16 if floats == "float16" else np.float32
    constants = {
        "s": dtype(2 / float(zero_point)),
        "z": zero_point,
        "w": normal(np.random.default_rng(0), 8, 8).astype(dtype),
    }
    body = "q = QuantizeLinear (x, s, z)  d = DequantizeLinear (q, s, z)  y = MatMul (d, w)"
    model = save_model(build_model(f"({floats}[4,8] x) => ({floats}[4,8] y)", body, constants, 21), tmp_path / "m.onnx")
    engine = compile_engine(model, tmp_path / "int8.engine", "--scheme", "symmetric")
    assert int8_share(engine) == 1
    assert_close(run(engine, "random"), run(model, "random", "--reference"), 30)


def one_pair(folder, scale, zero_point, between=""):
    body = f"a = Neg (x)  q = QuantizeLinear (a, s, z)  {between or 'm = Identity (q)'}  y = DequantizeLinear (m, s, z)"
    constants = {"s": np.float32(scale), "z": zero_point, "pads": [1, 0, 0, 0], "top": np.uint8(15)}
    return save_model(build_model("(float[4,50] x) => (float[A,B] y)", body, constants), folder / "pair.onnx")


@pytest.mark.parametrize(
    ("scale", "zero_point", "flags", "bounds"),
    [
        (0.02, np.uint8(0), [], (0, np.inf)),
        (0.02, np.int8(-128), [], (0, np.inf)),
        (6 / 255, np.uint8(0), [], (0, 6)),
        (2 / 255, np.uint8(128), [], (-1, 1)),
        (0.02, np.uint8(100), [], (-np.inf, np.inf)),
        (0.02, np.uint8(100), ["--keep-clipping"], (-2, 3.1)),
    ],
)
def test_the_clip_that_a_range_implies_returns(scale, zero_point, flags, bounds, tmp_path):
    x = 5 * normal(np.random.default_rng(0), 4, 50)
    restored = convert("dequantize", one_pair(tmp_path, scale, zero_point), *flags)
    np.testing.assert_allclose(run_onnxruntime(restored, {"x": x})["y"], np.clip(-x, *bounds), atol=1e-6)


@pytest.mark.parametrize("between", ["m = Pad (q, pads)", "m = Transpose (q)", "m = Clip (q, z, top)"])
def test_nodes_on_codes_become_nodes_on_floats(between, tmp_path):
    inputs = {"x": normal(np.random.default_rng(0), 4, 50)}
    model = one_pair(tmp_path, 0.02, np.uint8(7), between)
    restored = convert("dequantize", model, "--keep-clipping")
    assert "QuantizeLinear" not in operators(restored)
    np.testing.assert_allclose(run_onnxruntime(restored, inputs)["y"], run_onnxruntime(model, inputs)["y"], atol=0.0101)


def test_codes_at_the_border_stay_and_are_named(tmp_path):
    model = build_model("(uint8[4] x) => (float[4] y)", "y = DequantizeLinear (x, s)", {"s": 0.5})
    result = edgewise("dequantize", save_model(model, tmp_path / "model.onnx"), "-o", tmp_path / "float.onnx")
    assert "'y_node'" in result.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--scheme", "symmetric"], "nothing to convert"),
        (["--scheme", "3-bit", "--calib", "random"], "'3-bit' is no part"),
        (["--scheme", "symmetric,asymmetric", "--calib", "random"], "contradicts"),
        (["--percentile", "99", "--calib", "random"], "needs --ranges percentile"),
        (["--ranges", "mse"], "needs --calib"),
    ],
)
def test_wrong_usage_is_explained(flags, words, network, tmp_path):
    assert words in error_of("compile", network, *flags, "-o", tmp_path / "x.engine", status=WRONG_USAGE)

"""The operators on codes, one at a time, in the forms that ONNX's suite and ONNX Runtime's quantizer leave out."""

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, int8_weights, normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    QDQ_DB,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise,
    error_of,
    int8_share,
    operators,
    quantize,
    run,
    run_onnx_reference,
    run_onnxruntime,
    save_arrays,
    simplify,
)

RNG = np.random.default_rng(0)
TYPE_NAMES = {"float32": "float"}


def codes(*shape, low=0, high=256):
    return RNG.integers(low, high, shape, np.uint8)


def scales(*shape):
    return RNG.uniform(0.01, 0.02, shape).astype(np.float32)


def write(folder, body, result, inputs, constants, opset=13):
    """`result` is the type of the output y."""
    ports = [
        f"{TYPE_NAMES.get(value.dtype.name, value.dtype.name)}{list(value.shape) or ''} {name}"
        for name, value in inputs.items()
    ]
    model = build_model(f"({', '.join(ports)}) => ({result} y)", body, constants, opset)
    model.ir_version = 10
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    return save_model(model, folder / "model.onnx")


def engine_of(model):
    return compile_engine(model, model.with_suffix(".engine"))


MATMUL = "MatMulInteger (a, b, za, zb)"
# Each has the operator, the result's shape, its inputs and its constants. Large codes give sums beyond 2^24.
INTEGER_PRODUCTS = {
    "stored": (MATMUL, "[5,9]", {"a": codes(5, 40)}, {"b": codes(40, 9), "za": codes(), "zb": codes(9)}),
    "computed zero point": (
        MATMUL,
        "[2,5,9]",
        {"a": codes(2, 5, 40), "za": codes()},
        {"b": codes(40, 9), "zb": codes(9)},
    ),
    "all computed": (
        MATMUL,
        "[2,5,9]",
        {"a": codes(2, 5, 40), "b": codes(2, 40, 9), "za": codes(2, 5, 1), "zb": codes(2, 1, 9)},
        {},
    ),
    "long stored": (
        MATMUL,
        "[3,7]",
        {"a": codes(3, 2001, low=240), "za": codes(high=9)},
        {"b": codes(2001, 7, low=240), "zb": np.uint8(3)},
    ),
    "long computed": (
        MATMUL,
        "[3,7]",
        {"a": codes(3, 1100, low=240), "b": codes(1100, 7, low=240), "za": codes(high=9), "zb": codes(high=9)},
        {},
    ),
    "padded": (
        "ConvInteger <pads = [2, 0, 1, 3], strides = [2, 1], dilations = [1, 2], group = 2> (a, b, za, zb)",
        "[2,6,4,7]",
        {"a": codes(2, 4, 7, 8), "za": codes()},
        {"b": codes(6, 2, 3, 3), "zb": codes()},
    ),
    "padded to the same, computed weights": (
        'ConvInteger <auto_pad = "SAME_LOWER", strides = [2, 2]> (a, b, za, zb)',
        "[1,5,4,4]",
        {"a": codes(1, 3, 7, 8), "za": codes(), "b": codes(5, 3, 3, 3)},
        {"zb": codes()},
    ),
    "long convolution": (
        "ConvInteger <pads = [1, 1, 1, 1]> (a, b, za)",
        "[1,4,3,3]",
        {"a": codes(1, 131, 3, 3, low=240), "za": codes(high=9)},
        {"b": codes(4, 131, 3, 3, low=240)},
    ),
}


@pytest.mark.parametrize("as_float", [False, True], ids=["int32", "float"])
@pytest.mark.parametrize("name", INTEGER_PRODUCTS)
def test_integer_products_are_exact_on_integer_layers(name, as_float, tmp_path):
    call, shape, inputs, constants = INTEGER_PRODUCTS[name]
    body = f"sums = {call}  y = Cast <to = 1> (sums)" if as_float else f"y = {call}"
    model = write(tmp_path, body, ("float" if as_float else "int32") + shape, inputs, constants)
    oracle = run_onnxruntime if "Conv" in call else run_onnx_reference
    engine = engine_of(model)
    assert_identical(run(engine, inputs), oracle(model, inputs))
    assert int8_share(engine) == 1


GRIDS = {"s": 0.02, "z": np.uint8(120), "t": 0.03, "u": np.uint8(131), "wide": 0.25}
MATRIX = {"b": codes(24, 9), "sb": scales(9), "zb": codes(9, low=110, high=140), "bias": normal(RNG, 9)}
ADDEND = RNG.integers(-9999, 9999, 9, np.int32)
NBITS = "MatMulNBits <K = 40, N = 6, block_size = 16, bits = {}> (x, b, sb{})"
ROWS = {"x": normal(RNG, 2, 3, 40)}
CONTRIB_OPERATORS = {
    "broadcast add": (
        "QLinearAdd (x, s, z, other, t, u, t, u)",
        "uint8[4,5]",
        {"x": codes(4, 5), "other": codes(5)},
        {},
    ),
    "leaky ReLU without a zero point": ("QLinearLeakyRelu (x, s, , t, u)", "uint8[4,5]", {"x": codes(4, 5)}, {}),
    "where": (
        "QLinearWhere (mask, x, s, z, other, t, u, t, z)",
        "uint8[4,5]",
        {"mask": codes(4, 5) > 128, "x": codes(4, 5), "other": codes(4, 5)},
        {},
    ),
    "old softmax": (
        "QLinearSoftmax <axis = 1, opset = 11> (x, s, z, step, zero)",
        "uint8[4,2,2]",
        {"x": codes(4, 2, 2)},
        {"step": 1 / 256, "zero": np.uint8(0)},
    ),
    "pool with channels last": (
        "QLinearAveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1, channels_last = 1>"
        " (x, s, z, t, u)",
        "uint8[1,5,6,4]",
        {"x": codes(1, 5, 6, 4)},
        {},
    ),
    "convolution with channels last": (
        "QLinearConv <channels_last = 1> (x, s, z, w, sw, u, wide, u, c)",
        "uint8[1,3,4,9]",
        {"x": codes(1, 5, 6, 4)},
        {"w": codes(9, 4, 3, 3), "sw": scales(9), "c": ADDEND},
    ),
    "gemm to float": (
        "QGemm <alpha = 0.5, transA = 1> (x, s, z, b, sb, zb, c)",
        "float[5,9]",
        {"x": codes(24, 5)},
        {**MATRIX, "c": ADDEND},
    ),
    "integers to float": (
        "MatMulIntegerToFloat (x, b, s, sb, z, zb, bias)",
        "float[2,5,9]",
        {"x": codes(2, 5, 24)},
        MATRIX,
    ),
    "dynamic": ("DynamicQuantizeMatMul (x, b, sb, zb, bias)", "float[5,9]", {"x": normal(RNG, 5, 24)}, MATRIX),
    "dynamic on zeros": (
        "DynamicQuantizeMatMul (x, b, sb, zb, bias)",
        "float[5,9]",
        {"x": np.zeros((5, 24), np.float32)},
        MATRIX,
    ),
    "2 bits": (NBITS.format(2, ""), "float[2,3,6]", ROWS, {"b": codes(6, 3, 4), "sb": scales(6, 3)}),
    "4 bits": (
        NBITS.format(4, ", zb, , bias"),
        "float[2,3,6]",
        ROWS,
        {"b": codes(6, 3, 8), "sb": scales(18), "zb": codes(6, 2), "bias": normal(RNG, 6)},
    ),
    "4 bits, float zero points": (
        NBITS.format(4, ", zb"),
        "float[2,3,6]",
        ROWS,
        {"b": codes(6, 3, 8), "sb": scales(6, 3), "zb": 8 + normal(RNG, 6, 3)},
    ),
    "4 bits, rows in any block": (
        "MatMulNBits <K = 32, N = 6, block_size = 16> (x, b, sb, , order)",
        "float[3,6]",
        {"x": normal(RNG, 3, 32)},
        {"b": codes(6, 2, 8), "sb": scales(6, 2), "order": RNG.integers(0, 2, 32, np.int32)},
    ),
    "8 bits": (
        NBITS.format(8, ", zb"),
        "float[2,3,6]",
        ROWS,
        {"b": codes(6, 3, 16), "sb": scales(6, 3), "zb": codes(6, 3)},
    ),
}


@pytest.mark.parametrize("name", CONTRIB_OPERATORS)
def test_operators_match_onnx_runtime(name, tmp_path):
    call, result, inputs, constants = CONTRIB_OPERATORS[name]
    model = write(tmp_path, f"y = com.microsoft.{call}", result, inputs, GRIDS | constants)
    expected = run_onnxruntime(model, inputs)
    simplified = simplify(model, tmp_path / "simplified.onnx")
    assert operators(simplified) == operators(model)
    assert_identical(run_onnxruntime(simplified, inputs), expected)
    for actual in (run(model, inputs, "--reference"), run(engine_of(model), inputs)):
        if result.startswith("float"):
            assert_close(actual, expected, FLOAT_DB)
        else:
            np.testing.assert_allclose(actual["y"].astype(int), expected["y"], atol=1)


def test_a_quantized_product_sums_exactly_and_saturates(tmp_path):
    """Its terms cancel, all but a few steps, which the rounding of dequantized factors would drown."""
    half = codes(1, 4000, low=128, high=255)
    x = np.concatenate([half, 256 - half.astype(int), [[129]]], axis=1).astype(np.uint8)
    w = np.tile(np.array([[3, 127, -128]], np.int8), (8001, 1))
    constants = {"s": 0.3, "z": np.uint8(128), "w": w, "t": 0.7, "zw": np.int8(0), "r": 0.105, "zy": np.int8(1)}
    model = write(tmp_path, "y = QLinearMatMul (x, s, z, w, t, zw, r, zy)", "int8[1,3]", {"x": x}, constants)
    expected = {"y": np.array([[7, 127, -128]], np.int8)}
    assert_identical(run(model, {"x": x}, "--reference"), expected)
    assert_identical(run(engine_of(model), {"x": x}), expected)


def test_a_quantized_product_takes_float8(tmp_path):
    float8 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.FLOAT8E4M3FN)
    body = """
        a = QuantizeLinear (x, half, zero)
        product = QLinearMatMul (a, half, zero, b, by_column, zero, half, zero)
        y = DequantizeLinear (product, half, zero)
    """
    x, b = (RNG.integers(-7, 8, shape).astype(np.float32) for shape in ((3, 5), (5, 2)))
    constants = {"half": 0.5, "zero": np.zeros((), float8), "b": b.astype(float8), "by_column": [0.25, 0.5]}
    model = write(tmp_path, body, "float[3,2]", {"x": x}, constants, opset=21)
    expected = {"y": (x @ b * [0.5, 1]).astype(float8).astype(np.float32) / 2}
    assert_identical(run(model, {"x": x}, "--reference"), expected)
    assert_identical(run(engine_of(model), {"x": x}), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("QLinearAdd (x, s, z, x)", "input 4 is missing"),
        ("QLinearSigmoid (x, sb, z, t, u)", "input 1 must be one number"),
        ("QLinearConcat <axis = 0> (s, z, x, s, z, x)", "input 6 is missing"),
        ("QGemm (x, s, z, b, sb, zb, bias)", "input 6 must be int32"),
        ("MatMulNBits <K = 24, N = 9, block_size = 16> (bias, b, sb)", "'K' must agree"),
        ("MatMulNBits <K = 9, N = 9, block_size = 16> (bias, b, sb)", "elements of input 1"),
        ("MatMulNBits <K = 9, N = 9, block_size = 0> (bias, b, sb)", "'block_size'"),
    ],
)
def test_bad_nodes_are_named(call, message, tmp_path):
    model = write(tmp_path, f"y = com.microsoft.{call}", "uint8[5,24]", {"x": codes(5, 24)}, GRIDS | MATRIX)
    error = error_of("compile", model, "-o", tmp_path / "model.engine")
    assert message in error
    assert "'y_node'" in error


def test_quantize_writes_standard_qdq(tmp_path):
    body = "q = QuantizeLinear (x, s, z)  y = com.microsoft.QGemm (q, s, z, b, sb, zb, c)"
    inputs = {"x": normal(RNG, 5, 24)}
    model = write(tmp_path, body, "float[5,9]", inputs, GRIDS | MATRIX | {"c": ADDEND})
    quantized = quantize(model, tmp_path / "qdq.onnx", save_arrays(inputs, tmp_path / "samples.npz"))
    assert set(operators(quantized)) == {"QuantizeLinear", "DequantizeLinear", "Gemm"}
    assert_close(run_onnxruntime(quantized, inputs), run_onnxruntime(model, inputs), FLOAT_DB)


@pytest.mark.parametrize(
    ("stored", "axis", "moves"),
    [
        ((8, 24, 1, 1), 0, "flat = Reshape (numbers, by_rows)  w = Transpose (flat)"),
        ((4, 6, 8), 2, "w = Reshape (numbers, by_columns)"),
        ((24, 2, 4), 1, "w = Reshape (numbers, by_columns)"),
    ],
)
def test_reshaped_weights_stay_in_int8(stored, axis, moves, tmp_path):
    body = f"""
        q = QuantizeLinear (x, s, z)
        rounded = DequantizeLinear (q, s, z)
        numbers = DequantizeLinear <axis = {axis}> (b, sb)
        {moves}
        y = MatMul (rounded, w)
    """
    inputs = {"x": normal(RNG, 5, 24)}
    constants = {"b": int8_weights(RNG, *stored), "sb": scales(stored[axis]), "by_rows": [8, 24], "by_columns": [24, 8]}
    model = write(tmp_path, body, "float[5,8]", inputs, GRIDS | constants)
    engine = tmp_path / "model.engine"
    assert "left in float" not in edgewise("compile", model, "-o", engine).stderr
    assert int8_share(engine) == 1
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), FLOAT_DB)


def test_a_float16_qdq_model_runs_in_int8(tmp_path):
    body = """
        q = QuantizeLinear (x, s, z)
        rounded = DequantizeLinear (q, s, z)
        w = DequantizeLinear <axis = 0> (b, sb)
        features = Conv (rounded, w)
        feature_codes = QuantizeLinear (features, t, z)
        rounded_features = DequantizeLinear (feature_codes, t, z)
        y = Conv (rounded_features, w)
    """
    inputs = {"x": normal(RNG, 1, 8, 6, 6).astype(np.float16)}
    constants = {"s": np.float16(0.03), "t": np.float16(0.1), "z": np.uint8(128)}
    constants |= {"b": int8_weights(RNG, 8, 8, 1, 1), "sb": scales(8).astype(np.float16)}
    model = write(tmp_path, body, "float16[1,8,6,6]", inputs, constants, opset=21)
    engine = tmp_path / "model.engine"
    assert "slow reference" not in edgewise("compile", model, "-o", engine).stderr
    assert int8_share(engine) == 1
    assert_close(run(engine, inputs), run_onnx_reference(model, inputs), QDQ_DB)

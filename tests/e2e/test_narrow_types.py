"""The types of 8 bits and fewer, against ONNX's reference, over every float16 there is."""

import numpy as np
import pytest

import onnx
from onnx import TensorProto
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import assert_identical, compile_engine, error_of, run, run_onnx_reference, simplify

HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)
FINITE = HALVES[np.isfinite(HALVES)]
FLOAT8 = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
PACKED = ["FLOAT4E2M1", "INT4", "UINT4", "INT2", "UINT2"]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def write(folder, body, x, constants=None, opset=25):
    kind = "float16" if x.dtype == np.float16 else "float"
    model = build_model(f"({kind}[N] x) => (float[N] y)", body, constants, opset)
    model.ir_version = 13
    return save_model(model, folder / "model.onnx")


def check(model, x, expected=None):
    expected = expected or run_onnx_reference(model, {"x": x})
    assert_identical(run(model, {"x": x}, "--reference"), expected)
    simplified = simplify(model, model.with_name("simplified.onnx"))
    assert_identical(run(compile_engine(simplified, model.with_suffix(".engine")), {"x": x}), expected)


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("name", [*FLOAT8, "FLOAT4E2M1"])
def test_floats_round_as_in_onnx(name, saturate, tmp_path):
    body = f"narrow = Cast <to = {getattr(TensorProto, name)}, saturate = {saturate}> (x)  y = Cast <to = 1> (narrow)"
    check(write(tmp_path, body, HALVES), HALVES)


@pytest.mark.parametrize(
    ("mode", "saturate", "expected"),
    [
        ("up", 1, [2.0**-127, 1, 2, 2, 2, 2.0**127, 2.0**127, np.nan]),
        ("down", 1, [2.0**-127, 1, 1, 1, 1, 2.0**127, 2.0**127, np.nan]),
        ("nearest", 0, [np.nan, 1, 1, 2, 2, np.nan, np.nan, np.nan]),
    ],
)
def test_powers_of_two_follow_the_standards_table(mode, saturate, expected, tmp_path):
    x = np.array([0, 1, 1.25, 1.5, 1.75, 3e38, np.inf, np.nan], np.float32)
    body = f'power = Cast <to = 24, round_mode = "{mode}", saturate = {saturate}> (x)  y = Cast <to = 1> (power)'
    check(write(tmp_path, body, x), x, {"y": np.array(expected, np.float32)})


@pytest.mark.parametrize("raw", [False, True], ids=["int32_data", "raw_data"])
@pytest.mark.parametrize("name", FLOAT8 + PACKED)
def test_stored_codes_survive_simplify(name, raw, tmp_path):
    code = getattr(TensorProto, name)
    values = np.array([1, 0, -2, 3, -1, 1, 6], np.float32).astype(onnx.helper.tensor_dtype_to_np_dtype(code))
    x = np.ones(7, np.float32)
    path = write(tmp_path, "w = DequantizeLinear (codes, scale)  y = Mul (x, w)", x, {"scale": 0.5})
    model = onnx.load(path)
    stored = (
        onnx.numpy_helper.from_array(values, "codes") if raw else onnx.helper.make_tensor("codes", code, [7], values)
    )
    model.graph.initializer.append(stored)
    check(save_model(model, path), x, {"y": values.astype(np.float32) / 2})


@pytest.mark.parametrize(
    ("dtype", "attributes", "division", "zero_point"),
    [
        (np.float16, "", np.float16, np.uint8(100)),
        (np.float16, "", np.float16, np.int16(0)),
        (np.float16, "<precision = 1>", np.float32, np.int8(0)),
        (np.float32, "<precision = 10>", np.float16, np.uint8(100)),
        (np.float32, "<precision = 11>", np.float64, np.uint8(100)),
    ],
)
def test_quantizing_divides_in_the_precision_asked_for(dtype, attributes, division, zero_point, tmp_path):
    x, scale = FINITE[np.abs(FINITE) < 500].astype(dtype), dtype(0.037)
    body = f"codes = QuantizeLinear {attributes} (x, scale, zero_point)  y = Cast <to = 1> (codes)"
    steps = np.rint(x.astype(division) / division(scale)).astype(np.float32)
    limits = np.iinfo(zero_point.dtype)
    expected = {"y": np.clip(steps + zero_point, limits.min, limits.max)}
    check(write(tmp_path, body, x, {"scale": scale, "zero_point": zero_point}), x, expected)


def test_the_bits_of_a_float16_are_not_widened(tmp_path):
    body = "bits = BitCast <to = 4> (x)  y = Cast <to = 1> (bits)"
    check(write(tmp_path, body, HALVES, opset=26), HALVES, {"y": np.arange(2**16, dtype=np.float32)})


def test_a_bit_cast_keeps_the_width(tmp_path):
    model = write(tmp_path, "y = BitCast <to = 1> (x)", HALVES, opset=26)
    assert "float16 has 16 bits and float32 has 32" in error_of("compile", model, "-o", tmp_path / "model.engine")


@pytest.mark.parametrize(("name", "needed"), [("FLOAT8E5M2", 19), ("INT4", 21), ("FLOAT4E2M1", 23), ("UINT2", 25)])
def test_a_type_needs_its_opset(name, needed, tmp_path):
    model = write(
        tmp_path, f"narrow = Cast <to = {getattr(TensorProto, name)}> (x)  y = Cast <to = 1> (narrow)", HALVES
    )
    simplify(model, tmp_path / "lowest.onnx", "--opset", needed)
    assert f"opset {needed}" in error_of("simplify", model, "--opset", needed - 1, "-o", tmp_path / "lower.onnx")

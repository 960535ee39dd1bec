"""The five full-size cases of benchmarks/cases, compiled as they are."""

import functools
import os
import subprocess
import sys

import numpy as np
import pytest

import onnx
from benchmarks.cases.cache import cached_case
from tests.e2e.support import (
    FLOAT_DB,
    ROOT,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    int8_share,
    load_arrays,
    operators,
    quantize,
    run,
    run_onnxruntime,
    simplify,
)

pytestmark = pytest.mark.large

# The worst output of ONNX Runtime 1.24.2's static quantizer: per-channel, min-max, with its optimiser off.
ONNXRUNTIME_INT8_DB = {"sparse4d_head": 23.5, "mobilenet_v2_padded": 19.3, "resnet18_v2": 32.1, "fastpose_opset6": 20.9}
FLOAT_CASES = list(ONNXRUNTIME_INT8_DB)
INT8_DB = {name: figure - 1 for name, figure in ONNXRUNTIME_INT8_DB.items()} | {"coordconv_qat": 26}

# As the builders count them.
MACS = {
    "sparse4d_head": 1_302_912_000,
    "mobilenet_v2_padded": 300_775_552,
    "resnet18_v2": 1_814_073_344,
    "fastpose_opset6": 15_959_326_720,
    "coordconv_qat": 15_704_422,
}


def model_of(name):
    return cached_case(name) / "model.onnx"


def arrays_of(name, kind):
    return load_arrays(cached_case(name) / f"{kind}.npz")


def first_two_samples(name):
    return {input_name: samples[:2] for input_name, samples in arrays_of(name, "calib").items()}


@pytest.fixture(scope="module")
def int8_engine(tmp_path_factory):
    """Compiles each case once, when a test first asks for it."""
    folder = tmp_path_factory.mktemp("int8")

    @functools.cache
    def compile_case(name):
        return compile_engine(model_of(name), folder / f"{name}.engine", "--calib", cached_case(name) / "calib.npz")

    return compile_case


@pytest.mark.parametrize("name", FLOAT_CASES)
def test_float_engine(name, tmp_path):
    engine = compile_engine(model_of(name), tmp_path / "float.engine")
    assert int8_share(engine) == 0
    assert_close(run(engine, arrays_of(name, "input")), arrays_of(name, "expected"), FLOAT_DB)


@pytest.mark.parametrize("name", INT8_DB)
def test_int8_engine_is_accurate(name, int8_engine):
    assert_close(run(int8_engine(name), arrays_of(name, "input")), arrays_of(name, "expected"), INT8_DB[name])


@pytest.mark.parametrize("name", INT8_DB)
def test_int8_engine_does_its_work_in_int8(name, int8_engine):
    macs = edgewise_json("inspect", int8_engine(name))["macs"]
    # Not exact, because CoordConv's two outer products of constants may fold away.
    assert macs["total"] == pytest.approx(MACS[name], rel=0.01)
    assert macs["int8"] >= 0.9 * macs["total"]


@pytest.mark.parametrize("name", INT8_DB)
def test_int8_result_is_the_same_on_any_thread_count(name, int8_engine):
    engine = int8_engine(name)
    inputs = arrays_of(name, "input")
    assert_identical(run(engine, inputs, "--threads", 3), run(engine, inputs, "--threads", 1))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] if name == "fastpose_opset6" else []) for name in INT8_DB]
)
def test_int8_result_is_the_same_on_every_instruction_set(name, int8_engine):
    engine = int8_engine(name)
    inputs = arrays_of(name, "input")
    refusal = error_of("run", engine, "--input", "random", "--isa", "unknown", status=2)
    others = refusal.partition("--isa takes")[2].replace(",", " ").split()
    others.remove("portable")
    expected = run(engine, inputs, "--isa", "portable")
    for instruction_set in others:
        assert_identical(run(engine, inputs, "--isa", instruction_set), expected)


def test_coordconv_needs_no_calibration_and_says_that_it_quantizes_the_weights(tmp_path):
    engine = tmp_path / "int8.engine"
    result = edgewise("compile", model_of("coordconv_qat"), "-o", engine)
    assert "weights" in result.stdout + result.stderr
    assert int8_share(engine) >= 0.9
    outputs = run(engine, arrays_of("coordconv_qat", "input"))
    assert_close(outputs, arrays_of("coordconv_qat", "expected"), INT8_DB["coordconv_qat"])


def test_coordconv_runs_at_batch_1_and_2_from_one_engine(tmp_path):
    shapes = ["--min-shape", "input_1=1x224x224x1", "--opt-shape", "input_1=1x224x224x1"]
    shapes += ["--max-shape", "input_1=2x224x224x1"]
    engine = compile_engine(model_of("coordconv_qat"), tmp_path / "range.engine", *shapes)
    held_out = arrays_of("coordconv_qat", "input")["input_1"]
    other = arrays_of("coordconv_qat", "calib")["input_1"][:1]

    singles = [run(engine, {"input_1": image}) for image in (held_out, other)]
    pair = run(engine, {"input_1": np.concatenate([held_out, other])})
    assert_close(singles[0], arrays_of("coordconv_qat", "expected"), INT8_DB["coordconv_qat"])
    assert_close(pair, {"dense": np.concatenate([single["dense"] for single in singles])}, FLOAT_DB)


def test_mobilenet_simplifies_to_100_nodes_with_its_batch_open(tmp_path):
    name = "mobilenet_v2_padded"
    simplified = simplify(model_of(name), tmp_path / "simple.onnx")
    assert len(operators(model_of(name))) == 1054
    assert len(operators(simplified)) <= 100

    graph = onnx.load(simplified).graph
    batches = [value.type.tensor_type.shape.dim[0].dim_param for value in (*graph.input, *graph.output)]
    assert batches == ["batch_size", "batch_size"]
    pair = first_two_samples(name)
    assert_close(run_onnxruntime(simplified, pair), run_onnxruntime(model_of(name), pair), FLOAT_DB)


def test_sparse4d_simplifies_to_eight_layer_norms(tmp_path):
    name = "sparse4d_head"
    simplified = simplify(model_of(name), tmp_path / "simple.onnx", "--opset", 17)
    assert operators(simplified).count("LayerNormalization") == 8
    assert_close(run_onnxruntime(simplified, arrays_of(name, "input")), arrays_of(name, "expected"), FLOAT_DB)


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOAT_CASES)
def test_reference_interpreter(name):
    assert_close(run(model_of(name), arrays_of(name, "input"), "--reference"), arrays_of(name, "expected"), FLOAT_DB)


@pytest.mark.slow
@pytest.mark.parametrize("name", FLOAT_CASES)
def test_quantized_model_is_accurate_in_onnxruntime(name, tmp_path):
    quantized = quantize(model_of(name), tmp_path / "int8.onnx", cached_case(name) / "calib.npz")
    assert_close(run_onnxruntime(quantized, arrays_of(name, "input")), arrays_of(name, "expected"), INT8_DB[name])


def test_a_case_is_the_same_model_whichever_kernels_blas_takes(tmp_path):
    command = [sys.executable, "-m", "benchmarks.cases", tmp_path, "coordconv_qat"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}, check=True)
    assert (tmp_path / "coordconv_qat" / "model.onnx").read_bytes() == model_of("coordconv_qat").read_bytes()

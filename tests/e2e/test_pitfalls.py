"""Small graphs on which other tools went wrong: first every way of running them, then each one's own claim."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import onnx
from tests.e2e import float_pitfalls, qdq_pitfalls
from tests.e2e.graphs import normal, save_model
from tests.e2e.support import (
    FLOAT_DB,
    QDQ_DB,
    assert_close,
    compile_engine,
    edgewise_json,
    error_of,
    int8_share,
    operators,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    shape_text,
    simplify,
    sqnr_db,
)

# A few int8 layers on well-behaved data reach 30 to 40 dB; the faults that these graphs provoke leave 10 or less.
CALIBRATED_DB = 25

WAYS_TO_RUN = [pytest.param([], id="fast"), pytest.param(["--isa", "portable"], id="portable")]


class Written(NamedTuple):
    model: Path
    inputs: dict
    oracle: Callable
    expected: dict
    above_db: float

    def beside(self, name):
        return self.model.with_name(name)

    def compile(self, *flags):
        for name, array in self.inputs.items():
            flags += ("--shape", shape_text(name, array.shape))
        return compile_engine(self.model, self.beside("model.engine"), *flags)

    def calibration(self):
        """The test's input and its mirror image: nothing is clipped, so all the error is the quantizer's."""
        samples = {name: np.concatenate([array, -array]) for name, array in self.inputs.items()}
        return save_arrays(samples, self.beside("calib.npz"))


def write(build, folder):
    model, inputs, oracle = build(np.random.default_rng(0))
    path = save_model(model, folder / "model.onnx")
    above_db = QDQ_DB if build in qdq_pitfalls.ALL else FLOAT_DB
    return Written(path, inputs, oracle, oracle(path, inputs), above_db)


def name_of(build):
    return build.__name__


@pytest.fixture(params=float_pitfalls.ALL + qdq_pitfalls.ALL, ids=name_of)
def pitfall(request, tmp_path):
    return write(request.param, tmp_path)


def test_reference_interpreter(pitfall):
    assert_close(run(pitfall.model, pitfall.inputs, "--reference"), pitfall.expected, pitfall.above_db)


def test_run_model(pitfall):
    assert_close(run(pitfall.model, pitfall.inputs), pitfall.expected, pitfall.above_db)


def test_simplified_model(pitfall):
    simplified = simplify(pitfall.model, pitfall.beside("simple.onnx"))
    assert_close(pitfall.oracle(simplified, pitfall.inputs), pitfall.expected, pitfall.above_db)
    assert_close(run(simplified, pitfall.inputs), pitfall.expected, pitfall.above_db)


@pytest.mark.parametrize("flags", WAYS_TO_RUN)
def test_engine(pitfall, flags):
    assert_close(run(pitfall.compile(), pitfall.inputs, *flags), pitfall.expected, pitfall.above_db)


@pytest.mark.parametrize("build", qdq_pitfalls.ALL, ids=name_of)
def test_every_qdq_dialect_runs_in_int8(build, tmp_path):
    assert int8_share(write(build, tmp_path).compile()) == 1


@pytest.mark.parametrize(
    "build",
    [
        float_pitfalls.bias_overflow,
        float_pitfalls.no_kernel_shape,
        float_pitfalls.relu_symmetric,
        float_pitfalls.signed_matmul,
        float_pitfalls.vta_not_resnet,
        float_pitfalls.yolo_head,
    ],
    ids=name_of,
)
def test_survives_calibration(build, tmp_path):
    pitfall = write(build, tmp_path)
    calibration = pitfall.calibration()
    quantized = quantize(pitfall.model, tmp_path / "int8.onnx", calibration)
    assert_close(run_onnxruntime(quantized, pitfall.inputs), pitfall.expected, CALIBRATED_DB)
    assert_close(run(pitfall.compile("--calib", calibration), pitfall.inputs), pitfall.expected, CALIBRATED_DB)


@pytest.mark.parametrize("flags", WAYS_TO_RUN)
@pytest.mark.parametrize(
    ("build", "total"),
    [(float_pitfalls.u8s8_matmul, 4 * 255 * 127), (qdq_pitfalls.u8s8_qdq_conv, 51.75)],
    ids=["matmul", "conv"],
)
def test_integer_sums_do_not_saturate(build, total, flags, tmp_path):
    pitfall = write(build, tmp_path)
    np.testing.assert_array_equal(run(pitfall.compile(), pitfall.inputs, *flags)["y"], total)


def test_scores_survive_beside_pixel_boxes(tmp_path):
    pitfall = write(float_pitfalls.yolo_head, tmp_path)
    engine = pitfall.compile("--calib", pitfall.calibration())
    quantized = quantize(pitfall.model, tmp_path / "int8.onnx", pitfall.calibration())
    assert int8_share(engine) == 1
    for outputs in (run(engine, pitfall.inputs), run_onnxruntime(quantized, pitfall.inputs)):
        assert sqnr_db(outputs["y"][:, 4:], pitfall.expected["y"][:, 4:]) > CALIBRATED_DB


def test_relu_survives_calibration(tmp_path):
    pitfall = write(float_pitfalls.relu_symmetric, tmp_path)
    engine = pitfall.compile("--calib", pitfall.calibration())
    assert run(engine, pitfall.inputs)["y"].min() == 0


@pytest.mark.parametrize(
    "build", [qdq_pitfalls.relu_under_symmetric_scale, qdq_pitfalls.relu_implied_by_zero_point], ids=name_of
)
def test_quantized_relu_clamps_at_zero(build, tmp_path):
    pitfall = write(build, tmp_path)
    assert run(pitfall.compile(), pitfall.inputs)["y"].min() == 0


def test_simplify_keeps_weights_quantized(tmp_path):
    pitfall = write(qdq_pitfalls.dq_weights, tmp_path)
    graph = onnx.load(simplify(pitfall.model, tmp_path / "simple.onnx")).graph
    weights = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer if len(tensor.dims) == 4]
    assert [weight.itemsize for weight in weights] == [1]


def test_zero_pad_is_not_folded_into_max_pool(tmp_path):
    pitfall = write(float_pitfalls.pad_maxpool, tmp_path)
    simplified = simplify(pitfall.model, tmp_path / "simple.onnx")
    assert "Pad" in operators(simplified)
    np.testing.assert_array_equal(run(simplified, pitfall.inputs)["y"], 0)


def test_ceil_mode_drops_a_window_that_starts_in_the_padding(tmp_path):
    pitfall = write(float_pitfalls.ceil_shape, tmp_path)
    assert edgewise_json("inspect", pitfall.compile())["outputs"][0]["shape"] == [1, 3, 1, 1]


def test_ceil_mode_does_not_count_beyond_the_padding(tmp_path):
    pitfall = write(float_pitfalls.ceil_divisor_op19, tmp_path)
    # The last window covers the input's corner, 16, and three padded cells.
    assert run(pitfall.compile(), pitfall.inputs)["y"][0, 0, -1, -1] == 16 / 4


def test_if_folds_away_under_a_symbolic_batch(tmp_path):
    pitfall = write(float_pitfalls.if_squeeze, tmp_path)
    simplified = simplify(pitfall.model, tmp_path / "simple.onnx")
    assert "If" not in operators(simplified)
    x = normal(np.random.default_rng(1), 3, 1, 8, 8)
    np.testing.assert_array_equal(run_onnxruntime(simplified, {"x": x})["y"], x[:, 0])


@pytest.mark.parametrize("flags", [[], ["--reference"]], ids=["fast", "reference"])
def test_running_a_baked_batch_at_another_names_the_node(flags, tmp_path):
    pitfall = write(float_pitfalls.baked_batch, tmp_path)
    pair = save_arrays({"x": np.zeros((2, 255, 4, 4), np.float32)}, tmp_path / "pair.npz")
    assert "y_node" in error_of("run", pitfall.model, "--input", pair, *flags)


def test_compiling_a_baked_batch_for_another_names_the_node(tmp_path):
    pitfall = write(float_pitfalls.baked_batch, tmp_path)
    assert "y_node" in error_of("compile", pitfall.model, "--shape", "x=2x255x4x4", "-o", tmp_path / "pair.engine")


def test_layernorm_is_recognised(tmp_path):
    pitfall = write(float_pitfalls.layernorm, tmp_path)
    simplified = simplify(pitfall.model, tmp_path / "simple.onnx", "--opset", 17)
    assert operators(simplified) == ["LayerNormalization"]
    assert_close(run_onnxruntime(simplified, pitfall.inputs), pitfall.expected, FLOAT_DB)

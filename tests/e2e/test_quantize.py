"""`quantize`, calibration data in its several forms, and plans."""

import json

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import HELD_OUT, SAMPLES
from tests.e2e.support import (
    QDQ_DB,
    assert_close,
    assert_identical,
    compile_engine,
    constants_of,
    int8_share,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
)

CALIBRATED_DB = 30


@pytest.fixture
def quantized(network, samples, tmp_path):
    return quantize(network, tmp_path / "int8.onnx", samples)


def outputs_after_compile(network, *flags):
    return run(compile_engine(network, network.with_suffix(".engine"), *flags), HELD_OUT)


def test_result_is_accurate_in_onnxruntime_with_its_batch_open(network, quantized):
    assert_close(run_onnxruntime(quantized, HELD_OUT), run_onnxruntime(network, HELD_OUT), CALIBRATED_DB)


def test_layers_keep_their_names(quantized):
    names = [node.name for node in onnx.load(quantized).graph.node if node.op_type == "Conv"]
    assert names == ["stem_node", "filtered_node", "mixed_node"]


def test_weights_are_int8_with_a_scale_per_channel(quantized):
    graph = onnx.load(quantized).graph
    constants = constants_of(quantized)
    producers = {node.output[0]: node for node in graph.node}
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    assert len(convolutions) == 3
    for convolution in convolutions:
        data, weight = (producers[name] for name in convolution.input[:2])
        assert data.op_type == weight.op_type == "DequantizeLinear"
        codes, scale = (constants[name] for name in weight.input[:2])
        assert codes.dtype == np.int8
        assert scale.shape == codes.shape[:1]


def test_result_compiles_to_int8_without_calibration(quantized, tmp_path):
    engine = compile_engine(quantized, tmp_path / "int8.engine")
    assert int8_share(engine) == 1
    assert_close(run(engine, HELD_OUT), run_onnxruntime(quantized, HELD_OUT), QDQ_DB)


def test_quantize_then_compile_matches_compile_with_calibration(network, samples, quantized):
    assert_close(outputs_after_compile(quantized), outputs_after_compile(network, "--calib", samples), QDQ_DB)


def test_a_saved_plan_replaces_calibration(network, samples, tmp_path):
    plan = tmp_path / "plan.json"
    calibrated = outputs_after_compile(network, "--calib", samples, "--plan-out", plan)
    assert json.loads(plan.read_text())
    assert_identical(outputs_after_compile(network, "--plan", plan), calibrated)


def test_an_array_and_a_folder_calibrate_like_an_archive(network, samples, tmp_path):
    np.save(tmp_path / "samples.npy", SAMPLES)
    folder = tmp_path / "samples"
    folder.mkdir()
    for index, sample in enumerate(SAMPLES):
        np.save(folder / f"{index:03}.npy", sample[None])

    expected = outputs_after_compile(network, "--calib", samples)
    assert_identical(outputs_after_compile(network, "--calib", tmp_path / "samples.npy"), expected)
    assert_identical(outputs_after_compile(network, "--calib", folder), expected)


def test_calib_count_leaves_later_samples_out(network, samples, tmp_path):
    with_outliers = save_arrays({"x": np.concatenate([SAMPLES, 100 * SAMPLES])}, tmp_path / "outliers.npz")
    limited = outputs_after_compile(network, "--calib", with_outliers, "--calib-count", len(SAMPLES))
    assert_identical(limited, outputs_after_compile(network, "--calib", samples))


def test_random_calibration_needs_no_other_flag(network, tmp_path):
    assert int8_share(compile_engine(network, tmp_path / "int8.engine", "--calib", "random")) == 1

"""Repairs for Akida keep the function, and its arithmetic can be evaluated. tests/vendors asks the tools too."""

import numpy as np
import pytest

from tests.e2e.graphs import HELD_OUT, SAMPLES, save_model
from tests.e2e.support import (
    DEMO,
    WRONG_USAGE,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise_json,
    error_of,
    load_arrays,
    quantize,
    run,
    run_onnxruntime,
)
from tests.e2e.vendors.akida_graphs import Net, graphs
from tests.e2e.vendors.exports import check, exact_export, export, rules_of

AKIDA = "akida-2"
GRAPHS = graphs()
INT8_DB = 25


@pytest.mark.parametrize("name", GRAPHS)
def test_an_export_keeps_the_function(name, tmp_path):
    model = save_model(GRAPHS[name], tmp_path / "model.onnx")
    report = check(model, AKIDA)
    result = exact_export(model, AKIDA, tmp_path)
    assert result.places.count("device") == 1
    assert ("host" in result.places) == (report.get("after_export", {}).get("host_nodes", 0) > 0)


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("kernel-1x3", "convolution"),
        ("kernel-5-stride-2", "convolution"),
        ("dilation", "convolution"),
        ("groups", "convolution"),
        ("average-pool", "pattern"),
        ("resize", "pattern"),
        ("pool-3-stride-2-pads-11", "max-pool"),
        ("pool-after-stride", "max-pool-layer"),
        ("pool-after-depthwise", "max-pool-layer"),
        ("pool-between-depthwise-and-relu", "max-pool-layer"),
        ("pool-last", "after-max-pool"),
        ("global-pool-12x13", "global-pool"),
        ("global-pool-after-depthwise", "global-pool-layer"),
        ("transposed-2-stride-2-pads-0", "transposed-conv"),
        ("input-skip", "one-input"),
    ],
)
def test_a_repair_keeps_the_layer_on_the_device(name, rule, tmp_path):
    model = save_model(GRAPHS[name], tmp_path / "model.onnx")
    assert rules_of(check(model, AKIDA)["obstacles"]) == {rule}
    assert export(model, AKIDA, tmp_path).places == ["device"]


@pytest.mark.parametrize("size", [15, 16])
@pytest.mark.parametrize(("window", "stride", "pad"), [(3, 1, 1), (3, 2, 1), (5, 1, 2), (5, 2, 2), (7, 1, 3)])
def test_a_large_max_pool_becomes_small_ones(size, window, stride, pad, tmp_path):
    net = Net(size).conv(3).relu().pool(window, stride, pads=(pad, pad)).conv(1)
    assert exact_export(save_model(net.model(), tmp_path / "model.onnx"), AKIDA, tmp_path).places == ["device"]


def test_the_samples_for_quantizeml_are_those_of_the_device_part(tmp_path, samples):
    net = Net(stem=False).op("Tanh").conv(3).relu().conv(1)
    result = export(save_model(net.model(), tmp_path / "model.onnx"), AKIDA, tmp_path, "--calib", samples)
    assert result.places == ["host", "device"]
    np.testing.assert_allclose(load_arrays(result.side_file(".calib.npz"))["samples"], np.tanh(SAMPLES), atol=1e-6)


def test_the_scheme_goes_through_a_standard_model(network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "akida.onnx", samples, "--target", AKIDA)
    direct = compile_engine(network, tmp_path / "direct.engine", "--target", AKIDA, "--calib", samples)
    one = {"x": HELD_OUT["x"][:1]}
    assert_identical(
        run(compile_engine(quantized, tmp_path / "later.engine", "--target", AKIDA), one), run(direct, one)
    )
    assert_close(run_onnxruntime(quantized, one), run_onnxruntime(network, one), INT8_DB)
    assert_close(run(direct, HELD_OUT), run_onnxruntime(network, HELD_OUT), INT8_DB)


def test_eval_predicts_the_accuracy(demo_float_engine, tmp_path):
    engine = compile_engine(
        DEMO / "model.onnx", tmp_path / "akida.engine", "--target", AKIDA, "--calib", DEMO / "calibration"
    )
    data = ["--input", DEMO / "test", "--labels", DEMO / "labels.csv"]
    assert edgewise_json("inspect", engine)["macs"]["int8"] > 0
    assert edgewise_json("eval", engine, *data)["top1"] == pytest.approx(
        edgewise_json("eval", demo_float_engine, *data)["top1"], abs=0.02
    )


@pytest.mark.parametrize("flags", [["--scheme", "per-tensor"], ["--min-sqnr", "30"], ["--plan-out", "plan.json"]])
def test_flags_of_the_other_quantizer_are_refused(flags, network, samples, tmp_path):
    command = ["compile", network, "--target", AKIDA, "--calib", samples, *flags, "-o", tmp_path / "akida.engine"]
    assert flags[0] in error_of(*command, status=WRONG_USAGE)

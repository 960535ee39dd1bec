"""`compare`: error by output and by layer, against what ONNX Runtime and NumPy find."""

import json

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import HELD_OUT, build_model, normal, save_model, small_network
from tests.e2e.support import (
    DEMO,
    WRONG_USAGE,
    compile_engine,
    edgewise,
    error_of,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    sqnr_db,
)

FOUND_SOMETHING = 1
EXACT = 999


@pytest.fixture
def held_out(tmp_path):
    return save_arrays(HELD_OUT, tmp_path / "held_out.npz")


def compare(first, second, data, *flags, status=0):
    return json.loads(edgewise("compare", first, second, "--input", data, *flags, "--json", status=status).stdout)


def by_name(report):
    return {layer["name"]: layer for layer in report["layers"]}


def changed(model, constant, change):
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == constant)
    tensor.CopyFrom(onnx.numpy_helper.from_array(change(onnx.numpy_helper.to_array(tensor)), constant))
    return model


def value_in(model, name, folder):
    model.graph.output.add(name=name)
    return run_onnxruntime(save_model(model, folder / "exposed.onnx"), HELD_OUT)[name]


def test_the_figure_is_that_of_the_engine_that_ships(network, samples, held_out, tmp_path):
    engine = compile_engine(network, tmp_path / "int8.engine", "--calib", samples)
    report = compare(network, engine, held_out)
    untraced = sqnr_db(run(engine, held_out)["y"], run(network, held_out)["y"])
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(untraced, abs=1e-9)
    layers = by_name(report)
    assert [name for name in layers if layers[name]["int8"]] == ["stem_node", "filtered_node", "mixed_node", "y_node"]
    assert layers["mixed_node"]["value"] == "features"
    assert all(25 < layer["accumulated_sqnr_db"] < 70 for layer in layers.values())
    assert layers["mixed_node"]["local_sqnr_db"] > layers["mixed_node"]["accumulated_sqnr_db"]


def test_a_fault_is_local_to_its_layer_and_that_is_named(network, held_out, tmp_path):
    def faulty():
        return changed(small_network(), "depthwise_weight", lambda weights: weights[..., ::-1] * 2)

    wrong = save_model(faulty(), tmp_path / "wrong.onnx")
    report = compare(network, wrong, held_out, status=FOUND_SOMETHING)
    layers = by_name(report)
    assert report["first_wrong_layer"] == "filtered_node"
    assert [name for name in layers if layers[name]["local_sqnr_db"] < 100] == ["filtered_node"]
    expected = sqnr_db(value_in(faulty(), "features", tmp_path), value_in(small_network(), "features", tmp_path))
    assert layers["mixed_node"]["accumulated_sqnr_db"] == pytest.approx(expected, abs=0.01)
    text = edgewise("compare", network, wrong, "--input", held_out, status=FOUND_SOMETHING).stdout
    assert "The first layer that goes wrong is 'filtered_node'" in text


def test_the_tolerance_decides_the_status(network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "int8.onnx", samples)
    report = compare(network, quantized, "random")
    assert report["first_wrong_layer"] is None
    assert "filtered_node" in by_name(report)
    compare(network, quantized, "random", "--min-sqnr", 80, status=FOUND_SOMETHING)


def test_channel_factors_are_undone_for_the_comparison(samples, held_out, tmp_path):
    widths = np.geomspace(1, 1e-3, 20, dtype=np.float32)
    model = changed(small_network(), "depthwise_weight", lambda weights: weights * widths[:, None, None, None])
    model = save_model(
        changed(model, "pointwise_weight", lambda weights: weights / widths[:, None, None]), tmp_path / "m.onnx"
    )
    plan = tmp_path / "plan.json"
    engine = compile_engine(model, tmp_path / "int8.engine", "--calib", samples, "--plan-out", plan)
    assert "filtered" in json.loads(plan.read_text())["channel_factors"]
    for quantized in (engine, quantize(model, tmp_path / "int8.onnx", samples)):
        layers = by_name(compare(model, quantized, held_out))
        assert min(layers[name]["local_sqnr_db"] for name in ("filtered_node", "mixed_node")) > 25


def test_two_engines(demo_float_engine, demo_int8_engine):
    report = compare(demo_float_engine, demo_int8_engine, DEMO / "calibration")
    assert any(layer["int8"] for layer in report["layers"])
    same = compare(demo_int8_engine, demo_int8_engine, DEMO / "calibration")
    assert {layer["accumulated_sqnr_db"] for layer in same["layers"]} == {EXACT}


def test_layers_within_a_branch_are_traced(tmp_path):
    body = """
        y = If (flag) <then_branch = taken () => (float[N,8] a) { a = MatMul (x, w) },
                       else_branch = skipped () => (float[N,8] b) { b = Neg (x) }>
    """
    rng = np.random.default_rng(0)
    model = build_model("(bool flag, float[N,8] x) => (float[N,8] y)", body, {"w": normal(rng, 8, 8)})
    model = save_model(model, tmp_path / "model.onnx")
    data = save_arrays({"flag": np.array(True), "x": normal(rng, 40, 8)}, tmp_path / "data.npz")
    engine = compile_engine(model, tmp_path / "int8.engine", "--calib", data, "--shape", "x=40x8")
    inner = [layer for layer in compare(model, engine, data)["layers"] if layer["depth"] == 1]
    assert [(layer["value"], layer["int8"], layer["local_sqnr_db"]) for layer in inner] == [("a", True, None)]


def test_outputs_of_other_shapes_fail(tmp_path):
    def selection(threshold):
        body = "big = Greater (x, limit)  kept = Compress (x, big)  y = Neg (kept)"
        model = build_model("(float[50] x) => (float[K] y)", body, {"limit": threshold})
        return save_model(model, tmp_path / f"{threshold}.onnx")

    report = compare(selection(0.0), selection(0.5), "random", "--min-sqnr", -100, status=FOUND_SOMETHING)
    assert report["outputs"][0]["shapes_differ"]


def test_a_missing_output_is_named(network, tmp_path):
    model = small_network()
    model.graph.output.add(name="features")
    assert "'features'" in error_of("compare", save_model(model, tmp_path / "two.onnx"), network, "--input", "random")


def test_one_file_is_too_few(network):
    assert "two files" in error_of("compare", network, "--input", "random", status=WRONG_USAGE)

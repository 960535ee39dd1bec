"""Fixed shapes, open batches and shape ranges."""

import numpy as np
import pytest

from tests.e2e.graphs import build_model, normal, save_model, small_network
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise_json,
    error_of,
    int8_share,
    run,
    run_onnxruntime,
    save_arrays,
)

CALIBRATED_DB = 25
RANGE = ["--min-shape", "x=1x3x8x8", "--opt-shape", "x=2x3x16x16", "--max-shape", "x=4x3x40x33"]
SHAPES_IN_RANGE = [(1, 3, 8, 8), (2, 3, 16, 16), (3, 3, 21, 10), (4, 3, 40, 33)]


def images(shape):
    return {"x": normal(np.random.default_rng(0), *shape)}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    network = small_network("(float[N,3,H,W] x) => (float[N,10] y)")
    return save_model(network, tmp_path_factory.mktemp("shapes") / "model.onnx")


@pytest.fixture(scope="module")
def float_engine(model):
    return compile_engine(model, model.with_name("float.engine"), *RANGE)


@pytest.fixture(scope="module")
def int8_engine(model):
    # Means over the smallest images spread the most, so those set a range that suits every size.
    calibration = save_arrays(images((64, 3, 8, 8)), model.with_name("calib.npz"))
    return compile_engine(model, model.with_name("int8.engine"), *RANGE, "--calib", calibration)


@pytest.mark.parametrize("shape", SHAPES_IN_RANGE, ids=str)
def test_one_float_engine_serves_its_range(model, float_engine, shape):
    assert_close(run(float_engine, images(shape)), run_onnxruntime(model, images(shape)), FLOAT_DB)


@pytest.mark.parametrize("shape", SHAPES_IN_RANGE, ids=str)
def test_one_int8_engine_serves_its_range(model, int8_engine, shape):
    assert int8_share(int8_engine) == 1
    assert_close(run(int8_engine, images(shape)), run_onnxruntime(model, images(shape)), CALIBRATED_DB)


@pytest.mark.parametrize(("shape", "culprit"), [((1, 3, 41, 16), "41"), ((1, 3, 16, 7), "7")], ids=["above", "below"])
def test_a_shape_outside_the_range_is_refused(float_engine, shape, culprit, tmp_path):
    data = save_arrays(images(shape), tmp_path / "input.npz")
    message = error_of("run", float_engine, "--input", data)
    assert culprit in message.replace(str(data), "").replace(str(float_engine), "")


def test_shape_fixes_an_engine(model, tmp_path):
    engine = compile_engine(model, tmp_path / "fixed.engine", "--shape", "x=2x3x12x20")
    report = edgewise_json("inspect", engine)
    assert report["inputs"][0]["shape"] == [2, 3, 12, 20]
    assert report["outputs"][0]["shape"] == [2, 10]
    inputs = images((2, 3, 12, 20))
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), FLOAT_DB)


@pytest.mark.parametrize("batch", [1, 9])
def test_an_open_batch_stays_open(batch, tmp_path):
    model = save_model(small_network(), tmp_path / "model.onnx")
    engine = compile_engine(model, tmp_path / "open.engine")
    assert isinstance(edgewise_json("inspect", engine)["inputs"][0]["shape"][0], str)
    inputs = images((batch, 3, 16, 16))
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), FLOAT_DB)


def test_input_names_may_hold_colons_and_slashes(tmp_path):
    network = build_model("(float[N,W] x) => (float[N,W] y)", "y = Relu (x)")
    name = "serving/input_1:0"
    network.graph.input[0].name = network.graph.node[0].input[0] = name
    model = save_model(network, tmp_path / "model.onnx")
    engine = compile_engine(model, tmp_path / "model.engine", "--shape", f"{name}=1x2")
    assert_identical(run(engine, {name: np.float32([[-1, 2]])}), {"y": np.float32([[0, 2]])})


@pytest.mark.parametrize(
    ("signature", "body", "inputs"),
    [
        pytest.param("(float x) => (float y)", "y = Add (x, x)", {"x": np.array(1.5, np.float32)}, id="scalar"),
        pytest.param("(float[0,3] x) => (float[0,3] y)", "y = Relu (x)", {"x": np.zeros((0, 3), "f4")}, id="empty"),
        pytest.param("() => (float[2] y)", "y = Constant <value = float[2] {1, 2}> ()", {}, id="no-input"),
    ],
)
def test_degenerate_models_are_valid(signature, body, inputs, tmp_path):
    model = save_model(build_model(signature, body), tmp_path / "model.onnx")
    engine = compile_engine(model, tmp_path / "model.engine")
    assert_identical(run(engine, inputs or "random"), run_onnxruntime(model, inputs))

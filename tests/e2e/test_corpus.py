"""Real trained image models from many exporters. Skipped unless EDGEWISE_CORPUS names their folder."""

import numpy as np
import pytest

from benchmarks.image_models import CORPUS_MODELS
from tests.e2e.support import (
    assert_close,
    compile_engine,
    int8_share,
    operators,
    run,
    run_onnxruntime,
    simplify,
    start_onnxruntime,
)

# Lower than elsewhere: these networks are deep, and one gives its results in float16.
CORPUS_FLOAT_DB = 60
# The worst output of ONNX Runtime 1.24.2's min-max quantizer on the same photos, from `make bench-accuracy`.
ONNXRUNTIME_INT8_DB = {
    "cifar10_cnn_pt17": 34.3,
    "fastestdet": 12.9,
    "mnist_cntk": 17.0,
    "selfie_seg": 9.1,
    "squeezenet_fp16_caffe2": 20.9,
    "st_mobilenetv2_035": 25.9,
    "superres_pt11": 25.1,
    "ultraface_rfb320": 43.0,
    "yolox_nano": 7.4,
    "yunet_n_dynamic": 11.3,
}

CALIBRATION_PHOTOS = slice(0, 32)
HELD_OUT_PHOTOS = slice(32, 96)

pytestmark = [pytest.mark.large, pytest.mark.parametrize("spec", CORPUS_MODELS, ids=lambda spec: spec.name)]


@pytest.fixture(scope="module")
def photos(corpus):
    return sorted((corpus / "photos").glob("*.jpg"))


@pytest.fixture
def model(corpus, spec):
    return corpus / "models" / f"{spec.name}.onnx"


@pytest.fixture
def inputs(photos, spec):
    return spec.inputs_from(photos[HELD_OUT_PHOTOS][0])


def test_float_engine(spec, model, inputs, tmp_path):
    engine = compile_engine(model, tmp_path / "float.engine", *spec.flags())
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), CORPUS_FLOAT_DB)


def test_simplified_model(model, inputs, tmp_path):
    simplified = simplify(model, tmp_path / "simple.onnx")
    expected = run_onnxruntime(model, inputs)
    assert len(operators(simplified)) <= len(operators(model))
    assert_close(run_onnxruntime(simplified, inputs), expected, CORPUS_FLOAT_DB)
    assert_close(run(simplified, inputs), expected, CORPUS_FLOAT_DB)


def test_int8_engine_calibrated_on_photos(spec, model, photos, tmp_path):
    calibration = tmp_path / "calibration"
    calibration.mkdir()
    for photo in photos[CALIBRATION_PHOTOS]:
        (calibration / photo.name).symlink_to(photo.resolve())
    flags = [*spec.flags(), "--calib", calibration]
    engine = compile_engine(model, tmp_path / "int8.engine", *flags)
    assert int8_share(engine) >= 0.9

    held_out = [spec.inputs_from(photo) for photo in photos[HELD_OUT_PHOTOS]]
    actual = run(engine, {spec.input_name: np.concatenate([inputs[spec.input_name] for inputs in held_out])})
    session = start_onnxruntime(model)
    runs = [session.run(None, inputs) for inputs in held_out]
    expected = {
        port.name: np.concatenate([outputs[i] for outputs in runs]) for i, port in enumerate(session.get_outputs())
    }
    assert_close(actual, expected, ONNXRUNTIME_INT8_DB[spec.name])


@pytest.mark.slow
def test_reference_interpreter(model, inputs):
    assert_close(run(model, inputs, "--reference"), run_onnxruntime(model, inputs), CORPUS_FLOAT_DB)

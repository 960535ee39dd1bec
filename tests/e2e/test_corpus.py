"""Real trained image models from many exporters. Skipped unless EDGEWISE_CORPUS names their folder."""

import numpy as np
import pytest

from tests.e2e.corpus_models import IMAGE_MODELS
from tests.e2e.support import (
    assert_close,
    compile_engine,
    int8_share,
    operators,
    run,
    run_onnxruntime,
    shape_text,
    simplify,
)

# Lower than elsewhere: these networks are deep, and one gives its results in float16.
CORPUS_FLOAT_DB = 60
# A detector's weakest output rests on few values, so its figure moves by a few dB with the smallest change.
INT8_MARGIN_DB = 3

CALIBRATION_PHOTOS = slice(0, 16)
HELD_OUT_PHOTOS = slice(16, 24)

pytestmark = [pytest.mark.large, pytest.mark.parametrize("spec", IMAGE_MODELS, ids=lambda spec: spec.name)]


@pytest.fixture(scope="module")
def photos(corpus):
    return sorted((corpus / "photos").glob("*.jpg"))


@pytest.fixture
def model(corpus, spec):
    return corpus / "models" / f"{spec.name}.onnx"


@pytest.fixture
def inputs(photos, spec):
    return spec.inputs_from(photos[HELD_OUT_PHOTOS][0])


def shape_flag(spec):
    return ["--shape", shape_text(spec.input_name, spec.shape)]


def stacked(runs):
    return {name: np.stack([outputs[name] for outputs in runs]) for name in runs[0]}


def test_float_engine(spec, model, inputs, tmp_path):
    engine = compile_engine(model, tmp_path / "float.engine", *shape_flag(spec))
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
    flags = [*shape_flag(spec), *spec.image_flags(), "--calib", calibration]
    engine = compile_engine(model, tmp_path / "int8.engine", *flags)
    assert int8_share(engine) >= 0.9

    held_out = [spec.inputs_from(photo) for photo in photos[HELD_OUT_PHOTOS]]
    actual = stacked([run(engine, inputs) for inputs in held_out])
    expected = stacked([run_onnxruntime(model, inputs) for inputs in held_out])
    assert_close(actual, expected, spec.onnxruntime_int8_db - INT8_MARGIN_DB)


@pytest.mark.slow
def test_reference_interpreter(model, inputs):
    assert_close(run(model, inputs, "--reference"), run_onnxruntime(model, inputs), CORPUS_FLOAT_DB)

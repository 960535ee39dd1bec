"""Full-size models, with no setting of their own."""

import functools

import numpy as np
import pytest

from benchmarks.cases.cache import cached_case
from benchmarks.image_models import CORPUS_MODELS
from tests.e2e.float_pitfalls import vta_not_resnet
from tests.e2e.support import assert_close, compile_engine, load_arrays, run, run_onnxruntime
from tests.e2e.vta.networks import PYNQ, Trial, device_share, estimate_of

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def engine_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vta")

    @functools.cache
    def compile_case(name):
        case = cached_case(name)
        return compile_engine(case / "model.onnx", folder / f"{name}.engine", *PYNQ, "--calib", case / "calib.npz")

    return compile_case


@pytest.mark.parametrize(
    ("name", "least_share", "above_db"),
    [("resnet18_v2", 0.93, 26), ("mobilenet_v2_padded", 0.85, 16), ("sparse4d_head", 0.85, 20)],
)
def test_case(name, least_share, above_db, engine_of):
    case = cached_case(name)
    assert device_share(engine_of(name)) >= least_share
    assert_close(run(engine_of(name), case / "input.npz"), load_arrays(case / "expected.npz"), above_db)


def test_the_convolutions_that_tvm_offloaded_model_at_80_ms(engine_of):
    """Cycles of a model, and no clock. The three projections are part of the layers that they are added to."""
    layers = [layer for layer in estimate_of(engine_of("resnet18_v2"))["layers"] if "stage" in layer["name"]]
    convolutions = [layer for layer in layers if layer["macs"] > 0]
    assert sum(layer["macs"] for layer in convolutions) == 6_623_232 * 256
    assert sum(layer["ms"] for layer in convolutions) <= 80


def test_a_network_that_is_no_resnet(tmp_path):
    trial = Trial(vta_not_resnet(np.random.default_rng(0)).model, tmp_path)
    trial.compile()
    assert device_share(trial.engine) == 1
    assert_close(run(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 26)


def test_a_detector(corpus, tmp_path):
    spec = next(spec for spec in CORPUS_MODELS if spec.name == "yolox_nano")
    model = corpus / "models" / "yolox_nano.onnx"
    calibration = ["--calib", corpus / "photos", "--calib-count", 16]
    engine = compile_engine(model, tmp_path / "vta.engine", *PYNQ, *calibration, *spec.flags())
    assert device_share(engine) >= 0.85
    inputs = spec.inputs_from(sorted((corpus / "photos").glob("*.jpg"))[40])
    # What ONNX Runtime's own quantizer keeps of this model.
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), 7.4)

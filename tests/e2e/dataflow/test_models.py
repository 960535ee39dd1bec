"""Full-size models, with no setting of their own."""

import pytest

from benchmarks.cases.cache import cached_case
from tests.e2e.dataflow.networks import FABRIC, layers_of, run_exactly
from tests.e2e.support import assert_close, compile_engine, load_arrays
from tests.e2e.vta.networks import device_share, estimate_of

pytestmark = pytest.mark.large


# Each is 2 dB below ONNX Runtime's own int8.
@pytest.mark.parametrize(
    ("name", "above_db", "layer_norms"),
    [("sparse4d_head", 21.5, 8), ("resnet18_v2", 30.1, 0), ("mobilenet_v2_padded", 17.3, 0)],
)
def test_case(name, above_db, layer_norms, tmp_path):
    case = cached_case(name)
    engine = compile_engine(case / "model.onnx", tmp_path / "fabric.engine", *FABRIC, "--calib", case / "calib.npz")
    assert device_share(engine) >= 0.9
    assert len(estimate_of(engine)["contexts"]) == 1
    assert sum(layer["operation"] == "layer norm" for layer in layers_of(engine)) == layer_norms
    assert_close(run_exactly(engine, case / "input.npz"), load_arrays(case / "expected.npz"), above_db)

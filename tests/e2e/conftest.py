"""Fixtures that several test files share."""

import os
from pathlib import Path

import pytest

# Before the import below, or failed assertions in the helpers would not show their values.
pytest.register_assert_rewrite("tests.e2e.support")

from tests.e2e.graphs import SAMPLES, save_model, small_network  # noqa: E402
from tests.e2e.support import DEMO, PROGRAM, compile_engine, save_arrays  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def require_program():
    if not PROGRAM.is_file():
        pytest.fail(f"{PROGRAM} does not exist: run `make`, or set EDGEWISE_BIN", pytrace=False)


@pytest.fixture(scope="session")
def corpus():
    """The folder of third-party models/ and photos/, which the repository cannot hold."""
    folder = os.environ.get("EDGEWISE_CORPUS")
    if not folder:
        pytest.skip("EDGEWISE_CORPUS is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def demo_float_engine(tmp_path_factory):
    return compile_engine(DEMO / "model.onnx", tmp_path_factory.mktemp("demo") / "float.engine")


@pytest.fixture(scope="session")
def demo_int8_engine(tmp_path_factory):
    engine = tmp_path_factory.mktemp("demo") / "int8.engine"
    return compile_engine(DEMO / "model.onnx", engine, "--calib", DEMO / "calibration")


@pytest.fixture
def network(tmp_path):
    return save_model(small_network(), tmp_path / "network.onnx")


@pytest.fixture
def samples(tmp_path):
    """Calibration data for the network."""
    return save_arrays({"x": SAMPLES}, tmp_path / "samples.npz")

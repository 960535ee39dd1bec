import pytest

pytest.register_assert_rewrite("tests.e2e.support")

from tests.e2e.graphs import save_model, small_network  # noqa: E402


@pytest.fixture
def network(tmp_path):
    return save_model(small_network(), tmp_path / "network.onnx")

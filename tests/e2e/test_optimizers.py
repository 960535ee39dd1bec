"""The steps of gradient descent against ONNX's reference, at later steps than its backend suite takes."""

import numpy as np
import pytest

import onnx
from tests.e2e.composites import Node
from tests.e2e.support import FLOAT_DB, assert_close, error_of, run, run_onnx_reference, simplify

DOMAIN = "ai.onnx.preview.training"
MOMENTUM = {"alpha": 0.9, "beta": 0.5, "norm_coefficient": 0.0}

# The operator, how many states it keeps for a tensor, and its attributes.
OPTIMIZERS = [
    ("Adagrad", 1, {"decay_factor": 0.2, "norm_coefficient": 0.1}),
    ("Adam", 2, {"norm_coefficient": 0.1, "norm_coefficient_post": 0.05}),
    ("Momentum", 1, MOMENTUM | {"mode": "standard"}),
    ("Momentum", 1, MOMENTUM | {"mode": "nesterov"}),
]


def two_tensors(name, states, attributes, step):
    rng = np.random.default_rng(2)
    tensors = [rng.random(shape, np.float32) for _ in range(2 + states) for shape in ((2, 3), (4,))]
    outputs = tuple(f"y{index}" for index in range(2 * (1 + states)))
    return Node(f"{DOMAIN}.{name}", [np.array(0.3, np.float32), np.array(step), *tensors], attributes, outputs)


def save(node, path):
    model = onnx.load(node.save(path))
    model.opset_import[1].domain = DOMAIN
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize(("name", "states", "attributes"), OPTIMIZERS)
def test_results(name, states, attributes, step, tmp_path):
    node = two_tensors(name, states, attributes, step)
    model = save(node, tmp_path / "model.onnx")
    expected = {name: y.astype(np.float32) for name, y in run_onnx_reference(model, node.feeds()).items()}
    assert_close(run(model, node.feeds(), "--reference"), expected, FLOAT_DB)
    assert_close(run(simplify(model, tmp_path / "simple.onnx"), node.feeds()), expected, FLOAT_DB)


def test_a_missing_state_is_refused(tmp_path):
    node = two_tensors(*OPTIMIZERS[1], step=0)
    node.inputs.pop()
    assert "4 inputs for each tensor" in error_of("inspect", save(node, tmp_path / "model.onnx"))

"""InferenceSession beside ONNX Runtime's, and the backend under ONNX's own runner."""

import unittest

import numpy as np
import onnx.backend.test
import onnxruntime
import pytest

import edgewise
import onnx
from tests.e2e.conformance import DATA
from tests.e2e.graphs import HELD_OUT, build_model
from tests.e2e.support import start_onnxruntime


def described(ports):
    return [(port.name, port.type, port.shape) for port in ports]


@pytest.mark.parametrize("case", ["add_uint8", "cast_FLOAT_to_DOUBLE", "and2d", "top_k", "sequence_insert_at_back"])
def test_a_session_describes_its_ports_as_onnx_runtime_does(case):
    model = DATA / "node" / f"test_{case}" / "model.onnx"
    ours, theirs = edgewise.InferenceSession(model), start_onnxruntime(model)
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    assert [port[:2] for port in described(ours.get_outputs())] == [
        port[:2] for port in described(theirs.get_outputs())
    ]


def test_a_session_runs_as_onnx_runtime_does(network, caplog):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours = edgewise.InferenceSession(network.read_bytes(), options, providers=["CUDAExecutionProvider"])
    theirs = start_onnxruntime(network)
    assert "not on CUDAExecutionProvider" in caplog.text
    assert described(ours.get_outputs()) == described(theirs.get_outputs())
    np.testing.assert_allclose(ours.run(None, HELD_OUT), theirs.run(None, HELD_OUT), atol=1e-5)


def test_a_session_gives_the_outputs_that_are_asked_for():
    session = edgewise.InferenceSession(build_model("(float x) => (float a, float b)", "a = Neg (x) b = Abs (x)"))
    assert session.run(["b", "a"], {"x": 2}) == [2, -2]
    with pytest.raises(edgewise.UsageError, match="no output 'c'"):
        session.run(["c"], {"x": 2})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_backend_passes_under_onnx_s_runner():
    kinds = "add|conv_with|gemm|sequence_insert|optional_has|identity|loop1[13]|constant"
    kinds += "|cast_FLOAT_to_(INT4|BFLOAT16)|cast_INT4"
    runner = onnx.backend.test.BackendTest(edgewise.backend, __name__).include(f"test_({kinds}).*_cpu")
    result = unittest.TestResult()
    runner.test_suite.run(result)
    assert result.errors + result.failures == []
    assert result.testsRun - len(result.skipped) > 40


def test_the_backend_runs_a_node_and_knows_its_limits():
    outputs = edgewise.backend.run_node(onnx.helper.make_node("Sub", ["a", "b"], ["c"]), [np.int32([5]), np.int32([2])])
    assert outputs["c"].tolist() == outputs[0].tolist() == [3]
    assert not edgewise.backend.supports_device("CUDA")
    assert not edgewise.backend.is_compatible(build_model("(float x) => (float y)", "y = Frobnicate (x)"))

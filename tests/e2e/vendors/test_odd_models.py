"""Models that are valid but absurd get a verdict or a clear error from every vendor."""

import numpy as np
import pytest

from tests.e2e.graphs import normal
from tests.e2e.support import assert_close, compile_engine, run, run_onnxruntime, save_arrays
from tests.e2e.vendors.exports import check, rules_of, weights, write_model

IMAGE = "(float[?,?,?,?] y)"
UNCOUNTED_LOOP = """l = Loop (, yes, x) <body = turn (int64 i, bool c, float[4,4] v) => (bool d, float[4,4] u) {
    d = Not (c) u = Relu (v) }>"""


@pytest.mark.parametrize(
    ("target", "signature", "body", "rule"),
    [
        ("hailo-8", "(float[4,4] x) => (float[4,4] y)", f"{UNCOUNTED_LOOP} y = MatMul (l, x)", "control-flow"),
        ("akida-2", f"(float[1,0,4,4] x) => {IMAGE}", "y = Relu (x)", "activation"),
        ("tensorrt-5.0", f"(float[1,4,0,4] x, float[1,4,0,1] z) => {IMAGE}", "y = Mul (x, z)", "broadcast"),
        ("tensorrt-5.0", f"(float[1,4000000000,2,2] x) => {IMAGE}", "y = Mul (x, half)", "constant-operand"),
    ],
    ids=["loop-without-count", "no-channels", "no-rows", "countless-channels"],
)
def test_an_odd_model_gets_its_verdict(target, signature, body, rule, tmp_path):
    constants = {name: value for name, value in {"yes": np.array(True), "half": 0.5}.items() if name in body}
    report = check(write_model(tmp_path, signature, body, constants), target)
    assert rule in rules_of(report["obstacles"] + report["warnings"])


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ("1,1000000,2,2", "y = Relu (x)"),
        (
            "1,4,2,2",
            """y = AveragePool <kernel_shape = [200000, 200000], pads = [100000, 100000, 100000, 100000],
                                count_include_pad = 1> (x)""",
        ),
    ],
    ids=["identity", "average"],
)
def test_a_repair_makes_up_no_weights_that_no_file_holds(shape, body, tmp_path):
    model = write_model(tmp_path, f"(float[{shape}] x) => {IMAGE}", body)
    message = check(model, "akida-2")["export_refusal"]
    assert "'y_node'" in message
    assert "more than 2 GB" in message


def test_akida_takes_one_bias_for_all_outputs(tmp_path):
    constants = {"w": weights(4, 4000), "b": [0.5]}
    model = write_model(tmp_path, "(float[1,4] x) => (float[1,4000] y)", "y = Gemm (x, w, b)", constants)
    samples = normal(np.random.default_rng(0), 8, 4)
    calibration = save_arrays({"x": samples}, tmp_path / "samples.npz")
    engine = compile_engine(model, tmp_path / "akida.engine", "--target", "akida-2", "--calib", calibration)
    inputs = {"x": samples[:1]}
    assert_close(run(engine, inputs), run_onnxruntime(model, inputs), 30)

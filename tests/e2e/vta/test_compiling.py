"""What goes to the device, what stays on the processor, and how close both come to the float model."""

import json

import numpy as np
import pytest

from tests.e2e.graphs import build_model, normal, small_network
from tests.e2e.support import (
    assert_close,
    assert_identical,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    int8_share,
    quantize,
    run,
    run_onnxruntime,
)
from tests.e2e.vta.networks import MIDDLES, PYNQ, Trial, device_share, estimate_of, sandwich, weights

# Three or four roundings to 8 bits, of values whose range is about eight deviations.
SMALL_NETWORK_DB = 27


def assert_close_to_float(trial):
    assert_close(run(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), SMALL_NETWORK_DB)


@pytest.mark.parametrize("name", MIDDLES)
def test_runs_on_the_device_in_one_piece(name, tmp_path):
    trial = Trial(sandwich(MIDDLES[name]), tmp_path)
    assert "rounded again" not in trial.compile()
    assert device_share(trial.engine) == 1
    assert estimate_of(trial.engine)["device_runs"] == 1
    assert_close_to_float(trial)


@pytest.mark.parametrize(
    ("signature", "body", "shapes"),
    [
        (
            "(float[1,40] x) => (float[1,7] y)",
            "a = Gemm <transB = 1> (x, u) r = Relu (a) y = Gemm <alpha = 0.5> (r, v)",
            [(33, 40), (33, 7)],
        ),
        (
            "(float[1,9,40] x) => (float[1,9,7] y)",
            "a = MatMul (x, u) r = Relu (a) y = MatMul (r, v)",
            [(40, 33), (33, 7)],
        ),
        (
            "(float[1,4,50] x) => (float[1,7,?] y)",
            "a = Conv <strides = [2]> (x, u) r = Relu (a) y = Conv <pads = [2, 0]> (r, v)",
            [(20, 4, 5), (7, 20, 3)],
        ),
        (
            "(float[1,4,9,9] x) => (float[1,7] y)",
            "a = Conv (x, u) m = ReduceMean <axes = [2, 3], keepdims = 0> (a) y = MatMul (m, v)",
            [(20, 4, 3, 3), (20, 7)],
        ),
    ],
    ids=["gemm", "tokens", "conv1d", "mean"],
)
def test_other_ranks_stay_on_the_device(signature, body, shapes, tmp_path):
    rng = np.random.default_rng(0)
    trial = Trial(
        build_model(signature, body, {"u": weights(rng, *shapes[0]), "v": weights(rng, *shapes[1])}), tmp_path
    )
    trial.compile()
    assert device_share(trial.engine) == 1
    assert estimate_of(trial.engine)["device_runs"] == 1
    assert_close_to_float(trial)


def test_the_processor_does_the_rest_and_the_report_says_why(tmp_path):
    trial = Trial(sandwich("b = Conv (r, pointwise) m = Sigmoid (b)"), tmp_path)
    assert "left to the processor, because VTA has no floats" in trial.compile()
    assert estimate_of(trial.engine)["device_runs"] == 2
    assert_close_to_float(trial)


def test_a_layer_that_the_device_cannot_take_stays_in_int8(tmp_path):
    constants = {"w": weights(np.random.default_rng(0), 4, 2, 3, 3, 3)}
    trial = Trial(build_model("(float[1,2,6,6,6] x) => (float[1,4,4,4,4] y)", "y = Conv (x, w)", constants), tmp_path)
    assert "because VTA convolves along one axis or two: 'y_node'" in trial.compile()
    assert (device_share(trial.engine), int8_share(trial.engine)) == (0, 1)
    assert_close_to_float(trial)
    assert [warning["rule"] for warning in edgewise_json("check", trial.model, *PYNQ)["warnings"]] == ["two-axes"]


def test_factors_keep_the_accuracy_of_uneven_channels(tmp_path):
    rng = np.random.default_rng(0)
    gains = np.geomspace(1, 1e-3, 16, dtype=np.float32)
    constants = {
        "u": weights(rng, 16, 3, 3, 3) * gains[:, None, None, None],
        "v": weights(rng, 8, 16, 1, 1) / gains[:, None, None],
    }
    body = "a = Conv (x, u) r = Relu (a) y = Conv (r, v)"
    trial = Trial(build_model("(float[1,3,12,12] x) => (float[1,8,10,10] y)", body, constants), tmp_path)
    trial.compile("--no-protect")
    assert_close_to_float(trial)
    trial.compile("--no-protect", "--no-equalize")
    with pytest.raises(AssertionError, match="reaches"):
        assert_close_to_float(trial)


def test_a_quantized_file_or_a_plan_gives_the_same_engine(tmp_path):
    trial = Trial(small_network(), tmp_path)
    trial.compile("--plan-out", tmp_path / "plan.json")
    expected = run(trial.engine, trial.inputs)
    quantized = quantize(trial.model, tmp_path / "int8.onnx", trial.samples, *PYNQ)
    assert_close(expected, run_onnxruntime(quantized, trial.inputs), 35)

    notices = edgewise("compile", quantized, *PYNQ, "-o", tmp_path / "file.engine").stderr
    assert "anew" not in notices
    assert "rounded again" not in notices
    assert_identical(run(tmp_path / "file.engine", trial.inputs), expected)
    planned = compile_engine(trial.model, tmp_path / "plan.engine", *PYNQ, "--plan", tmp_path / "plan.json")
    assert planned.read_bytes() == trial.engine.read_bytes()


@pytest.mark.parametrize(("scheme", "notice"), [("asymmetric", "quantized anew"), ("symmetric", "rounded again")])
def test_a_model_that_was_quantized_for_another_device(scheme, notice, tmp_path):
    trial = Trial(sandwich(MIDDLES["strided"]), tmp_path)
    quantized = quantize(trial.model, tmp_path / "int8.onnx", trial.samples, "--scheme", scheme)
    assert notice in edgewise("compile", quantized, *PYNQ, "-o", trial.engine).stderr
    assert device_share(trial.engine) == 1
    assert_close_to_float(trial)


CONFIGURATIONS = [
    {
        "TARGET": "pynq",
        "HW_VER": "0.0.1",
        "LOG_BATCH": 2,
        "LOG_BLOCK": 3,
        "LOG_INP_BUFF_SIZE": 16,
        "LOG_WGT_BUFF_SIZE": 16,
        "LOG_ACC_BUFF_SIZE": 18,
    },
    {"TARGET": "sim", "LOG_INP_WIDTH": 3, "LOG_BLOCK": 5, "LOG_UOP_BUFF_SIZE": 8, "LOG_INP_BUFF_SIZE": 11},
    {"TARGET": "ultra96", "CHAIN_LAYERS": False, "HAZARD_DISTANCE": 8},
]


def test_every_board_and_configuration_gives_the_same_bits(tmp_path):
    trial = Trial(small_network(), tmp_path)
    quantized = quantize(trial.model, tmp_path / "int8.onnx", trial.samples, *PYNQ, "--shape", "x=2x3x16x16")
    inputs = {"x": normal(np.random.default_rng(0), 2, 3, 16, 16)}
    expected = run(compile_engine(quantized, trial.engine, *PYNQ), inputs)
    targets = ["vta-ultra96", "vta-zcu104", "vta-de10nano", "vta-de10nano@0.0.2", "vta-pynq@0.0.1"]
    for index, settings in enumerate(CONFIGURATIONS):
        targets.append(tmp_path / f"config{index}.json")
        targets[-1].write_text(json.dumps(settings))
    streams = set()
    for target in targets:
        compile_engine(quantized, trial.engine, "--target", target)
        assert device_share(trial.engine) == 1
        assert_identical(run(trial.engine, inputs), expected)
        streams.add(edgewise("inspect", trial.engine, "--disassemble").stdout)
    assert len(streams) == len(targets)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("[1]", "no JSON object"),
        ('{"TARGET": "pynq"', "no JSON object"),
        ("{}", "TARGET"),
        ('{"TARGET": "pynq", "LOG_BLOCK": [4]}', "LOG_BLOCK"),
        ('{"TARGET": "pynq", "LOG_BLOCK": 4.5}', "LOG_BLOCK"),
        ('{"TARGET": "pynq", "LOG_WGT_BUFF_SIZE": 19}', "128 bits"),
    ],
)
def test_a_wrong_configuration(text, phrase, network, samples, tmp_path):
    (tmp_path / "vta_config.json").write_text(text)
    flags = ["--target", tmp_path / "vta_config.json", "--calib", samples]
    message = error_of("compile", network, *flags, "-o", tmp_path / "out.engine")
    assert "vta_config.json" in message
    assert phrase in message


def test_a_float_model_is_not_silently_left_to_the_processor(network, tmp_path):
    notices = edgewise("compile", network, *PYNQ, "-o", tmp_path / "out.engine").stderr
    assert "None of the model's products run on the accelerator" in notices
    assert "--calib" in notices


def test_the_factors_of_a_residual_stream_make_room_for_one_large_filter(tmp_path):
    """That stream has two readers. Were its factors not fitted, one filter would leave the others a few levels."""
    rng = np.random.default_rng(0)
    constants = {name: weights(rng, 16, 16, 3, 3) for name in ("u", "v", "w")} | {"bias": np.zeros(16)}
    constants["u"][0] *= 20
    constants["bias"][0] = -1000
    body = """a = Conv <pads = [1, 1, 1, 1]> (x, u, bias) r = Relu (a)
              b = Conv <pads = [1, 1, 1, 1]> (r, v) s = Add (b, r) y = Conv (s, w)"""
    trial = Trial(build_model("(float[1,16,8,8] x) => (float[1,16,6,6] y)", body, constants), tmp_path)
    trial.compile("--no-protect")
    assert_close_to_float(trial)


def test_layers_within_a_branch(tmp_path):
    rng = np.random.default_rng(0)
    body = """mean = ReduceMean <keepdims = 0> (x) is_bright = Greater (mean, zero)
              y = If (is_bright) <then_branch = bright () => (float[1,8,4,4] a) { a = Conv (x, u) },
                                  else_branch = dark () => (float[1,8,4,4] b) { b = Conv (x, v) }>"""
    constants = {"u": weights(rng, 8, 3, 3, 3), "v": weights(rng, 8, 3, 3, 3), "zero": 0.0}
    trial = Trial(build_model("(float[1,3,6,6] x) => (float[1,8,4,4] y)", body, constants), tmp_path)
    trial.compile()
    assert device_share(trial.engine) == 1
    for sign in (1, -1):
        trial.inputs["x"] *= sign
        assert_close_to_float(trial)


def test_an_average_too_large_for_the_accumulators_is_left_to_the_processor(tmp_path):
    rng = np.random.default_rng(0)
    constants = {"u": weights(rng, 2, 1, 1, 1), "v": weights(rng, 2, 2, 1, 1)}
    body = "a = Conv (x, u) r = Relu (a) m = GlobalAveragePool (r) y = Conv (m, v)"
    trial = Trial(build_model("(float[1,1,300,300] x) => (float[1,2,1,1] y)", body, constants), tmp_path)
    notices = trial.compile("--calib-count", 8)
    assert "'m_node'" in notices
    assert "rounded again" not in notices
    assert_close_to_float(trial)


def test_a_stride_far_beyond_the_image(tmp_path):
    constants = {"w": weights(np.random.default_rng(0), 8, 4, 1, 1)}
    body = "y = Conv <strides = [2000000000, 2000000000]> (x, w)"
    trial = Trial(build_model("(float[1,4,4,4] x) => (float[1,8,1,1] y)", body, constants), tmp_path)
    trial.compile()
    assert device_share(trial.engine) == 1
    assert_close_to_float(trial)

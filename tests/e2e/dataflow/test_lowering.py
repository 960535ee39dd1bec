"""Each kind of layer runs on the fabric, gives the interpreter's bits, and computes what the model says."""

import os

import numpy as np
import pytest

from tests.e2e import float_pitfalls, qdq_pitfalls
from tests.e2e.dataflow.networks import (
    FABRIC,
    IMAGE_MIDDLES,
    TOKEN_MIDDLES,
    Trial,
    image_network,
    layers_of,
    run_exactly,
    token_network,
)
from tests.e2e.graphs import build_model, normal, save_model, small_network
from tests.e2e.support import (
    QDQ_DB,
    assert_close,
    assert_identical,
    assert_same_signature,
    compile_engine,
    edgewise,
    edgewise_json,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    sqnr_db,
)
from tests.e2e.vta.networks import device_share, estimate_of, weights
from tests.e2e.vta.test_random import random_case, random_network, shape_flags

SEEDS = range(int(os.environ.get("EDGEWISE_DATAFLOW_SEEDS", "16")))
NETWORKS = {name: (image_network, middle) for name, middle in IMAGE_MIDDLES.items()} | {
    name: (token_network, middle) for name, middle in TOKEN_MIDDLES.items()
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_layer_stays_on_the_fabric_and_follows_the_quantized_model(name, tmp_path):
    build, middle = NETWORKS[name]
    trial = Trial(build(middle), tmp_path)
    quantized = quantize(trial.model, tmp_path / "int8.onnx", trial.samples, *FABRIC, "--no-protect")
    notices = edgewise("compile", quantized, *FABRIC, "-o", trial.engine).stderr
    assert "left to the processor" not in notices
    assert "No range" not in notices
    assert device_share(trial.engine) == 1
    assert len(estimate_of(trial.engine)["contexts"]) == 1
    outputs = run_exactly(trial.engine, trial.inputs)
    assert_close(outputs, run_onnxruntime(quantized, trial.inputs), QDQ_DB)
    assert_close(outputs, run_onnxruntime(trial.model, trial.inputs), 25)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_layer_keeps_its_precision_in_16_bits(name, tmp_path):
    build, middle = NETWORKS[name]
    trial = Trial(build(middle), tmp_path)
    assert "will run in 16 bits" in trial.compile("--keep-float", "*")
    assert device_share(trial.engine) == 1
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 55)


def test_a_layer_norm_is_one_layer_and_a_long_row_of_tokens_is_refolded(tmp_path):
    trial = Trial(token_network(TOKEN_MIDDLES["layer_norm"], tokens=900), tmp_path)
    trial.compile()
    layers = layers_of(trial.engine)
    assert [layer["operation"] for layer in layers] == ["dense", "layer norm", "dense"]
    assert layers[1]["precision"] == "a16"
    assert layers[1]["bytes"] < 900 * 32 / 10


def test_weights_of_4_bits_take_half_the_memory_where_the_fabric_has_them(tmp_path):
    trial = Trial(image_network(IMAGE_MIDDLES["strided"]), tmp_path)
    trial.compile("--scheme", "4-bit", "--no-protect", target=trial.fabric(clusters=1, controllers_per_cluster=3))
    narrow = layers_of(trial.engine)[1]
    outputs = run_exactly(trial.engine, trial.inputs)
    assert_close(outputs, run_onnxruntime(trial.model, trial.inputs), 12)
    bytes_only = trial.fabric(clusters=1, controllers_per_cluster=3, precisions=["a8_w8", "a16_w16"])
    trial.compile("--scheme", "4-bit", "--no-protect", target=bytes_only)
    wide = layers_of(trial.engine)[1]
    assert (narrow["precision"], wide["precision"]) == ("a8_w4", "a8_w8")
    assert wide["bytes"] - narrow["bytes"] == 24 * 24 * 9 // 2
    assert_identical(run(trial.engine, trial.inputs), outputs)


def test_a_fabric_without_16_bits_uses_8_throughout(tmp_path):
    trial = Trial(token_network(TOKEN_MIDDLES["layer_norm"]), tmp_path)
    trial.compile(target=trial.fabric(precisions=["a8_w8"]))
    assert {layer["precision"] for layer in layers_of(trial.engine)} == {"a8", "a8_w8"}
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 25)


def test_weights_that_no_context_holds_become_several_layers(tmp_path):
    rng = np.random.default_rng(0)
    constants = {"w": weights(rng, 300, 64).T, "b": normal(rng, 300)}
    model = build_model("(float[1,64] x) => (float[1,300] y)", "g = Gemm (x, w, b) y = Relu (g)", constants)
    trial = Trial(model, tmp_path)
    trial.compile()
    expected = run(trial.engine, trial.inputs)
    trial.compile(target=trial.fabric(clusters=2, bytes_per_cluster=5000))
    assert sum(layer["operation"] == "dense" for layer in layers_of(trial.engine)) == 4
    assert len(estimate_of(trial.engine)["contexts"]) > 1
    assert_identical(run_exactly(trial.engine, trial.inputs), expected)


def test_a_batch_of_images_and_a_signal_stream_too(tmp_path):
    trial = Trial(small_network("(float[3,3,16,16] x) => (float[3,10] y)"), tmp_path)
    trial.compile()
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 25)
    constants = {"w": weights(np.random.default_rng(0), 8, 4, 5)}
    body = "c = Conv <strides = [2], pads = [2, 1]> (x, w) y = MaxPool <kernel_shape = [3]> (c)"
    trial = Trial(build_model("(float[2,4,50] x) => (float[2,8,23] y)", body, constants), tmp_path)
    trial.compile()
    assert [layer["operation"] for layer in layers_of(trial.engine)] == ["conv", "max pool"]
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 25)


def test_what_the_fabric_lacks_runs_on_the_processor_between_two_contexts(tmp_path):
    trial = Trial(token_network("m = Round (t)"), tmp_path)
    assert "the fabric has no such layer: 'm_node'" in trial.compile()
    assert len(estimate_of(trial.engine)["contexts"]) == 2
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(trial.model, trial.inputs), 15)


def test_a_divisor_is_never_rounded_to_zero(tmp_path):
    middle = "s = Mul (t, t) v = ReduceMean <axes = [2]> (s) e = Add (v, quarter) r = Sqrt (e) m = Div (t, r)"
    assert "must not be rounded to zero" in Trial(token_network(middle), tmp_path).compile()


def test_a_plan_holds_all_that_the_fabric_needs(tmp_path):
    trial = Trial(token_network(TOKEN_MIDDLES["attention"]), tmp_path)
    trial.compile("--plan-out", tmp_path / "plan.json")
    again = compile_engine(trial.model, tmp_path / "again.engine", *FABRIC, "--plan", tmp_path / "plan.json")
    assert again.read_bytes() == trial.engine.read_bytes()


def test_a_model_that_was_quantized_for_another_target_runs_as_it_is(tmp_path):
    trial = Trial(small_network(), tmp_path)
    quantized = quantize(trial.model, tmp_path / "int8.onnx", trial.samples)
    assert "cover the worst case" in edgewise("compile", quantized, *FABRIC, "-o", trial.engine).stderr
    assert device_share(trial.engine) == 1
    assert_close(run_exactly(trial.engine, trial.inputs), run_onnxruntime(quantized, trial.inputs), QDQ_DB)


def test_layers_within_a_branch(tmp_path):
    rng = np.random.default_rng(1)
    body = """
        total = ReduceSum <keepdims = 0> (x) positive = Greater (total, nought)
        y = If (positive) <then_branch = a () => (float[1,8] p) { p = MatMul (x, one) },
                           else_branch = b () => (float[1,8] q) { q = MatMul (x, other) }>
    """
    constants = {"one": normal(rng, 8, 8), "other": normal(rng, 8, 8), "nought": 0.0}
    trial = Trial(build_model("(float[1,8] x) => (float[1,8] y)", body, constants), tmp_path)
    trial.compile()
    assert len(layers_of(trial.engine)) == 2
    for inputs in (trial.inputs, {"x": -trial.inputs["x"]}):
        assert_close(run_exactly(trial.engine, inputs), run_onnxruntime(trial.model, inputs), 25)


def assert_follows_its_file(model, calibration, inputs, folder, target, *flags):
    """One code on the other side of a tie spreads through later layers, but never further than quantization itself."""
    edgewise("quantize", model, *FABRIC, "--calib", calibration, *flags, "-o", folder / "int8.onnx")
    engine = compile_engine(folder / "int8.onnx", folder / "fabric.engine", *target)
    is_on_fabric = "estimate" in edgewise_json("inspect", engine)
    outputs = run_exactly(engine, inputs) if is_on_fabric else run(engine, inputs)
    on_processor, in_float = run(folder / "int8.onnx", inputs), run(model, inputs)
    assert_same_signature(outputs, in_float)
    for name, result in outputs.items():
        if result.dtype.kind == "f" and np.isfinite(in_float[name]).all():
            assert sqnr_db(result, on_processor[name]) > min(sqnr_db(on_processor[name], in_float[name]) - 3, 35), name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_network_on_a_random_fabric(seed, tmp_path):
    rng = np.random.default_rng(seed)
    trial = Trial(random_network(rng), tmp_path)
    target = trial.fabric(
        clusters=int(rng.integers(1, 4)),
        controllers_per_cluster=int(rng.integers(1, 6)),
        units_per_cluster=int(rng.integers(2, 20)),
        links_per_cluster=int(rng.integers(1, 5)),
        bytes_per_cluster=int(rng.integers(12_000, 30_000)),
    )
    assert_follows_its_file(trial.model, trial.samples, trial.inputs, tmp_path, target)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph(seed, tmp_path):
    proto, inputs = random_case(seed)
    model, data = save_model(proto, tmp_path / "model.onnx"), save_arrays(inputs, tmp_path / "in.npz")
    assert_follows_its_file(model, data, inputs, tmp_path, FABRIC, *shape_flags(inputs))


@pytest.mark.parametrize("build", float_pitfalls.ALL + qdq_pitfalls.ALL, ids=lambda build: build.__name__)
def test_a_pitfall(build, tmp_path):
    proto, inputs, oracle = build(np.random.default_rng(0))
    model = save_model(proto, tmp_path / "model.onnx")
    calibration = ["--calib", save_arrays(inputs, tmp_path / "in.npz")]
    engine = compile_engine(model, tmp_path / "fabric.engine", *FABRIC, *calibration, *shape_flags(inputs))
    assert_close(run(engine, inputs), oracle(model, inputs), 20)

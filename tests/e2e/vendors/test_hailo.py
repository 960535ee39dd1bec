"""Refolding, the algebra on LayerNorms, the cuts, and what is handed to Hailo's compiler."""

import shlex

import numpy as np
import pytest

from tests.e2e.graphs import SAMPLES
from tests.e2e.support import FLOAT_DB, assert_close, edgewise, quantize, run
from tests.e2e.vendors.exports import check, exact_export, export, random_inputs, rules_of, weights, write_model

HAILO = "hailo-8"


def token_model(
    folder, tokens, body="hidden = MatMul (x, first)  active = Relu (hidden)  y = MatMul (active, second)", batch=1
):
    constants = {
        "first": weights(8, 12),
        "second": weights(12, 8),
        "gain": weights(12),
        "shift": weights(1, 12)[0],
        "parts": [4, 8],
    }
    return write_model(
        folder, f"(float[{batch},{tokens},8] x) => (float[{batch},{tokens},?] y)", body, constants, opset=17
    )


def words_after(command, flag):
    words = shlex.split(command)
    rest = words[words.index(flag) + 1 :]
    return rest[: next((i for i, word in enumerate(rest) if word.startswith("--")), len(rest))]


@pytest.mark.parametrize(
    ("tokens", "obstacles", "warnings"),
    [(197, set(), set()), (400, set(), {"long-token-row"}), (900, {"token-row"}, set()), (907, {"token-row"}, set())],
)
def test_a_long_row_is_refolded(tokens, obstacles, warnings, tmp_path):
    model = token_model(tmp_path, tokens)
    report = check(model, HAILO)
    assert (rules_of(report["obstacles"]), rules_of(report["warnings"])) == (obstacles, warnings)
    result = exact_export(model, HAILO, tmp_path)
    assert result.places == ["device"]
    assert result.parts[0]["warnings"] == []
    assert result.operators().count("Conv") == (2 if obstacles or warnings else 0)


def test_an_open_batch_does_not_hide_a_long_row(tmp_path):
    assert rules_of(check(token_model(tmp_path, 900, batch="N"), HAILO)["obstacles"]) == {"static-shapes", "token-row"}


@pytest.mark.parametrize(
    "middle",
    [
        "mixed = Softmax <axis = -1> (hidden)",
        "mixed = Softmax <axis = 1> (hidden)",
        "a, b = Split <axis = 2> (hidden, parts)  mixed = Concat <axis = -1> (b, a)",
        "mean = ReduceMean <axes = [1]> (hidden)  mixed = Sub (hidden, mean)",
        "mixed = LayerNormalization <axis = 1> (hidden, gain)",
    ],
    ids=["softmax", "softmax-over-tokens", "split", "mean-over-tokens", "norm-over-tokens"],
)
@pytest.mark.parametrize("tokens", [900, 907])
def test_refolding_keeps_what_lies_between_the_layers(middle, tokens, tmp_path):
    body = f"hidden = MatMul (x, first)  {middle}  y = MatMul (mixed, second)"
    assert exact_export(token_model(tmp_path, tokens, body, batch=2), HAILO, tmp_path).places == ["device"]


@pytest.mark.parametrize("tokens", [10, 900])
def test_a_layer_norm_between_dense_layers_loses_its_centring_and_its_scale(tokens, tmp_path):
    body = "hidden = MatMul (x, first)  normal = LayerNormalization (hidden, gain, shift)  y = MatMul (normal, second)"
    operators = exact_export(token_model(tmp_path, tokens, body), HAILO, tmp_path).operators()
    assert operators.count("ReduceMean") == 1
    assert not {"Sub", "Mul"} & set(operators)


def test_a_layer_norm_keeps_what_others_read(tmp_path):
    body = """
        hidden = MatMul (x, first)  normal = LayerNormalization (hidden, gain, shift)
        sum = Add (normal, hidden)  y = MatMul (sum, second)
    """
    operators = exact_export(token_model(tmp_path, 10, body), HAILO, tmp_path).operators()
    assert operators.count("ReduceMean") == 2
    assert "Mul" in operators


def chain_of(folder, layers):
    body = " ".join(f"sums{i} = Conv (x{i}, w)  x{i + 1} = Tanh (sums{i})" for i in range(layers))
    signature = f"(float[1,4,3,3] x0) => (float[1,4,3,3] x{layers})"
    return write_model(folder, signature, body, {"w": np.eye(4).reshape(4, 4, 1, 1) * 1.2})


@pytest.mark.parametrize(("layers", "parts"), [(128, 1), (129, 2), (300, 3)])
def test_more_layers_than_a_context_is_a_warning_that_a_split_removes(layers, parts, tmp_path):
    model = chain_of(tmp_path, layers)
    report = check(model, HAILO)
    assert report["obstacles"] == []
    assert ("context" in rules_of(report["warnings"])) == (parts > 1)
    result = exact_export(model, HAILO, tmp_path, "--split")
    assert result.places == ["device"] * parts
    assert all(part["warnings"] == [] for part in result.parts)


def test_shared_weights_are_written_for_each_layer(tmp_path):
    graph = exact_export(chain_of(tmp_path, 3), HAILO, tmp_path).graph()
    assert len({node.input[1] for node in graph.node if node.op_type == "Conv"}) == 3


def test_a_wide_concat_is_joined_in_steps(tmp_path):
    parts = [f"p{i}" for i in range(9)]
    body = " ".join(f"{part} = Conv (x, w{part})" for part in parts) + f" y = Concat <axis = 1> ({', '.join(parts)})"
    constants = {f"w{part}": weights(i + 1, 2, 1, 1) for i, part in enumerate(parts)}
    model = write_model(tmp_path, "(float[1,2,3,3] x) => (float[1,45,3,3] y)", body, constants)
    assert rules_of(check(model, HAILO)["obstacles"]) == {"concat"}
    assert max(len(node.input) for node in exact_export(model, HAILO, tmp_path).graph().node) == 4


def test_the_end_nodes_leave_out_the_decoding(tmp_path):
    body = """
        boxes = Conv (x, w)  logits = Conv (x, v)  scores = Sigmoid (logits)
        flat_boxes = Reshape (boxes, rows)  flat_scores = Reshape (scores, rows)
        sizes = Exp (flat_boxes)  y = Concat <axis = 2> (sizes, flat_scores)
    """
    constants = {"w": weights(4, 3, 1, 1), "v": weights(2, 3, 1, 1), "rows": [1, 2, -1]}
    model = write_model(tmp_path, "(float[1,3,4,4] x) => (float[1,2,48] y)", body, constants)
    result = exact_export(model, HAILO, tmp_path)
    assert result.places == ["device"]
    assert words_after(result.commands[0], "--start-node-names") == ["boxes_node", "logits_node"]
    assert words_after(result.commands[0], "--end-node-names") == ["boxes_node", "scores_node"]

    (note,) = (note for note in result.report["notes"] if "edgewise cut" in note)
    edgewise(*shlex.split(note.partition(": edgewise ")[2]))
    inputs = random_inputs(model)
    outputs = run(tmp_path / "out.cut" / "tail.onnx", run(tmp_path / "out.cut" / "body.onnx", inputs))
    assert_close(outputs, run(model, inputs), FLOAT_DB)


def test_the_calibration_set_is_channels_last(network, samples, tmp_path):
    result = export(network, HAILO, tmp_path, "--calib", samples)
    np.testing.assert_array_equal(np.load(result.side_file(".calib.npy")), SAMPLES.transpose(0, 2, 3, 1))
    assert f"calibset_size={len(SAMPLES)})" in result.side_file(".alls").read_text()
    assert words_after(result.commands[1], "--calib-set-path") == [str(result.side_file(".calib.npy"))]


def test_the_tokens_of_the_calibration_set_are_in_row_major_order(tmp_path):
    tokens = np.random.default_rng(0).standard_normal((3, 900, 8), np.float32)
    np.save(tmp_path / "tokens.npy", tokens)
    result = export(token_model(tmp_path, 900), HAILO, tmp_path, "--calib", tmp_path / "tokens.npy")
    np.testing.assert_array_equal(np.load(result.side_file(".calib.npy")), tokens.reshape(3, 30, 30, 8))


def test_a_quantized_model_returns_to_float(network, samples, tmp_path):
    quantized = quantize(network, tmp_path / "int8.onnx", samples)
    assert "float-model" in rules_of(check(quantized, HAILO)["obstacles"])
    assert not {"QuantizeLinear", "DequantizeLinear"} & set(export(quantized, HAILO, tmp_path).operators())

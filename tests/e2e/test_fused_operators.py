"""The float operators that ONNX Runtime's optimisers write, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

from tests.e2e.composites import Node, check_runs, slow_notes
from tests.e2e.graphs import build_model, normal, save_model, small_network
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    compile_engine,
    edgewise,
    error_of,
    int8_share,
    operators,
    run,
    run_onnxruntime,
)


def fused(op_type, inputs, outputs=("y",), constants=(), **attributes):
    return Node(f"com.microsoft.{op_type}", inputs, attributes, outputs, constants)


def ints(values):
    return np.array(values, np.int32)


def conv(*addend, **attributes):
    return fused("FusedConv", [[2, 4, 5, 5], [6, 2, 3, 3], [6], *addend], constants=(1, 2), group=2, **attributes)


def self_attention(*rest, outputs=("y",), **attributes):
    return fused("Attention", [[2, 3, 8], [8, 24], [24], *rest], outputs, (1, 2), num_heads=2, **attributes)


def multi_head(inputs, outputs=("y",), **attributes):
    return fused("MultiHeadAttention", inputs, outputs, num_heads=2, **attributes)


TOKENS = [2, 3, 8]
CROSS = [TOKENS, [2, 4, 8], [2, 4, 12]]
IDS = ints([[1, 6, 2], [0, 3, 3]])
MASK = ints([[1, 1, 0], [1, 0, 0]])
WITH_SUM = ("y", "", "", "sum")

CASES = {
    "conv relu": conv(activation="Relu", pads=[1, 0, 1, 0]),
    "conv clip": conv(activation="Clip", activation_params=[-0.5, 2.0], strides=[2, 2]),
    "conv leaky with addend": conv([2, 6, 3, 3], activation="LeakyRelu", activation_params=[0.3]),
    "conv hard sigmoid": conv(activation="HardSigmoid", activation_params=[0.1, 0.4]),
    "gemm tanh": fused("FusedGemm", [[4, 3], [5, 4], [5]], transA=1, transB=1, alpha=0.5, activation="Tanh"),
    "gemm leaky": fused("FusedGemm", [[3, 4], [4, 5]], activation="LeakyRelu", activation_alpha=0.0),
    "gemm selu": fused("FusedGemm", [[3, 4], [4, 5]], activation="Selu", activation_alpha=1.5, activation_gamma=0.7),
    "matmul": fused("FusedMatMul", [[2, 4, 3], [5, 4]], transA=1, transB=1, alpha=0.25),
    "matmul vector": fused("FusedMatMul", [[4], [2, 5, 4]], transA=1, transB=1),
    "matmul batches": fused("FusedMatMul", [[3, 2, 6, 4], [5, 2, 6, 4]], transBatchA=1, transBatchB=1, transB=1),
    "squared distances": fused("CDist", [[3, 8], [5, 8]], metric="sqeuclidean"),
    "distances to constants": fused("CDist", [[3, 8], [5, 8]], constants=(1,), metric="euclidean"),
    "gelu": fused("Gelu", [TOKENS]),
    "bias gelu": fused("BiasGelu", [TOKENS, [8]]),
    "fast gelu": fused("FastGelu", [TOKENS]),
    "fast gelu with bias": fused("FastGelu", [TOKENS, [8]]),
    "quick gelu": fused("QuickGelu", [TOKENS]),
    "quick gelu with alpha": fused("QuickGelu", [TOKENS], alpha=1.0),
    "simplified norm": Node("SimplifiedLayerNormalization", [TOKENS, [3, 8]], {"axis": 1}, ("y", "inverse")),
    "skip norm": fused("SkipLayerNormalization", [TOKENS, [3, 8], [8]]),
    "skip norm with all": fused("SkipLayerNormalization", [TOKENS, TOKENS, [8], [8], [8]], WITH_SUM, epsilon=0.1),
    "skip simplified norm": fused("SkipSimplifiedLayerNormalization", [TOKENS, TOKENS, [8], [8]], WITH_SUM),
    "embed": fused("EmbedLayerNormalization", [IDS, None, [7, 8], [5, 8], None, [8], [8]], ("y", "lengths")),
    "embed with all": fused(
        "EmbedLayerNormalization",
        [IDS, MASK, [7, 8], [5, 8], [2, 8], [8], [8], MASK, ints([[4, 0, 2]])],
        ("y", "lengths", "sum"),
    ),
    "attention": self_attention(scale=0.1),
    "attention lengths": self_attention(ints([2, 3])),
    "attention raw mask": self_attention(MASK, None, [1, 2, 3, 3], mask_filter_value=-2.0),
    "attention 3-D mask": self_attention(ints(np.arange(18).reshape(2, 3, 3) % 2)),
    "attention causal": self_attention(MASK, unidirectional=1),
    "attention sizes": fused("Attention", [TOKENS, [8, 20], [20]], num_heads=2, qkv_hidden_sizes=[4, 4, 12]),
    "multi-head": multi_head([*CROSS, [28], ints([[1, 1, 0, 1], [1, 0, 0, 0]]), [2, 1, 3, 4]]),
    "multi-head lengths": multi_head([*CROSS, None, ints([4, 2])]),
    "multi-head cached": multi_head([TOKENS, [2, 2, 5, 4], [2, 2, 5, 4], [24]]),
    "multi-head past": multi_head(
        [TOKENS, TOKENS, TOKENS, [24], None, None, [2, 2, 5, 4], [2, 2, 5, 4]], ("y", "key", "value"), unidirectional=1
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnxruntime_and_survives_simplify(name, tmp_path):
    node = CASES[name]
    model = node.save(tmp_path / "model.onnx")
    expected = run_onnxruntime(model, node.feeds())
    check_runs(node, expected, tmp_path)
    # Selu has no kernel, fused or not.
    assert [note for note in slow_notes(model, tmp_path) if "Selu node" not in note] == []
    edgewise("simplify", model, "-o", tmp_path / "same.onnx")
    assert operators(tmp_path / "same.onnx") == operators(model)
    assert_close(run_onnxruntime(tmp_path / "same.onnx", node.feeds()), expected, FLOAT_DB)


def test_a_mask_of_ends_and_starts(tmp_path):
    node = self_attention(ints([3, 2, 1, 0]))
    model = node.save(tmp_path / "model.onnx")
    assert_close(run(model, node.feeds()), run_onnxruntime(model, node.feeds()), FLOAT_DB)


def encoder_block():
    """Spelled out as PyTorch exports it for opset 13."""
    body = """
        keys = Transpose <perm = [0, 2, 1]> (x)
        products = MatMul (x, keys)
        scores = Div (products, four)
        weights = Softmax (scores)
        mixed = MatMul (weights, x)
        sum = Add (mixed, x)
        mean = ReduceMean <axes = [-1]> (sum)
        centred = Sub (sum, mean)
        squares = Pow (centred, two)
        variance = ReduceMean <axes = [-1]> (squares)
        padded = Add (variance, epsilon)
        deviation = Sqrt (padded)
        normal = Div (centred, deviation)
        scaled = Mul (normal, gamma)
        shifted = Add (scaled, beta)
        wide = MatMul (shifted, weight)
        biased = Add (wide, bias)
        argument = Div (biased, root_two)
        erf = Erf (argument)
        gate = Add (erf, one)
        gated = Mul (biased, gate)
        y = Mul (gated, half)
    """
    rng = np.random.default_rng(3)
    numbers = {"four": 4.0, "two": 2.0, "epsilon": 1e-5, "root_two": 2**0.5, "one": 1.0, "half": 0.5}
    shapes = {"gamma": [16], "beta": [16], "weight": [16, 32], "bias": [32]}
    weights = {name: normal(rng, *shape) for name, shape in shapes.items()}
    return build_model("(float[N,5,16] x) => (float[N,5,32] y)", body, numbers | weights)


@pytest.mark.parametrize(
    ("build", "shape", "fusions"),
    [(small_network, (2, 3, 16, 16), {"FusedConv"}), (encoder_block, (2, 5, 16), {"FusedMatMul", "BiasGelu"})],
)
def test_models_that_the_optimiser_rewrote(build, shape, fusions, tmp_path):
    original = save_model(build(), tmp_path / "original.onnx")
    optimised = tmp_path / "optimised.onnx"
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(optimised)
    onnxruntime.InferenceSession(original, options)
    assert fusions <= set(operators(optimised))

    inputs = {"x": normal(np.random.default_rng(1), *shape)}
    expected = run_onnxruntime(original, inputs)
    assert_close(run(optimised, inputs, "--reference"), expected, FLOAT_DB)
    assert_close(run(optimised, inputs), expected, FLOAT_DB)
    assert slow_notes(optimised, tmp_path) == []
    engines = [compile_engine(model, f"{model}.engine", "--calib", "random") for model in (optimised, original)]
    assert int8_share(engines[0]) == int8_share(engines[1]) > 0


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (conv(activation="Softmax"), "the activation 'Softmax' is not supported"),
        (conv(activation="LeakyRelu"), "needs 1 'activation_params'"),
        (fused("FusedMatMul", [[3, 3], [3, 3]], transBatchA=1), "no batch to transpose"),
        (fused("BiasGelu", [[2, 1], [8]]), "the bias has the shape"),
        (fused("EmbedLayerNormalization", [IDS, MASK, [7, 8], [5, 8], None, [8], [8]]), "must be given together"),
        (self_attention(do_rotary=1), "'do_rotary' is not supported"),
        (self_attention(None, [2, 2, 2, 1, 4]), "past or present state is not supported"),
        (self_attention(outputs=("y", "present")), "past or present state is not supported"),
        (self_attention(ints(np.ones((2, 1, 3, 3)))), "a mask of the shape"),
        (multi_head([[2, 3, 2, 3, 4]]), "packing the query"),
    ],
)
def test_what_is_left_out_is_refused(node, words, tmp_path):
    message = error_of("inspect", node.save(tmp_path / "model.onnx"))
    assert "the_node" in message
    assert words in message

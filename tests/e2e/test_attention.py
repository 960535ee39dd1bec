"""What ONNX's own cases of Attention and RotaryEmbedding lack: open sizes, older opsets, rare masks and bad input."""

import numpy as np
import pytest

from tests.e2e.composites import Node, check_runs, slow_notes
from tests.e2e.support import FLOAT_DB, assert_close, error_of, operators, run_onnx_reference, run_onnxruntime, simplify

ALL_OUTPUTS = ("y", "present_key", "present_value", "scores")
HEADS = [[2, 4, 3, 8], [2, 2, 5, 8], [2, 2, 5, 6]]
MERGED = [[2, 3, 32], [2, 5, 16], [2, 5, 12]]
PAST = [[2, 2, 4, 8], [2, 2, 4, 6]]
SHARED_HEADS = {"q_num_heads": 4, "kv_num_heads": 2}
FLAGS = np.array([[1, 0, 1, 1, 0], [1, 1, 0, 0, 0], [1, 0, 0, 1, 1]], bool)
POSITIONS = np.array([[0, 8, 3], [2, 2, 1]])


def attention(inputs, outputs=("y",), opset=24, **attributes):
    return Node("Attention", inputs, attributes, outputs, opset=opset)


def rotary(inputs, **attributes):
    return Node("RotaryEmbedding", inputs, attributes, opset=23)


CASES = {
    "shared heads": attention(HEADS),
    "merged heads": attention(MERGED, scale=0.2, softcap=1.5, **SHARED_HEADS),
    "causal with a past": attention([*HEADS, None, *PAST], ALL_OUTPUTS, is_causal=1, qk_matmul_output_mode=3),
    "only the scores": attention([*HEADS, [3, 5]], ("y", "", "", "scores"), qk_matmul_output_mode=1),
    "bool mask": attention([*HEADS, FLAGS], opset=23),
    "short bool mask": attention([*HEADS, FLAGS[:, :4]]),
    "key lengths": attention([*HEADS, [2, 1, 3, 4], None, None, np.array([4, 2])]),
    "rotary": rotary([[2, 4, 3, 8], [9, 4], [9, 4], POSITIONS]),
    "rotary in part": rotary([[2, 3, 16], [2, 3, 2], [2, 3, 2]], num_heads=2, rotary_embedding_dim=4),
    "rotary interleaved": rotary([[2, 3, 16], [9, 4], [9, 4], POSITIONS], num_heads=2, interleaved=1),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_the_reference(name, tmp_path):
    node = CASES[name]
    model = node.save(tmp_path / "model.onnx")
    expected = run_onnx_reference(model, node.feeds())
    expected = {output: array.astype(np.float32) for output, array in expected.items()}
    check_runs(node, expected, tmp_path)
    assert slow_notes(model, tmp_path) == []
    assert operators(simplify(model, tmp_path / "same.onnx")) == [node.op_type]
    for source, opset in ((model, 11), (tmp_path / "open.onnx", 14)):
        older = simplify(source, tmp_path / "older.onnx", "--opset", opset)
        assert_close(run_onnxruntime(older, node.feeds()), expected, FLOAT_DB)


def test_a_mask_broadcasts_along_the_keys_only_in_opset_23(tmp_path):
    unmasked = attention(HEADS)
    expected = run_onnx_reference(unmasked.save(tmp_path / "unmasked.onnx"), unmasked.feeds())
    node = attention([*HEADS, [3, 1]], opset=23)
    check_runs(node, expected, tmp_path)
    newer = simplify(tmp_path / "fixed.onnx", tmp_path / "newer.onnx", "--opset", 24)
    assert_close(run_onnx_reference(newer, node.feeds()), expected, FLOAT_DB)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (attention(MERGED), "'q_num_heads' must be given"),
        (attention(MERGED, q_num_heads=5, kv_num_heads=2), "does not divide"),
        (attention([[2, 3, 3, 8], *HEADS[1:]]), "cannot share"),
        (attention([HEADS[0], *MERGED[1:]]), "'K' must have 4 axes"),
        (attention([*HEADS, [3, 6]]), "'attn_mask' has the shape"),
        (attention([*HEADS, None, PAST[0]]), "must be given together"),
        (attention(HEADS, qk_matmul_output_mode=4), "from 0 to 3"),
        (attention(HEADS, softmax_precision=7), "must name a float type"),
        (rotary([[2, 4, 3, 7], [2, 3, 3], [2, 3, 3]]), "an even number"),
        (rotary([[2, 4, 3, 8], [2, 3, 1], [2, 3, 1]]), "the last size of 'cos_cache'"),
        (rotary([[2, 4, 3, 8], [2, 3, 5], [2, 3, 5]], rotary_embedding_dim=10), "does not fit heads"),
    ],
)
def test_bad_nodes_are_explained(node, words, tmp_path):
    message = error_of("inspect", node.save(tmp_path / "model.onnx"))
    assert "the_node" in message
    assert words in message

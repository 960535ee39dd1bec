"""Einsum against NumPy's."""

import numpy as np
import pytest

from tests.e2e.composites import Node, check_runs
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    assert_identical,
    compile_engine,
    error_of,
    int8_share,
    operators,
    run,
    run_onnxruntime,
    simplify,
)

CASES = [
    ("bhqd,bhkd->bhqk", [[2, 3, 4, 5], [2, 3, 6, 5]]),
    ("bqhd,bkhd->bhqk", [[2, 4, 3, 5], [2, 6, 3, 5]]),
    ("bsh,hnd->bsnd", [[2, 3, 4], [4, 5, 6]]),
    ("oc,bchw->bohw", [[5, 3], [2, 3, 4, 4]]),
    ("abcd,dbe->eca", [[2, 3, 4, 5], [5, 3, 6]]),
    (" b A , A a ", [[2, 3], [3, 4]]),
    ("bZ", [[2, 3]]),
    ("...ij,...jk", [[2, 1, 3, 4], [5, 4, 2]]),
    ("i...j,j...->...i", [[2, 3, 4, 5], [5, 4]]),
    ("iji->j", [[3, 4, 3]]),
    ("iii,ijj->ij", [[3, 3, 3], [3, 2, 2]]),
    ("ij,jk->ik", [[2, 1], [3, 4]]),
    ("ij,ij->", [[1, 6], [6, 1]]),
    ("i,j->ji", [[2], [3]]),
    (",i", [[], [3]]),
    ("ij,kl,jk,l->i", [[2, 3], [4, 5], [3, 4], [5]]),
    ("bi,oij,bj->bo", [[2, 3], [4, 3, 5], [2, 5]]),
]


def einsum(equation, inputs, **rest):
    return Node("Einsum", inputs, {"equation": equation}, **rest)


def expected_of(node):
    return {"y": np.asarray(np.einsum(node.attributes["equation"], *node.arrays().values()))}


@pytest.mark.parametrize(("equation", "shapes"), CASES, ids=[case[0] for case in CASES])
def test_matches_numpy(equation, shapes, tmp_path):
    node = einsum(equation, shapes)
    check_runs(node, expected_of(node), tmp_path)
    older = simplify(tmp_path / "fixed.onnx", tmp_path / "older.onnx", "--opset", 7)
    assert_close(run_onnxruntime(older, node.feeds()), expected_of(node), FLOAT_DB)


@pytest.mark.parametrize("seed", range(40))
def test_random_equations(seed, tmp_path):
    rng = np.random.default_rng(seed)
    sizes = {letter: int(rng.integers(1, 4)) for letter in "abcde"}
    terms = ["".join(rng.choice(list(sizes), rng.integers(1, 5))) for _ in range(rng.integers(1, 4))]
    letters = rng.permutation(sorted(set("".join(terms))))
    output = "".join(letters[: rng.integers(0, len(letters) + 1)])
    shapes = [[sizes[letter] for letter in term] for term in terms]
    constants = tuple(int(index) for index in rng.permutation(len(terms))[1:2] if rng.random() < 0.5)
    node = einsum(f"{','.join(terms)}->{output}", shapes, constants=constants)
    check_runs(node, expected_of(node), tmp_path)


@pytest.mark.parametrize("shapes", [[[0, 2, 3], [2, 3, 4, 2]], [[2, 0, 3], [0, 3, 4, 2]], [[2, 2, 3], [2, 3, 4, 0]]])
def test_empty_operands(shapes, tmp_path):
    node = einsum("abc,bcde->aed", shapes)
    check_runs(node, expected_of(node), tmp_path)


def test_integers_stay_exact(tmp_path):
    node = einsum("ij,kj->k", [np.array([[2**60 + 1, 3]]), np.array([[1, 2], [-2, 5]])])
    assert_identical(run(node.save(tmp_path / "model.onnx"), node.feeds()), expected_of(node))


@pytest.mark.parametrize(
    ("equation", "shapes", "transposes"),
    [
        ("bij,bjk->bik", [[2, 3, 4], [2, 4, 5]], 0),
        ("bjk,bij->bik", [[2, 4, 5], [2, 3, 4]], 0),
        ("oc,bchw->bohw", [[5, 3], [2, 3, 4, 4]], 0),
        ("bhqd,bhkd->bhqk", [[2, 3, 4, 5], [2, 3, 6, 5]], 1),
    ],
)
def test_transposes_only_where_it_must(equation, shapes, transposes, tmp_path):
    model = einsum(equation, shapes).save(tmp_path / "model.onnx")
    assert operators(simplify(model, tmp_path / "older.onnx", "--opset", 11)).count("Transpose") == transposes


def test_a_constant_on_either_side_is_quantized_as_weights(tmp_path):
    node = einsum("ndh,bsh->bsnd", [[4, 8, 32], [2, 9, 32]], constants=(0,))
    engine = compile_engine(node.save(tmp_path / "model.onnx"), tmp_path / "int8.engine", "--calib", "random")
    assert int8_share(engine) == 1


@pytest.mark.parametrize(
    ("equation", "shapes", "words"),
    [
        ("ij,jk", [[2, 3], [4, 5]], "the sizes of 'j' must agree"),
        ("ii", [[2, 3]], "the sizes of 'i' within one input"),
        ("ij,jk", [[2, 3]], "2 terms"),
        ("ijk", [[2, 3]], "does not fit an input of 2 axes"),
        ("ij->k", [[2, 3]], "no input has"),
        ("ij->ii", [[2, 3]], "twice"),
        ("...i...", [[2, 3]], "at most one '...'"),
        ("i1", [[2, 3]], "only letters"),
    ],
)
def test_bad_equations_are_explained(equation, shapes, words, tmp_path):
    message = error_of("inspect", einsum(equation, shapes).save(tmp_path / "model.onnx"))
    assert "the_node" in message
    assert words in message

"""The operators of scikit-learn's and the boosting libraries' exports, against ONNX Runtime."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import onnx
from onnx import helper, numpy_helper
from tests.e2e.graphs import save_model
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    compile_engine,
    error_of,
    run,
    run_onnx_reference,
    run_onnxruntime,
    simplify,
)

RNG = np.random.default_rng(11)
FEATURES = 4
COMPARISONS = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]

# Few values, so that some equal a threshold.
X = RNG.integers(-2, 3, (40, FEATURES)).astype(np.float32)
X[0] = 0
WITH_NAN = np.where(RNG.random(X.shape) < 0.2, np.float32("nan"), X)


@dataclass
class Case:
    op_type: str
    x: np.ndarray
    attributes: dict = field(default_factory=dict)
    version: int = 3
    indices: np.ndarray | None = None
    # ONNX's reference serves where ONNX Runtime lacks a type, or departs from the specification.
    oracle: object = run_onnxruntime

    def save(self, folder):
        """The model imports no domain but that of its node, and a matrix has an open batch."""
        domain = "" if self.op_type == "TfIdfVectorizer" else "ai.onnx.ml"
        stored = [] if self.indices is None else [numpy_helper.from_array(self.indices, "indices")]
        outputs = ["label", "y"] if self.op_type.endswith("Classifier") else ["y"]
        inputs = ["x", *(tensor.name for tensor in stored)]
        node = helper.make_node(self.op_type, inputs, outputs, "the_node", domain=domain, **self.attributes)
        shape = ["N", self.x.shape[1]] if self.x.ndim == 2 else self.x.shape
        x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(self.x.dtype), shape)
        graph = helper.make_graph([node], "graph", [x], list(map(helper.make_empty_tensor_value_info, outputs)), stored)
        opsets = [helper.make_opsetid(domain, self.version if domain else 17)]
        return save_model(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / "model.onnx")

    def changed(self, **attributes):
        return Case(self.op_type, self.x, self.attributes | attributes, self.version)


def floats(count, low=-1.0, high=1.0):
    return RNG.uniform(low, high, count).tolist()


def tensor(values, dtype):
    return numpy_helper.from_array(np.array(values, dtype))


def listed_trees(prefix, targets, low=-1.0, high=1.0):
    """Six trees of three branches and four leaves. Each leaf votes for all of the targets."""
    nodes = [(tree, node) for tree in range(6) for node in range(7)]
    votes = [(tree, node, target) for target in targets for tree, node in nodes if node >= 3]
    return {
        "nodes_treeids": [tree for tree, _ in nodes],
        "nodes_nodeids": [node for _, node in nodes],
        "nodes_modes": [COMPARISONS[(tree + node) % 6] if node < 3 else "LEAF" for tree, node in nodes],
        "nodes_featureids": RNG.integers(0, FEATURES, len(nodes)).tolist(),
        "nodes_values": RNG.integers(-1, 2, len(nodes)).astype(float).tolist(),
        "nodes_truenodeids": [2 * node + 1 if node < 3 else 0 for _, node in nodes],
        "nodes_falsenodeids": [2 * node + 2 if node < 3 else 0 for _, node in nodes],
        "nodes_missing_value_tracks_true": RNG.integers(0, 2, len(nodes)).tolist(),
        "nodes_hitrates": [1.0] * len(nodes),
        f"{prefix}_treeids": [vote[0] for vote in votes],
        f"{prefix}_nodeids": [vote[1] for vote in votes],
        f"{prefix}_ids": [vote[2] for vote in votes],
        f"{prefix}_weights": floats(len(votes), low, high),
    }


def regressor(x=WITH_NAN, targets=(0, 2), low=-1.0, high=1.0, **attributes):
    """Of its three targets, only those given get votes."""
    return Case("TreeEnsembleRegressor", x, listed_trees("target", targets, low, high) | {"n_targets": 3} | attributes)


def classifier(labels, classes, low=-1.0, high=1.0, oracle=run_onnxruntime, **attributes):
    trees = listed_trees("class", classes, low, high) | {"classlabels_int64s": labels}
    return Case("TreeEnsembleClassifier", X, trees | attributes, oracle=oracle)


def regressor_in_double():
    """Its thresholds differ from the input by less than float32 can tell."""
    case = regressor(X.astype(np.float64))
    for name in ("nodes_values", "target_weights"):
        case.attributes[f"{name}_as_tensor"] = tensor(np.array(case.attributes.pop(name)) - 1e-10, np.float64)
    return case


def ensemble(dtype=np.float32, **attributes):
    trees = {
        "n_targets": 2,
        "tree_roots": [0, 2],
        "nodes_modes": tensor([0, 6, 3, 6], np.uint8),
        "nodes_featureids": [0, 1, 2, 3],
        "nodes_splits": tensor([0, 0, -1, 0], dtype),
        "membership_values": tensor([1, -2, np.nan, 2, np.nan], dtype),
        "nodes_truenodeids": [1, 0, 3, 3],
        "nodes_trueleafs": [0, 1, 0, 1],
        "nodes_falsenodeids": [2, 1, 5, 4],
        "nodes_falseleafs": [1, 1, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 0, 1],
        "leaf_weights": tensor(floats(6), dtype),
    }
    return Case("TreeEnsemble", X.astype(dtype), trees | attributes, version=5)


def linear(op_type, rows, x=X, oracle=run_onnxruntime, **attributes):
    parameters = {"coefficients": floats(rows * FEATURES), "intercepts": floats(rows)}
    return Case(op_type, x, parameters | attributes, oracle=oracle)


def encoder(x, version=2, **attributes):
    return Case("LabelEncoder", x, attributes, version)


def tf_idf(x, mode, **attributes):
    pool = {
        "pool_int64s": [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2],
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": [3, 0, 5, 1, 2, 4],
        "min_gram_length": 1,
        "max_gram_length": 3,
        "max_skip_count": 2,
    }
    return Case("TfIdfVectorizer", x, pool | {"mode": mode} | attributes)


INTEGERS = X.astype(np.int64)
TOKENS = RNG.integers(0, 3, (5, 12))
NORMS = ("MAX", "L1", "L2")
PROBABILITIES = {"coefficients": floats(2 * FEATURES, -0.02, 0.02), "intercepts": [0.25, 0.75], "targets": 2}

CASES = {
    "extract": Case("ArrayFeatureExtractor", X, indices=np.array([[3], [0], [3]])),
    "binarize": Case("Binarizer", X, {"threshold": 1.0}),
    "binarize_integers": Case("Binarizer", INTEGERS, {"threshold": -0.5}, oracle=run_onnx_reference),
    "impute_nan": Case("Imputer", WITH_NAN, {"imputed_value_floats": floats(4), "replaced_value_float": np.nan}),
    "impute_zero": Case("Imputer", X, {"imputed_value_floats": [7.0]}),
    "impute_integers": Case("Imputer", INTEGERS, {"imputed_value_int64s": [5, 6, 7, 8], "replaced_value_int64": -1}),
    **{f"normalize_{norm}": Case("Normalizer", X, {"norm": norm}) for norm in NORMS},
    "normalize_vector": Case("Normalizer", INTEGERS[1], {"norm": "L2"}),
    "scale": Case("Scaler", X, {"offset": floats(4), "scale": floats(4)}),
    "scale_doubles": Case("Scaler", X.astype(np.float64) / 7 + 1e6, {"offset": [1e6], "scale": [3.0]}),
    "scale_integers": Case("Scaler", INTEGERS, {"offset": [0.5], "scale": [3.0]}),
    "encode_integers": encoder(INTEGERS, keys_int64s=[2, -1], values_floats=[0.5, 4.0], default_float=9.0),
    "encode_floats": encoder(WITH_NAN, 4, keys_floats=[np.nan, 0.0, 2.0], values_int64s=[3, 4, 5]),
    "encode_tensors": encoder(
        INTEGERS, 4, keys_int64s=[1], values_tensor=tensor([0.1], np.float64), default_tensor=tensor([2], np.float64)
    ),
    "regress": linear("LinearRegressor", 1),
    "regress_vector": linear("LinearRegressor", 3, X[1], targets=3),
    "regress_probit": Case("LinearRegressor", X, PROBABILITIES | {"post_transform": "PROBIT"}),
    **{
        f"classify_{name}": linear("LinearClassifier", 3, classlabels_ints=[7, 3, 5], post_transform=name)
        for name in TRANSFORMS
    },
    "classify_integers": linear("LinearClassifier", 2, INTEGERS, classlabels_ints=[0, 1], multi_class=1),
    "classify_by_one_score": linear(
        "LinearClassifier", 1, oracle=run_onnx_reference, classlabels_ints=[4, 2], post_transform="LOGISTIC"
    ),
    **{f"trees_{name}": regressor(aggregate_function=name) for name in ("SUM", "AVERAGE", "MIN", "MAX")},
    **{f"trees_{name}": regressor(post_transform=name) for name in TRANSFORMS[1:]},
    "trees_PROBIT": regressor(
        targets=[0, 1, 2], low=0, high=0.03, base_values=[0.1, 0.2, 0.7], post_transform="PROBIT"
    ),
    "trees_in_double": regressor_in_double(),
    **{f"classes_{name}": classifier([7, 3, 5], [0, 1, 2], post_transform=name) for name in TRANSFORMS},
    "classes_with_base": classifier([7, 3, 5], [0, 1, 2], base_values=floats(3)),
    "class_without_votes": classifier([7, 3, 5], [0, 2], low=0.1, post_transform="SOFTMAX_ZERO"),
    "binary_forest": classifier([4, 2], [0], low=0, high=1 / 6),
    "binary_margin": classifier([4, 2], [0]),
    "binary_boosting": classifier([4, 2], [0], post_transform="LOGISTIC", base_values=[0.3]),
    "binary_boosting_upwards": classifier([4, 2], [0], low=0, oracle=run_onnx_reference, post_transform="LOGISTIC"),
    "binary_with_two_scores": classifier([4, 2], [0, 1], low=0, oracle=run_onnx_reference),
    "ensemble": ensemble(),
    "ensemble_in_double": ensemble(np.float64, aggregate_function=0),
    "tf": tf_idf(TOKENS, "TF"),
    "idf": tf_idf(TOKENS.astype(np.int32), "IDF", weights=floats(6), min_gram_length=2),
    "tf_idf": tf_idf(TOKENS[0], "TFIDF", weights=floats(6), max_gram_length=2),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
def test_results(case, tmp_path):
    model = case.save(tmp_path)
    inputs = {"x": case.x}
    expected = case.oracle(model, inputs)
    engine = compile_engine(model, tmp_path / "model.engine")
    assert_close(run(model, inputs, "--reference"), expected, FLOAT_DB)
    assert_close(run(engine, inputs), expected, FLOAT_DB)
    assert_close(case.oracle(simplify(model, tmp_path / "simple.onnx"), inputs), expected, FLOAT_DB)
    if case.x.ndim == 2:
        assert_close(run(engine, {"x": case.x[:0]}), {name: y[:0] for name, y in expected.items()}, FLOAT_DB)


def test_extracting_from_a_vector_gives_a_row(tmp_path):
    model = Case("ArrayFeatureExtractor", X[1], indices=np.array([2, 1])).save(tmp_path)
    expected = run_onnxruntime(model, {"x": X[1]})
    assert expected["y"].shape == (1, 2)
    assert_close(run(model, {"x": X[1]}), expected, FLOAT_DB)


def test_the_codes_of_transforms_are_the_specified_ones(tmp_path):
    """ONNX Runtime takes the code of softmax for the logistic function, and ONNX's reference ignores both."""
    case = ensemble()
    powers = np.exp(run_onnxruntime(case.save(tmp_path), {"x": X})["y"])
    for code, expected in ((1, powers / powers.sum(axis=1, keepdims=True)), (2, powers / (1 + powers))):
        assert_close(run(case.changed(post_transform=code).save(tmp_path), {"x": X}), {"y": expected}, FLOAT_DB)


def with_entry(case, name, index, value):
    entries = list(case.attributes[name])
    entries[index] = value
    return case.changed(**{name: entries})


REFUSALS = [
    (with_entry(regressor(), "nodes_truenodeids", 1, 0), "form a cycle"),
    (with_entry(regressor(), "nodes_falsenodeids", 1, 7), "node 7 of tree 0, which does not exist"),
    (with_entry(regressor(), "nodes_nodeids", 6, 5), "tree 0 has two nodes with the id 5"),
    (with_entry(regressor(), "nodes_featureids", 0, FEATURES), "the trees read feature 4"),
    (with_entry(regressor(), "nodes_featureids", 0, -1), "'nodes_featureids' holds -1"),
    (with_entry(regressor(), "nodes_modes", 0, "BRANCH"), "'nodes_modes' holds 'BRANCH'"),
    (with_entry(regressor(), "target_ids", 0, 3), "target or class 3 of 3"),
    (with_entry(regressor(), "target_treeids", 0, 6), "of tree 6, which does not exist"),
    (regressor(nodes_values=[1.0]), "'nodes_values' must be equally long"),
    (regressor(target_ids=[0]), "each of the 48 weights needs"),
    (regressor(base_values=[1.0, 2.0]), "'base_values' must have an entry for each of 3"),
    (ensemble(nodes_truenodeids=[0, 0, 3, 3]), "form a cycle"),
    (ensemble(nodes_falsenodeids=[2, 1, 6, 4]), "'nodes_falsenodeids' holds 6"),
    (ensemble(tree_roots=[4]), "'tree_roots' holds 4"),
    (ensemble(n_targets=1), "'leaf_targetids' holds 1"),
    (ensemble(n_targets=-1), "at least one target"),
    (ensemble(post_transform=5), "'post_transform' holds 5"),
    (ensemble(membership_values=tensor([1, np.nan], np.float32)), "fewer sets"),
    (classifier(None, [0], classlabels_strings=["no", "yes"]), "give each string a number"),
    (linear("LinearClassifier", 2, classlabels_strings=["no", "yes"]), "give each string a number"),
    (linear("LinearClassifier", 2, classlabels_ints=[1, 2, 3]), "a row for each of 3 scores"),
    (encoder(INTEGERS, keys_int64s=[1], values_strings=["one"]), "give each string a number"),
    (encoder(INTEGERS, keys_int64s=[1, 2], values_int64s=[1]), "equally long lists"),
    (Case("Scaler", X, {"offset": floats(3), "scale": floats(3)}), "the entries of 'offset' must agree"),
    (Case("Imputer", X, {"imputed_value_int64s": [1]}), "needs the attribute 'imputed_value_floats'"),
    (tf_idf(TOKENS, "TF", ngram_counts=[0, 2, 12]), "the 2-grams from 2 to 12"),
    (tf_idf(TOKENS, "TF", ngram_indexes=[0, 1]), "more n-grams"),
    (tf_idf(TOKENS, "IDF", weights=[1.0]), "'weights' must have an entry for each of 6"),
]


@pytest.mark.parametrize(("case", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals(case, message, tmp_path):
    error = error_of("compile", case.save(tmp_path), "-o", tmp_path / "model.engine")
    assert message in error
    assert "the_node" in error


def test_export_keeps_the_version_of_the_domain(tmp_path):
    simple = simplify(CASES["encode_integers"].save(tmp_path), tmp_path / "simple.onnx", "--opset", 9)
    assert {opset.domain: opset.version for opset in onnx.load(simple).opset_import} == {"": 9, "ai.onnx.ml": 2}

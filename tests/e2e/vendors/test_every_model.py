"""Any model either exports for every vendor, or is refused for a reason that names a rule and a node, or an input."""

import csv
import json
import re

import numpy as np
import pytest

from benchmarks.image_models import CORPUS_MODELS
from tests.e2e import float_pitfalls, qdq_pitfalls
from tests.e2e.graphs import save_model
from tests.e2e.support import BAD_INPUT, FLOAT_DB, assert_close, run, run_onnxruntime, shape_text
from tests.e2e.vendors.exports import VENDORS, Export, assert_tensorrt_dialect, attempt

# A new grid is up to twice as coarse, and a float model no longer rounds at all.
CONVERTED_DB = 20
# These networks are deep, and one computes in float16.
CORPUS_DB = 50
OTHER_MODELS = ["silero_vad_op18", "magika_v3_3", "dtln_1"]
PRECISE_REASON = re.compile(r"because of the rule '[a-z0-9-]+' at node '[^']+' \(")


def export_or_reason(model, target, inputs, folder):
    shapes = [
        word for name, array in inputs.items() if array.ndim for word in ("--shape", shape_text(name, array.shape))
    ]
    result = attempt(
        "export", model, "--target", target, "-o", folder / "out.onnx", "--json", "--keep-clipping", *shapes
    )
    if result.returncode == 0:
        return Export(json.loads(result.stdout))
    assert result.returncode == BAD_INPUT, result.stderr
    assert PRECISE_REASON.search(result.stderr), result.stderr
    assert not list(folder.glob("out*"))
    return None


@pytest.mark.parametrize("build", float_pitfalls.ALL + qdq_pitfalls.ALL, ids=lambda build: build.__name__)
def test_pitfall(build, tmp_path):
    proto, inputs, oracle = build(np.random.default_rng(0))
    model = save_model(proto, tmp_path / "model.onnx")
    expected = oracle(model, inputs)
    above_db = CONVERTED_DB if build in qdq_pitfalls.ALL else FLOAT_DB
    for target in VENDORS:
        (tmp_path / target).mkdir()
        result = export_or_reason(model, target, inputs, tmp_path / target)
        if result is None:
            # Only integer arithmetic is beyond the newer releases.
            assert target not in VENDORS[2:8] or build is float_pitfalls.u8s8_matmul
        elif oracle is run_onnxruntime:
            result.assert_gives(expected, inputs, above_db)
        else:
            assert_close(run(result.report["manifest"] or result.path, inputs), expected, above_db)


@pytest.mark.parametrize("build", qdq_pitfalls.ALL, ids=lambda build: build.__name__)
def test_every_qdq_dialect_becomes_that_of_tensorrt(build, tmp_path):
    proto, inputs, _ = build(np.random.default_rng(0))
    result = export_or_reason(save_model(proto, tmp_path / "model.onnx"), "tensorrt-8.4", inputs, tmp_path)
    assert result.places == ["device"]
    assert_tensorrt_dialect(result.path)


def inputs_for(name, corpus):
    for spec in CORPUS_MODELS:
        if spec.name == name:
            return spec.inputs_from(min((corpus / "photos").glob("*.jpg")))
    with (corpus / "models" / "index.tsv").open() as index:
        (row,) = (row for row in csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE) if row["name"] == name)
    rng = np.random.default_rng(0)
    return {
        key: np.asarray(port.get("value", rng.uniform(0, 2, port["shape"])), port["dtype"])
        for key, port in json.loads(row["inputs"]).items()
    }


@pytest.mark.large
@pytest.mark.slow
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("name", [spec.name for spec in CORPUS_MODELS] + OTHER_MODELS)
def test_corpus_model(name, target, corpus, tmp_path):
    model = corpus / "models" / f"{name}.onnx"
    inputs = inputs_for(name, corpus)
    result = export_or_reason(model, target, inputs, tmp_path)
    if result is None:
        assert name in OTHER_MODELS
    else:
        result.assert_gives(run_onnxruntime(model, inputs), inputs, CORPUS_DB)

"""The trained Fashion-MNIST model of examples/, from PNG files to accuracy."""

import csv
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.e2e.support import (
    DEMO,
    FLOAT_DB,
    ROOT,
    assert_close,
    edgewise,
    edgewise_json,
    int8_share,
    run,
    run_onnxruntime,
)


@pytest.fixture(scope="module")
def labelled():
    with (DEMO / "labels.csv").open() as file:
        return {row["file"]: int(row["label"]) for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def expected_logits(labelled):
    pixels = np.stack([np.asarray(Image.open(DEMO / "test" / name)) for name in labelled])
    return run_onnxruntime(DEMO / "model.onnx", {"image": pixels[:, None] / np.float32(255)})["logits"]


def expected_accuracy(logits, labelled, top):
    best = np.argsort(-logits, axis=1)[:, :top]
    return np.mean([label in classes for label, classes in zip(labelled.values(), best, strict=True)])


def evaluate(runnable, images=DEMO / "test"):
    return edgewise_json("eval", runnable, "--input", images, "--labels", DEMO / "labels.csv")


def test_float_accuracy_equals_onnxruntime(demo_float_engine, labelled, expected_logits):
    report = evaluate(demo_float_engine)
    assert report["samples"] == len(labelled)
    assert report["top1"] == pytest.approx(expected_accuracy(expected_logits, labelled, 1))
    assert report["top5"] == pytest.approx(expected_accuracy(expected_logits, labelled, 5))
    assert report["top1"] >= 0.9


def test_int8_loses_at_most_one_point(demo_int8_engine, labelled, expected_logits):
    assert int8_share(demo_int8_engine) >= 0.9
    loss = expected_accuracy(expected_logits, labelled, 1) - evaluate(demo_int8_engine)["top1"]
    assert round(100 * loss, 6) <= 1


def test_eval_takes_a_model_and_ignores_labels_without_an_image(labelled, expected_logits, tmp_path):
    few = dict(list(labelled.items())[:30])
    for name in few:
        (tmp_path / name).symlink_to(DEMO / "test" / name)
    report = evaluate(DEMO / "model.onnx", tmp_path)
    assert report["samples"] == len(few)
    assert report["top1"] == pytest.approx(expected_accuracy(expected_logits[: len(few)], few, 1))


def test_run_on_one_image(demo_float_engine, expected_logits):
    assert_close(run(demo_float_engine, DEMO / "test" / "0000.png"), {"logits": expected_logits[:1]}, FLOAT_DB)


def test_run_prints_the_top_classes_in_order(demo_float_engine, expected_logits):
    printed = edgewise("run", demo_float_engine, "--input", DEMO / "test" / "0000.png", "--top", 3).stdout
    whole_numbers = iter(re.findall(r"(?<![\w.])\d+(?![\w.])", printed))
    for best in np.argsort(-expected_logits[0])[:3]:
        assert str(best) in whole_numbers, printed


def test_demo_script_prints_float_beside_int8(labelled, expected_logits, tmp_path):
    command = [sys.executable, ROOT / "examples" / "demo.py", "-o", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    float_top1 = f"{expected_accuracy(expected_logits, labelled, 1):.2%}"
    assert re.search(rf"Top-1 on {len(labelled)} test images +{float_top1} +\d+\.\d+%", result.stdout)

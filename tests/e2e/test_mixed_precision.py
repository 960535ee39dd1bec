"""Layers that stay in float: by name, by a goal, or because they are found to be sensitive."""

import json

import numpy as np
import pytest

from tests.e2e.graphs import build_model, normal, save_model
from tests.e2e.support import (
    DEMO,
    WRONG_USAGE,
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
    save_arrays,
)

WIDTH = 128
ROWS = {"x": normal(np.random.default_rng(1), 32, 16, WIDTH)}


@pytest.fixture
def model(tmp_path):
    """The small layer `fragile` takes the difference of nearly equal channels, which no 8-bit grid can hold."""
    rng = np.random.default_rng(0)
    shared = normal(rng, WIDTH, 1) / 8
    body = """
        first = MatMul (x, first_weight)
        twins = MatMul (first, twin_weight)
        fragile = MatMul (twins, difference)
        other = MatMul (first, other_weight)
        y = Add (fragile, other)
    """
    constants = {
        "first_weight": normal(rng, WIDTH, WIDTH) / 11,
        "twin_weight": shared + normal(rng, WIDTH, 2) / 2000,
        "difference": [[100.0], [-100.0]],
        "other_weight": normal(rng, WIDTH, WIDTH) / 11,
    }
    return save_model(
        build_model(f"(float[N,16,{WIDTH}] x) => (float[N,16,{WIDTH}] y)", body, constants), tmp_path / "m.onnx"
    )


@pytest.fixture
def rows(tmp_path):
    return save_arrays(ROWS, tmp_path / "rows.npz")


def float_layers(engine):
    layers = edgewise_json("inspect", engine)["layers"]
    return {layer["name"] for layer in layers if layer["macs"] > 0 and layer["precision"] != "int8"}


def test_sensitive_layers_are_found_and_named_unasked(model, rows, tmp_path):
    engine = tmp_path / "int8.engine"
    notes = edgewise("compile", model, "--calib", rows, "-o", engine).stderr
    assert float_layers(engine) == {"twins_node", "fragile_node"}
    assert "'twins_node', 'fragile_node'" in notes
    assert_close(run(engine, ROWS), run_onnxruntime(model, ROWS), 30)


def test_a_poor_result_is_reported(model, rows, tmp_path):
    result = edgewise("compile", model, "--calib", rows, "--no-protect", "-o", tmp_path / "int8.engine")
    assert int8_share(tmp_path / "int8.engine") == 1
    assert "'y' keeps only" in result.stderr
    assert "dB at the worst output, 'y'" in result.stdout


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        (0, {"fragile_node"}),
        (30, {"twins_node", "fragile_node"}),
        (70, {"first_node", "twins_node", "fragile_node", "other_node"}),
    ],
)
def test_a_goal_takes_the_fewest_macs(goal, expected, model, rows, tmp_path):
    engine = compile_engine(model, tmp_path / "int8.engine", "--calib", rows, "--min-sqnr", goal)
    assert float_layers(engine) == expected
    assert_close(run(engine, ROWS), run_onnxruntime(model, ROWS), goal)


def test_a_goal_that_is_met_leaves_nothing_in_float(network, samples, tmp_path):
    assert int8_share(compile_engine(network, tmp_path / "int8.engine", "--calib", samples, "--min-sqnr", 30)) == 1


def test_a_goal_for_top1_is_met(tmp_path):
    flags = ["--calib", DEMO / "test", "--scheme", "4-bit,per-tensor,power-of-two", "--no-compensate"]
    labels = ["--labels", DEMO / "labels.csv"]

    def top1(runnable):
        return edgewise_json("eval", runnable, "--input", DEMO / "test", *labels)["top1"]

    in_float = top1(DEMO / "model.onnx")
    assert top1(compile_engine(DEMO / "model.onnx", tmp_path / "free.engine", *flags, "--no-protect")) < in_float
    engine = compile_engine(DEMO / "model.onnx", tmp_path / "held.engine", *flags, "--max-drop", 0, *labels)
    assert top1(engine) >= in_float
    assert 0 < int8_share(engine) < 1


def test_keep_float_takes_patterns(model, rows, tmp_path):
    flags = ["--calib", rows, "--no-protect", "--keep-float", "f*_node", "--keep-float", "other_node"]
    assert float_layers(compile_engine(model, tmp_path / "a.engine", *flags)) == {
        "first_node",
        "fragile_node",
        "other_node",
    }


def test_a_quantized_file_keeps_its_float_layers(model, rows, tmp_path):
    quantized = quantize(model, tmp_path / "int8.onnx", rows, "--no-protect", "--keep-float", "twins_node")
    assert float_layers(compile_engine(quantized, tmp_path / "int8.engine")) == {"twins_node"}


def test_a_pattern_that_matches_only_plain_nodes_says_so(network, samples, tmp_path):
    result = edgewise(
        "compile", network, "--calib", samples, "--keep-float", "pooled_node", "-o", tmp_path / "a.engine"
    )
    assert "'pooled_node' changes nothing" in result.stderr


def test_the_plan_holds_the_choice_and_can_be_edited(model, rows, tmp_path):
    plan = tmp_path / "plan.json"
    searched = compile_engine(model, tmp_path / "a.engine", "--calib", rows, "--min-sqnr", 30, "--plan-out", plan)
    assert_identical(run(compile_engine(model, tmp_path / "b.engine", "--plan", plan), ROWS), run(searched, ROWS))

    document = json.loads(plan.read_text())
    assert set(document["float_layers"]) == {"twins_node", "fragile_node"}
    plan.write_text(json.dumps(document | {"float_layers": {"other_node": "I say so"}}))
    assert float_layers(compile_engine(model, tmp_path / "c.engine", "--plan", plan)) == {"other_node"}
    plan.write_text(json.dumps(document | {"float_layers": {"stranger": ""}}))
    assert "'stranger'" in error_of("compile", model, "--plan", plan, "-o", tmp_path / "d.engine")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--keep-float", "first"], ["'first' matches no node", "first_node"]),
        (["--min-sqnr", 200, "--keep-float", "nothing*"], ["'nothing*' matches no node"]),
        (["--max-drop", 1], ["--labels"]),
    ],
)
def test_wrong_usage_is_explained(flags, words, model, rows, tmp_path):
    message = error_of("compile", model, "--calib", rows, *flags, "-o", tmp_path / "a.engine", status=WRONG_USAGE)
    assert all(word in message for word in words)

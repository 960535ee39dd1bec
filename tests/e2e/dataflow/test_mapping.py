"""The mapper's flags, its refusals, the descriptions of fabrics, and the reports."""

import json

import pytest

from tests.e2e.dataflow.networks import FABRIC, TOKEN_MIDDLES, Trial, run_exactly, token_network
from tests.e2e.graphs import small_network
from tests.e2e.support import DEMO, WRONG_USAGE, assert_identical, compile_engine, edgewise, edgewise_json, error_of
from tests.e2e.vta.networks import estimate_of


@pytest.fixture
def trial(tmp_path):
    return Trial(small_network(), tmp_path)


def refusal_of(trial, *flags, **options):
    message = error_of("compile", trial.model, "--calib", trial.samples, *flags, "-o", trial.engine, **options)
    assert not trial.engine.exists()
    return message


def test_the_results_do_not_depend_on_the_mapping(trial):
    trial.compile()
    expected = run_exactly(trial.engine, trial.inputs)
    trial.compile("--effort", 0, target=trial.fabric(clusters=1, controllers_per_cluster=2))
    assert len(estimate_of(trial.engine)["contexts"]) >= 3
    assert_identical(run_exactly(trial.engine, trial.inputs), expected)


def test_a_batch_shares_the_loading_of_contexts(trial):
    small = trial.fabric(clusters=1, controllers_per_cluster=2)
    trial.compile(target=small)
    single = estimate_of(trial.engine)
    trial.compile("--batch", 8, target=small)
    batched = estimate_of(trial.engine)
    assert batched["batch"] == 8
    assert batched["fps"] > 4 * single["fps"]
    assert batched["fps"] == pytest.approx(8000 / batched["latency_ms"])


def test_caps_hold_in_every_cluster(trial):
    trial.compile("--max-controllers", 0.125, "--max-compute", 0.05, "--max-memory", 0.01)
    clusters = [cluster for context in estimate_of(trial.engine)["contexts"] for cluster in context["clusters"]]
    assert all(c["controllers"] <= 2 and c["units"] <= 3 and c["bytes"] <= 30_000 for c in clusters)


def test_a_frame_rate_is_met_or_refused(trial):
    assert "1e+08 frames a second are out of reach" in refusal_of(trial, *FABRIC, "--fps", 1e8)
    trial.compile("--fps", 1000)
    assert estimate_of(trial.engine)["fps"] >= 1000


def test_too_few_contexts_are_refused_with_the_resource_and_the_nodes(trial):
    message = refusal_of(trial, *trial.fabric(clusters=1, controllers_per_cluster=2), "--max-contexts", 1)
    assert "controllers, and with 1 context there are 2" in message
    assert "_node'" in message
    assert "Allow 3 contexts" in message


def test_a_step_on_the_processor_is_named_as_the_need_for_a_context(tmp_path):
    message = refusal_of(Trial(token_network("m = Round (t)"), tmp_path), *FABRIC, "--max-contexts", 1)
    assert "the processor must compute something before 'y_node'. Allow 2 contexts" in message


def test_a_layer_whose_rows_fit_no_cluster_is_refused(trial):
    message = refusal_of(trial, *trial.fabric(bytes_per_cluster=200))
    assert "'stem_node' needs" in message
    assert "more memory" in message


def test_the_flags_of_the_mapper_are_refused_for_other_targets(trial):
    assert "dataflow-8" in refusal_of(trial, "--fps", 30, status=WRONG_USAGE)


def test_each_number_of_a_stock_fabric_has_a_basis_and_its_file_is_the_same_fabric(trial):
    whole, half = (json.loads(edgewise("targets", "--target", f"dataflow-{n}", "--describe").stdout) for n in (8, 4))
    assert {entry["basis"] for key, entry in whole.items() if key != "edgewise_fabric"} == {"published", "assumed"}
    assert whole | {"clusters": half["clusters"]} == half
    trial.compile()
    expected = estimate_of(trial.engine)
    assert "26.2 TOPS" in expected["device"]
    trial.compile(target=trial.fabric())
    assert estimate_of(trial.engine) == expected


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"clusters": 0}, '"clusters" must be from 1'),
        ({"clusters": 2.5}, "whole number"),
        ({"clusters": 1e300}, "whole number"),
        ({"clusters": 256, "controllers_per_cluster": 256}, "at most 8192 controllers"),
        ({"megahertz": -1}, '"megahertz" must be from'),
        ({"megahertz": "fast"}, '"megahertz" must be a number'),
        ({"megahertz": {"basis": "assumed"}}, '"megahertz" must be a number'),
        ({"cluster": 3}, 'has no "cluster"'),
        ({"precisions": ["a16_w16"]}, '"precisions" must be'),
        ({"edgewise_fabric": 2}, "format version 2"),
    ],
)
def test_a_wrong_description_names_the_file_and_the_key(changes, words, trial):
    message = refusal_of(trial, *trial.fabric(**changes))
    assert "fabric.json" in message
    assert words in message


@pytest.mark.parametrize(
    ("key", "form", "words"),
    [
        ("clusters", "@", '"clusters" must be a number'),
        ("clusters", {"value": "@"}, '"clusters" must be a number'),
        ("precisions", "@", '"precisions" must be'),
        ("extra", "@", 'has no "extra"'),
    ],
)
def test_a_description_that_nests_deeply_is_refused(key, form, words, trial):
    flag, path = trial.fabric(**{key: form})
    path.write_text(path.read_text().replace('"@"', "[" * 200_000 + "]" * 200_000))
    assert words in refusal_of(trial, flag, path)


def test_a_description_may_be_saved_on_windows(trial):
    flag, path = trial.fabric(clusters=3)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    trial.compile(target=(flag, path))
    assert "3 clusters" in estimate_of(trial.engine)["device"]


def test_inspect_and_bench_say_that_they_model(tmp_path):
    trial = Trial(token_network(TOKEN_MIDDLES["attention"]), tmp_path)
    trial.compile()
    text = edgewise("inspect", trial.engine).stdout
    for words in ("Context 0", "Controllers", "Bottleneck", "modelled and not measured", "above the lower bound"):
        assert words in text
    report = edgewise_json("bench", trial.engine, "--seconds", 0.01)
    assert report["timed_on_simulator"]
    estimate = report["estimate"]
    assert estimate["basis"] == "modelled"
    (context,) = estimate["contexts"]
    slowest = max(layer["cycles"] for layer in context["layers"])
    assert estimate["fps"] == pytest.approx(400e6 / max(slowest, context["cycles"]["host_link"]))
    assert estimate["latency_ms"] >= 1000 / estimate["fps"]
    assert sum(cluster["units"] for cluster in context["clusters"]) == sum(x["units"] for x in context["layers"])


def test_eval_keeps_the_accuracy_of_the_demo(tmp_path, demo_float_engine):
    engine = compile_engine(DEMO / "model.onnx", tmp_path / "demo.engine", *FABRIC, "--calib", DEMO / "calibration")
    data = ("--input", DEMO / "test", "--labels", DEMO / "labels.csv")
    assert edgewise_json("eval", engine, *data)["top1"] == pytest.approx(
        edgewise_json("eval", demo_float_engine, *data)["top1"], abs=0.011
    )


def test_a_float_model_is_told_to_calibrate(trial):
    assert "--calib DATA" in edgewise("compile", trial.model, *FABRIC, "-o", trial.engine).stderr

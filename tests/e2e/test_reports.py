"""What `--help`, `inspect` and `bench` print, and the shapes that a page is timed at."""

from collections import Counter

import numpy as np
import pytest
from PIL import Image

from tests.e2e.graphs import save_model, small_network
from tests.e2e.support import (
    DEMO,
    WRONG_USAGE,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    operators,
    page_data,
    save_arrays,
)

BRIEFLY = ["--seconds", 0.1]


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("inspect", "--json"),
        ("simplify", "--opset"),
        ("cut", "--from"),
        ("quantize", "--calib"),
        ("compile", "--max-shape"),
        ("run", "--reference"),
        ("bench", "--profile"),
        ("eval", "--labels"),
        ("operators", "--json"),
    ],
)
def test_help_describes_each_command(command, flag):
    assert command in edgewise("--help").stdout
    assert flag in edgewise(command, "--help").stdout


def test_inspect_describes_a_model_as_it_is_written():
    report = edgewise_json("inspect", DEMO / "model.onnx")
    (image,) = report["inputs"]
    (logits,) = report["outputs"]
    assert (image["name"], image["dtype"], image["shape"]) == ("image", "float32", ["batch", 1, 28, 28])
    assert (logits["name"], logits["dtype"], logits["shape"]) == ("logits", "float32", ["batch", 10])
    assert report["operators"] == Counter(operators(DEMO / "model.onnx"))
    assert report["nodes"] == len(operators(DEMO / "model.onnx"))


DEEP = "[" * 200_000 + "]" * 200_000


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (f'"version": {DEEP}', "version is no number"),
        (f'"other": {DEEP}, "version": 1', "is damaged"),
        ('"version": 1, "parts": [{"file": "network.onnx"}, {"file": "network.onnx"}]', "twice"),
    ],
    ids=["deep version", "deep field", "repeated part"],
)
@pytest.mark.usefixtures("network")
def test_inspect_refuses_an_absurd_manifest(fields, words, tmp_path):
    manifest = tmp_path / "out.manifest.json"
    manifest.write_text(f'{{"format": "edgewise-manifest", {fields}, "inputs": ["x"], "outputs": ["y"]}}')
    assert words in error_of("inspect", manifest)


def test_inspect_names_inputs_and_outputs_in_text(demo_int8_engine):
    printed = edgewise("inspect", demo_int8_engine).stdout
    assert "image" in printed
    assert "logits" in printed


@pytest.mark.parametrize("is_int8", [False, True], ids=["float", "int8"])
def test_inspect_counts_the_models_own_macs(is_int8, tmp_path):
    model = save_model(small_network(), tmp_path / "model.onnx")
    flags = ["--calib", "random"] if is_int8 else []
    engine = compile_engine(model, tmp_path / "model.engine", "--shape", "x=1x3x16x16", *flags)
    stem, depthwise, pointwise = 3 * 3 * 3, 3 * 3, 20
    total = 8 * 8 * 20 * (stem + depthwise + pointwise) + 20 * 10
    macs = edgewise_json("inspect", engine)["macs"]
    assert (macs["total"], macs["int8"], macs["device"]) == (total, total if is_int8 else 0, 0)


def test_bench_reports_consistent_statistics(demo_int8_engine):
    report = edgewise_json("bench", demo_int8_engine, *BRIEFLY, "--threads", 2, "--isa", "portable")
    latency = report["latency_ms"]
    ascending = [latency[key] for key in ("min", "p10", "median", "p90", "p99")]
    assert ascending == sorted(ascending)
    assert 0 < latency["min"] <= latency["mean"]
    assert (report["threads"], report["isa"]) == (2, "portable")
    assert report["runs"] >= 1
    assert report["throughput_per_s"] > 0
    assert report["memory"]


def test_bench_takes_a_model_and_an_input():
    report = edgewise_json("bench", DEMO / "model.onnx", *BRIEFLY, "--input", DEMO / "test" / "0000.png")
    assert report["runs"] >= 1


def test_a_trace_does_not_replace_the_engine(network, tmp_path):
    engine = compile_engine(network, tmp_path / "model.engine")
    assert "would overwrite" in error_of("bench", engine, "--trace", engine, status=WRONG_USAGE)


def test_profile_lists_layers_under_the_users_node_names(tmp_path):
    model = save_model(small_network(), tmp_path / "model.onnx")
    layers = edgewise_json("bench", model, *BRIEFLY, "--profile")["layers"]
    assert "stem_node" in str(layers)
    assert "stem_node" in edgewise("bench", model, *BRIEFLY, "--profile").stdout


def test_profile_gives_shares_of_the_peak_and_conversions(tmp_path):
    model = save_model(small_network(), tmp_path / "model.onnx")
    engine = compile_engine(model, tmp_path / "model.engine", "--shape", "x=1x3x16x16", "--calib", "random")
    report = edgewise_json("bench", engine, *BRIEFLY, "--profile", "--threads", 1)
    conversions = [layer["conversion"] for layer in report["layers"] if "conversion" in layer]
    assert (conversions[0], conversions[-1]) == ("float to int8", "int8 to float")
    products = [layer for layer in report["layers"] if layer.get("macs")]
    assert len(products) == 4
    for layer in products:
        assert layer["share_of_peak"] == pytest.approx(layer["gmacs_per_s"] / report["peak_gmacs_per_s"]["int8"])
        assert 0 < layer["least_ms"] <= layer["ms"]


@pytest.fixture
def open_network(tmp_path):
    return save_model(small_network("(float[N,3,H,W] x) => (float[N,10] y)"), tmp_path / "open.onnx")


def timed_shape(page):
    (detail,) = (fact["detail"] for fact in page["facts"] if fact["label"] == "Latency")
    return detail.removeprefix("measured here at ").partition(",")[0]


@pytest.mark.parametrize("command", ["compile", "quantize"])
@pytest.mark.parametrize("flag", ["--shape", "--min-shape", "--opt-shape", "--max-shape"])
def test_the_page_of_a_baked_model_keeps_to_the_given_shape(command, flag, open_network, tmp_path):
    photo, path = tmp_path / "photo.png", tmp_path / "page.html"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)).save(photo)
    flags = ["--calib", photo, "--bake-preprocessing", flag, "2x3x16x24", "--report", path]
    report = edgewise_json(command, open_network, *flags, "-o", tmp_path / "out")
    page = page_data(path)
    assert timed_shape(page) == "2x16x24x3"
    assert sum(layer["macs"] for layer in page["layers"]) == report["macs"]["total"]
    (output,) = page["errors"]["outputs"]
    assert not output["shapes_differ"]
    assert output["sqnr_db"] == pytest.approx(report["accuracy"]["sqnr_db"], abs=3)


@pytest.mark.parametrize(("is_random", "expected"), [(False, "1x3x20x24"), (True, "2x3x8x8")])
def test_the_page_of_a_comparison_times_a_sample_of_its_data(is_random, expected, open_network, tmp_path):
    data = "random" if is_random else save_arrays({"x": np.ones((3, 3, 20, 24), np.float32)}, tmp_path / "data.npz")
    page = tmp_path / "page.html"
    edgewise("compare", open_network, open_network, "--input", data, "--opt-shape", "2x3x8x8", "--report", page)
    assert timed_shape(page_data(page)) == expected

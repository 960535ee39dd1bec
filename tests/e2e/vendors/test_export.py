"""What `check`, `export` and `targets` do for any vendor: reports, parts for the host, the manifest, and errors."""

import json

import pytest

import onnx
from scripts.document_targets import PAGES, updated
from tests.e2e.graphs import HELD_OUT
from tests.e2e.support import (
    FLOAT_DB,
    PROGRAM,
    WRONG_USAGE,
    assert_close,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    run,
    run_onnxruntime,
    save_arrays,
    sqnr_db,
)
from tests.e2e.vendors.exports import (
    VENDORS,
    check,
    exact_export,
    export,
    finding_of,
    nodes_of,
    random_inputs,
    rules_of,
    weights,
    write_model,
)


@pytest.fixture
def parted(tmp_path):
    """No TensorRT has a Det. The skip connection and the second output cross the cuts, and one input is unused."""
    body = """
        early = Conv (x, w)  volume = Det (early)  gate = Unsqueeze (volume, last)
        gated = Mul (early, gate)  y = Conv (gated, v)
    """
    constants = {"w": weights(4, 2, 1, 1), "v": weights(3, 4, 1, 1), "last": [2, 3]}
    return write_model(
        tmp_path, "(float[N,2,3,3] x, float[1] spare) => (float[N,3,3,3] y, float[N,4] volume)", body, constants
    )


def test_check_names_the_rule_its_source_and_the_nodes(parted):
    report = check(parted, "tensorrt-8.5")
    finding = finding_of(report["obstacles"], "operator")
    assert finding["breaches"] == [
        {"node": "volume_node", "operator": "Det", "flaw": "no importer for Det", "stays_on_host": True}
    ]
    assert report["after_export"]["device_parts"] == 2
    text = edgewise("check", parted, "--target", "tensorrt-8.5", status=1).stdout
    for words in (finding["sentence"], finding["source"], finding["repair"]["sentence"], "(exact)", "volume_node"):
        assert words in text


def test_what_has_no_repair_runs_on_the_host(parted, tmp_path):
    result = exact_export(parted, "tensorrt-8.5", tmp_path)
    assert result.places == ["device", "host", "device"]
    assert result.parts[1]["operators"] == {"Det": 1}
    assert [path.name for path in result.device_paths] == ["out.onnx", "out.part2.onnx"]
    assert "--maxShapes=early:1x4x3x3,volume:1x4" in result.commands[1]


def test_the_manifest_runs_and_compiles_as_the_whole_model(parted, tmp_path):
    (tmp_path / "first").mkdir()
    export(parted, "tensorrt-8.5", tmp_path / "first")
    manifest = (tmp_path / "first").rename(tmp_path / "moved") / "out.manifest.json"
    inputs = random_inputs(parted)
    expected = run_onnxruntime(parted, inputs)
    assert_close(run(manifest, inputs), expected, FLOAT_DB)
    assert_close(run(compile_engine(manifest, tmp_path / "whole.engine"), inputs), expected, FLOAT_DB)
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert_close(run(manifest, inputs, "--reference"), expected, FLOAT_DB)


DAMAGE = {
    "version 2": lambda manifest: manifest.update(version=2),
    "must lie beside it": lambda manifest: manifest["parts"][0].update(file="../model.onnx"),
    "gone.onnx": lambda manifest: manifest["parts"][0].update(file="gone.onnx"),
    "which no earlier one gives": lambda manifest: manifest["parts"].reverse(),
    "no part gives the output 'y'": lambda manifest: manifest["parts"].pop(),
    "is damaged": lambda manifest: manifest.pop("outputs"),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_damaged_manifest_is_refused(words, parted, tmp_path):
    export(parted, "tensorrt-8.5", tmp_path)
    path = tmp_path / "out.manifest.json"
    manifest = json.loads(path.read_text())
    DAMAGE[words](manifest)
    path.write_text(json.dumps(manifest))
    message = error_of("run", path, "--input", "random")
    assert words in message
    assert path.name in message


def test_an_export_in_one_file_removes_an_earlier_manifest(parted, network, tmp_path):
    export(parted, "tensorrt-8.5", tmp_path)
    export(network, "tensorrt-8.5", tmp_path)
    assert not (tmp_path / "out.manifest.json").exists()


def test_no_file_is_written_where_one_would_replace_the_model(parted, tmp_path):
    model = parted.rename(tmp_path / "out.host1.onnx")
    before = model.read_bytes()
    message = error_of("export", model, "--target", "tensorrt-8.5", "-o", tmp_path / "out.onnx", status=WRONG_USAGE)
    assert "would overwrite" in message
    assert list(tmp_path.iterdir()) == [model]
    assert model.read_bytes() == before


def test_the_reported_error_is_the_true_one(network, samples, tmp_path):
    held_out = save_arrays(HELD_OUT, tmp_path / "held_out.npz")
    result = export(network, "tensorrt-10", tmp_path, "--calib", samples, "--input", held_out)
    expected = run_onnxruntime(network, HELD_OUT)
    (output,) = result.report["error"]["outputs"]
    assert output["sqnr_db"] == pytest.approx(sqnr_db(result.run(HELD_OUT, expected)["y"], expected["y"]), abs=0.5)
    assert output["sqnr_db"] < FLOAT_DB


def test_the_text_ends_with_the_next_command(network, tmp_path):
    text = edgewise("export", network, "--target", "tensorrt-10", "-o", tmp_path / "out.onnx").stdout
    assert text.splitlines()[-1].strip().startswith("trtexec --onnx=")
    assert "SQNR against the original, on signed random input" in text


def test_a_custom_operator_goes_to_the_host_unmeasured(network, tmp_path):
    model = onnx.load(network)
    model.graph.node[-1].output[0] = "logits"
    model.graph.node.append(onnx.helper.make_node("Decode", ["logits"], ["y"], "decode", domain="com.example"))
    model.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
    onnx.save(model, network)
    assert nodes_of(check(network, "cpu")["obstacles"], "operator") == ["decode"]
    for target in ("tensorrt-10", "hailo-8", "akida-2"):
        result = export(network, target, tmp_path)
        assert result.places == ["device", "host"]
        assert "custom operator" in result.report["error"]["not_measured"]


def test_the_cpu_has_no_obstacle_for_a_standard_model(network):
    report = check(network, "cpu")
    assert report["obstacles"] == report["warnings"] == []


def test_an_open_batch_becomes_1_with_a_notice(network, tmp_path):
    assert (
        "takes no open batch" in edgewise("export", network, "--target", "hailo-8", "-o", tmp_path / "out.onnx").stderr
    )
    assert export(network, "hailo-8", tmp_path).parts[0]["inputs"][0]["shape"] == [1, 3, 16, 16]


def test_other_open_sizes_need_a_shape(tmp_path):
    model = write_model(
        tmp_path, "(float[N,2,H,W] x) => (float[N,4,H,W] y)", "y = Conv (x, w)", {"w": weights(4, 2, 1, 1)}
    )
    assert "--shape" in check(model, "hailo-8")["export_refusal"]
    assert "'x' is float32[N, 2, H, W]" in error_of("export", model, "--target", "hailo-8", "-o", tmp_path / "out.onnx")
    assert "static-shapes" not in rules_of(check(model, "hailo-8", "--shape", "1x2x4x4")["obstacles"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--target", "tensorrt-9"], "tensorrt-8.6"),
        (["--target", "cpu"], "edgewise compile"),
        (["--target", "hailo-8", "--dla"], "for TensorRT"),
        (["--target", "akida-2", "--fp16"], "for TensorRT"),
        (["--target", "tensorrt-10", "--split"], "contexts"),
        (["--target", "hailo-8", "--max-shape", "4x3x16x16"], "--shape"),
        (["--target", "hailo-8", "--calib-count", "4"], "--calib DATA"),
        ([], "--target"),
    ],
)
def test_wrong_usage(flags, words, network, tmp_path):
    assert words in error_of("export", network, *flags, "-o", tmp_path / "out.onnx", status=WRONG_USAGE)


def test_equal_inputs_give_equal_files(network, samples, tmp_path):
    first = export(network, "tensorrt-8.6", tmp_path, "--calib", samples).path.read_bytes()
    assert export(network, "tensorrt-8.6", tmp_path, "--calib", samples, "--threads", 1).path.read_bytes() == first


def test_every_rule_has_a_source_and_none_that_is_unconfirmed_is_an_obstacle():
    targets = edgewise_json("targets")["targets"]
    assert [target["name"] for target in targets] == [
        "cpu",
        "vta-pynq",
        "vta-ultra96",
        "vta-zcu104",
        "vta-de10nano",
        "dataflow-8",
        "dataflow-4",
        *VENDORS,
    ]
    rules = [rule for target in targets for rule in target["rules"]]
    assert all(rule["source"] for rule in rules)
    assert {rule["severity"] for rule in rules if rule["evidence"] == "unconfirmed"} == {"warning"}
    assert all(len(rules_of(target["rules"])) == len(target["rules"]) for target in targets)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_table_of_rules_is_current(page):
    assert page.read_text() == updated(page, PROGRAM), "run `python -m scripts.document_targets`"

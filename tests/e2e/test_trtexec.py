"""`edgewise trtexec`, with the command lines that people have."""

import json
import re

import numpy as np
import pytest

from benchmarks.cases.cache import cached_case
from tests.e2e.graphs import HELD_OUT
from tests.e2e.support import (
    WRONG_USAGE,
    assert_close,
    edgewise,
    edgewise_json,
    error_of,
    int8_share,
    run,
    run_onnxruntime,
)

QUICKLY = ["--warmUp=0", "--duration=0"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trtexec(*flags):
    return edgewise("trtexec", *flags, *QUICKLY)


@pytest.mark.large
def test_the_line_that_tensorrt_refuses(tmp_path):
    (tmp_path / "model.onnx").symlink_to(cached_case("coordconv_qat") / "model.onnx")
    line = (
        "trtexec --onnx=model.onnx --saveEngine=model.trt --minShapes=input_1:1x224x224x1 "
        "--optShapes=input_1:2x224x224x1 --maxShapes=input_1:2x224x224x1 --int8 --verbose"
    )
    printed = edgewise(*line.split()).stdout
    assert "input_1 float32[2, 224, 224, 1]" in printed
    assert re.search(r"Throughput: [\d.]+ qps\nLatency: min = [\d.]+ ms, max = ", printed)
    assert "=== Layers ===" in printed
    assert printed.splitlines()[-1].startswith("&&&& PASSED")
    shapes = edgewise_json("inspect", "model.trt")["shape_ranges"]["input_1"]
    assert [shapes[end][0] for end in ("min", "opt", "max")] == [1, 2, 2]
    assert int8_share("model.trt") > 0.9


def test_inputs_are_loaded_and_results_exported(network, tmp_path):
    HELD_OUT["x"].tofile("x.bin")
    trtexec(f"--onnx={network}", "--saveEngine=net.trt", "--skipInference")
    exports = ["--exportOutput=output.json", "--exportTimes=times.json", "--exportProfile=profile.json"]
    inputs = ["--shapes='x':5x3x16x16", "--loadInputs='x':x.bin"]
    printed = trtexec(
        "--loadEngine=net.trt", *inputs, "--iterations=17", "--dumpOutput", "--dumpProfile", *exports
    ).stdout
    output, times, profile = (
        json.loads((tmp_path / f"{name}.json").read_text()) for name in ("output", "times", "profile")
    )

    expected = run_onnxruntime(network, HELD_OUT)["y"].ravel()
    assert (output[0]["name"], output[0]["dimensions"]) == ("y", "5x10")
    np.testing.assert_allclose(output[0]["values"], expected, atol=1e-5)
    np.testing.assert_allclose(np.float32(printed.split("y: (5x10)\n")[1].splitlines()[0].split()), expected, atol=1e-4)
    assert len(times) == 17
    assert all(entry["latencyMs"] > 0 for entry in times)
    assert profile[0]["count"] >= 1
    assert sum(layer["percentage"] for layer in profile[1:]) == pytest.approx(100)
    assert "stem_node" in printed.split("=== Profile")[1]


@pytest.mark.parametrize("flag", ["--shapes", "--optShapes"])
def test_one_shape_alone_is_fixed(network, flag):
    trtexec(f"--onnx={network}", f"{flag}=x:3x3x16x16", "--saveEngine=net.trt")
    assert edgewise_json("inspect", "net.trt")["inputs"][0]["shape"] == [3, 3, 16, 16]


@pytest.mark.parametrize("name", ["x", "*"])
def test_another_shape_than_the_only_one_is_refused_before_the_build(network, name, tmp_path):
    flags = [f"--onnx={network}", f"--optShapes={name}:2x3x16x16", "--shapes=x:3x3x16x16", "--saveEngine=net.trt"]
    assert "add --minShapes and --maxShapes" in error_of("trtexec", *flags, status=WRONG_USAGE)
    assert not (tmp_path / "net.trt").exists()


@pytest.mark.parametrize("name", ["x", "*"])
def test_any_shape_of_a_range_is_timed(network, name):
    usual, timed = f"--optShapes={name}:2x3x16x16", "--shapes=x:3x3x16x16"
    built = trtexec(f"--onnx={network}", usual, f"--maxShapes={name}:4x3x16x16", timed, "--saveEngine=net.trt")
    assert "x float32[3, 3, 16, 16]" in built.stdout
    assert "x float32[3, 3, 16, 16]" in trtexec("--loadEngine=net.trt", usual, timed).stdout


@pytest.mark.parametrize("flags", [[], ["--skipInference"]])
def test_layers_are_listed_only_when_asked_for(network, flags):
    assert "stem_node" in trtexec(f"--onnx={network}", *flags, "--verbose").stdout
    assert "stem_node" not in trtexec(f"--onnx={network}", *flags).stdout


def test_flags_without_effect_are_named(network):
    result = trtexec(f"--onnx={network}", "--fp16", "--workspace=4096", "--useDLACore=0", "--calib=absent.cache")
    assert "no effect here: --fp16, --workspace, --useDLACore." in result.stderr
    assert "--calib has no effect without --int8" in result.stderr
    assert "all in float" in result.stdout


@pytest.mark.parametrize("flags", [[], ["--calib=new.cache", "--shapes=*:2x3x16x16"]])
def test_int8_without_ranges_says_that_they_are_made_up(network, flags):
    result = trtexec(f"--onnx={network}", *flags, "--int8", "--saveEngine=net.trt")
    assert "made-up" in result.stderr
    assert int8_share("net.trt") > 0.9


@pytest.mark.parametrize("source", ["samples", "cache", "cache from Windows"])
def test_samples_or_a_cache_give_the_ranges(network, samples, source, tmp_path):
    calibration = samples
    if source != "samples":
        edgewise("export", network, "--target", "tensorrt-7.1", "--calib", samples, "-o", "out.onnx")
        calibration = tmp_path / "out.cache"
    if source == "cache from Windows":
        calibration.write_bytes(calibration.read_bytes().replace(b"\n", b"\r\n"))
    trtexec(f"--onnx={network}", "--int8", f"--calib={calibration}", "--saveEngine=net.trt")
    assert int8_share("net.trt") > 0.9
    assert_close(run("net.trt", HELD_OUT), run_onnxruntime(network, HELD_OUT), 30)


@pytest.mark.parametrize(("line", "words"), [("other: 3c010a14", "another model"), ("x: wide", "line 2")])
def test_a_bad_cache_is_refused(network, line, words, tmp_path):
    (tmp_path / "bad.cache").write_text(f"TRT-8502-EntropyCalibration2\n{line}\n")
    assert words in error_of("trtexec", f"--onnx={network}", "--int8", "--calib=bad.cache")


def test_an_input_file_of_the_wrong_size_is_named(network):
    HELD_OUT["x"].tofile("x.bin")
    assert "'x.bin' has 15360 bytes, but the input 'x' takes 3072" in error_of(
        "trtexec", f"--onnx={network}", "--loadInputs=x:x.bin"
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "--onnx"),
        (["--onnx=network.onnx", "--int9"], "--int9"),
        (["--loadEngine=network.onnx"], "give it as --onnx"),
        (["--onnx=network.onnx", "--loadInputs=z:z.bin"], "the inputs are 'x'"),
        (["--onnx=network.onnx", "--exportTimes=network.onnx"], "would overwrite"),
    ],
)
@pytest.mark.usefixtures("network")
def test_wrong_usage_is_explained(flags, words):
    assert words in error_of("trtexec", *flags, status=WRONG_USAGE)

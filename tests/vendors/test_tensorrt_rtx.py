"""Exports against TensorRT for RTX, a recent relative. It says little of the older parsers, and nothing of the DLA."""

import shlex

import numpy as np
import pytest

from benchmarks.cases.cache import cached_case
from benchmarks.image_models import CORPUS_MODELS
from tests.e2e import float_pitfalls, qdq_pitfalls
from tests.e2e.graphs import save_model
from tests.e2e.vendors.exports import check, export
from tests.vendors.tools import ask

CASES = {
    "coordconv-8.4": ("coordconv_qat", "tensorrt-8.4", "--max-shape", "2x224x224x1"),
    "coordconv-11": ("coordconv_qat", "tensorrt-11"),
    "coordconv-11-halves": ("coordconv_qat", "tensorrt-11", "--fp16"),
    "fastpose-5.0": ("fastpose_opset6", "tensorrt-5.0"),
    "fastpose-11": ("fastpose_opset6", "tensorrt-11"),
    "mobilenet-10": ("mobilenet_v2_padded", "tensorrt-10"),
    "mobilenet-11-int8": ("mobilenet_v2_padded", "tensorrt-11", "--calib", "random"),
    "resnet-8.6-int8": ("resnet18_v2", "tensorrt-8.6", "--calib", "random"),
    "resnet-11-int8-halves": ("resnet18_v2", "tensorrt-11", "--calib", "random", "--fp16"),
    "sparse4d-7.1": ("sparse4d_head", "tensorrt-7.1"),
    "sparse4d-11-halves": ("sparse4d_head", "tensorrt-11", "--fp16"),
    "sparse4d-11-int8": ("sparse4d_head", "tensorrt-11", "--calib", "random"),
}
PITFALLS = [build for build in float_pitfalls.ALL + qdq_pitfalls.ALL if build is not float_pitfalls.u8s8_matmul]


def job_of(command):
    """What trtexec would read from the printed command."""
    flags = dict(word.split("=", 1) for word in shlex.split(command) if "=" in word)
    shapes = {}
    for flag in ("--minShapes", "--optShapes", "--maxShapes"):
        for entry in flags[flag].split(",") if flag in flags else []:
            name, _, sizes = entry.rpartition(":")
            shapes.setdefault(name.strip("'"), []).append([int(size) for size in sizes.split("x")])
    return {"path": flags["--onnx"], "shapes": shapes}


def assert_builds(result):
    for verdict in ask("tensorrt", {command: job_of(command) for command in result.commands}).values():
        assert verdict["builds"], verdict["words"]


@pytest.mark.parametrize("name", CASES)
def test_the_export_of_a_case_builds(name, tmp_path):
    case, target, *flags = CASES[name]
    assert_builds(export(cached_case(case) / "model.onnx", target, tmp_path, *flags))


@pytest.mark.parametrize("flags", [[], ["--calib", "random", "--fp16"]], ids=["float", "int8"])
@pytest.mark.parametrize("spec", CORPUS_MODELS, ids=lambda spec: spec.name)
def test_the_export_of_a_real_model_builds(spec, flags, corpus, tmp_path):
    assert_builds(export(corpus / "models" / f"{spec.name}.onnx", "tensorrt-11", tmp_path, *spec.flags(), *flags))


@pytest.mark.parametrize("build", PITFALLS, ids=lambda build: build.__name__)
def test_the_export_of_a_pitfall_builds(build, tmp_path):
    model = save_model(build(np.random.default_rng(0)).model, tmp_path / "model.onnx")
    assert_builds(export(model, "tensorrt-11", tmp_path))


@pytest.mark.parametrize(
    "build",
    [qdq_pitfalls.zero_point, qdq_pitfalls.zero_scale, float_pitfalls.u8s8_matmul],
    ids=lambda build: build.__name__,
)
def test_what_we_call_an_obstacle_is_refused(build, tmp_path):
    model = save_model(build(np.random.default_rng(0)).model, tmp_path / "model.onnx")
    assert check(model, "tensorrt-11")["obstacles"]
    assert not ask("tensorrt", {"model": {"path": model, "shapes": {}}})["model"]["builds"]

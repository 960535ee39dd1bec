"""What earlier releases wrote still opens. The files under tests/stored are never changed."""

import json

import numpy as np
import pytest

from tests.e2e.support import ROOT, assert_close, compile_engine, edgewise_json, error_of, load_arrays, run

VERSIONS = sorted(path.parent for path in (ROOT / "tests" / "stored").glob("*/outputs.npz"))
ENGINES = [(folder, name) for folder in VERSIONS for name in load_arrays(folder / "outputs.npz")]


def test_the_format_that_is_written_today_is_among_them(demo_float_engine):
    stored = {edgewise_json("inspect", folder / "float.engine")["format_version"] for folder in VERSIONS}
    assert edgewise_json("inspect", demo_float_engine)["format_version"] in stored


@pytest.mark.parametrize(("folder", "name"), ENGINES, ids=lambda part: getattr(part, "name", part))
def test_an_engine_gives_the_same_bits(folder, name):
    actual = run(folder / f"{name}.engine", folder / "input.npz")["y"]
    np.testing.assert_array_equal(actual, load_arrays(folder / "outputs.npz")[name], strict=True)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_plan_gives_the_same_numbers(folder, tmp_path):
    engine = compile_engine(folder / "model.onnx", tmp_path / "new.engine", "--plan", folder / "plan.json")
    assert_close(run(engine, folder / "input.npz"), {"y": load_arrays(folder / "outputs.npz")["cpu"]}, 60)


@pytest.mark.parametrize("description", ["fabric.json", "vta_config.json"])
@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_description_is_still_a_target(folder, description, tmp_path):
    flags = ["--target", folder / description, "--calib", folder / "samples.npz"]
    engine = compile_engine(folder / "model.onnx", tmp_path / "new.engine", *flags)
    macs = edgewise_json("inspect", engine)["macs"]
    assert macs["device"] == macs["total"]
    assert_close(run(engine, folder / "input.npz"), {"y": load_arrays(folder / "outputs.npz")["float"]}, 25)


def test_a_newer_format_is_refused_by_its_version(tmp_path):
    folder = VERSIONS[-1]
    engine = bytearray((folder / "cpu.engine").read_bytes())
    engine[8] = 99
    (tmp_path / "new.engine").write_bytes(engine)
    assert "format version 99" in error_of("inspect", tmp_path / "new.engine")

    (tmp_path / "plan.json").write_text(json.dumps({"edgewise_plan": 99}))
    flags = ["--plan", tmp_path / "plan.json", "-o", tmp_path / "out.engine"]
    assert "format version 99" in error_of("compile", folder / "model.onnx", *flags)

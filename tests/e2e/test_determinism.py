"""Equal inputs give equal files, and one engine gives the same bits however it is run."""

import shutil

import numpy as np
import pytest

from tests.e2e.support import DEMO, assert_identical, edgewise, run

IMAGES = {"image": np.random.default_rng(0).random((7, 1, 28, 28), np.float32)}
CALIBRATE = ["--calib", DEMO / "calibration", "--calib-count", 20]


@pytest.mark.parametrize(
    ("command", "flags", "output"),
    [
        pytest.param("simplify", [], "out.onnx", id="simplify"),
        pytest.param("quantize", CALIBRATE, "out.onnx", id="quantize"),
        pytest.param("compile", [], "out.engine", id="compile-float"),
        pytest.param("compile", CALIBRATE, "out.engine", id="compile-int8"),
        pytest.param("compile", ["--calib", "random"], "out.engine", id="compile-random"),
    ],
)
def test_equal_inputs_give_identical_bytes_in_any_folder(command, flags, output, tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        folder.mkdir()
        edgewise(command, shutil.copy(DEMO / "model.onnx", folder), *flags, "-o", folder / output)
    first, second = ((folder / output).read_bytes() for folder in folders)
    assert first == second


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("isa", [[], ["--isa", "portable"]], ids=["fast", "portable"])
def test_int8_bits_depend_on_neither_threads_nor_instruction_set(demo_int8_engine, threads, isa):
    assert_identical(run(demo_int8_engine, IMAGES, "--threads", threads, *isa), run(demo_int8_engine, IMAGES))


@pytest.mark.parametrize("threads", [2, 5])
def test_float_bits_do_not_depend_on_threads(demo_float_engine, threads):
    outputs = run(demo_float_engine, IMAGES, "--threads", threads)
    assert_identical(outputs, run(demo_float_engine, IMAGES, "--threads", 1))

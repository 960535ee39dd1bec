"""Engines built here give the same bits on Arm, under qemu. `make test-arm` builds the program for it."""

import subprocess

import numpy as np
import pytest

from benchmarks.board_program import files_for
from benchmarks.cases.cache import cached_case
from benchmarks.program import ROOT
from tests.e2e.support import DEMO, compile_engine, load_arrays, run

RUN_ENGINE = ROOT / "build-arm" / "bin" / "run_engine"

# Each lacks the next one's instructions, so qemu also shows that no kernel strays beyond its set.
PROCESSORS = {"cortex-a72": "neon", "cortex-a76": "neon-dotprod", "max,sve=off,pauth=off": "neon-i8mm"}


def assert_same_bits_on_arm(engine, inputs, folder):
    expected = run(engine, inputs)
    files, outputs = files_for(engine, inputs, folder)
    for processor, instruction_set in PROCESSORS.items():
        command = ["qemu-aarch64", "-cpu", processor, RUN_ENGINE, engine, "", "2", *files]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        assert result.stdout.split()[-1] == instruction_set
        for name, file in outputs.items():
            assert file.read_bytes() == expected[name].tobytes(), f"{name} on {instruction_set}"
            file.unlink()


@pytest.mark.parametrize("flags", [[], ["--calib", DEMO / "calibration"]], ids=["float", "int8"])
def test_demo(flags, tmp_path):
    engine = compile_engine(DEMO / "model.onnx", tmp_path / "demo.engine", *flags)
    assert_same_bits_on_arm(engine, {"image": np.random.default_rng(0).random((1, 1, 28, 28), np.float32)}, tmp_path)


# Between them: Winograd, depthwise, LayerNorm, signed codes and odd channel counts.
@pytest.mark.parametrize("name", ["sparse4d_head", "mobilenet_v2_padded", "resnet18_v2", "coordconv_qat"])
def test_int8_case(name, tmp_path):
    case = cached_case(name)
    engine = compile_engine(case / "model.onnx", tmp_path / "int8.engine", "--calib", case / "calib.npz")
    assert_same_bits_on_arm(engine, load_arrays(case / "input.npz"), tmp_path)

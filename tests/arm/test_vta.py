"""A VTA engine gives the same bits beside the processors of the boards, under qemu."""

import os
import subprocess

import pytest

from benchmarks.board_program import files_for
from benchmarks.cases.cache import cached_case
from benchmarks.program import ROOT
from tests.e2e.support import compile_engine, load_arrays, run

BOARDS = {
    "vta-pynq": ("TARGET=pynq", "build-armv7", ["qemu-arm", "-cpu", "cortex-a9"]),
    "vta-ultra96": ("TARGET=ultra96,HW_VER=0.0.1", "build-arm", ["qemu-aarch64", "-cpu", "cortex-a53"]),
}


@pytest.mark.parametrize("target", BOARDS)
def test_through_a_driver_library(target, tmp_path):
    settings, build, emulator = BOARDS[target]
    case = cached_case("mobilenet_v2_padded")
    flags = ["--target", target, "--calib", case / "calib.npz"]
    engine = compile_engine(case / "model.onnx", tmp_path / "vta.engine", *flags)
    inputs = load_arrays(case / "input.npz")
    files, outputs = files_for(engine, inputs, tmp_path)

    driver = ROOT / build / "lib" / "libedgewise_vta_simulator.so"
    environment = os.environ | {
        "EDGEWISE_VTA": settings,
        "EDGEWISE_VTA_DRIVER": str(driver),
        "EDGEWISE_VTA_TIMEOUT": "600",
    }
    command = [*emulator, ROOT / build / "bin" / "run_engine", engine, "", "2", *files]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert {name: file.read_bytes() for name, file in outputs.items()} == {
        name: array.tobytes() for name, array in run(engine, inputs).items()
    }

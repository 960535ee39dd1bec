"""Models and engines past the 2 GB that one protobuf message holds. The weights come from a sparse file."""

import os
import subprocess

import numpy as np
import pytest

import onnx
from onnx import TensorProto
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import PROGRAM, assert_identical, compile_engine, run, run_onnxruntime

pytestmark = [pytest.mark.slow, pytest.mark.large]

ROWS, COLUMNS = 300_001, 1000
TABLE_BYTES = 4 * ROWS * COLUMNS
INPUTS = {"i": np.array([0, 7, ROWS - 1])}
EXPECTED = {"y": np.repeat(np.float32([[1 + 3], [0], [2 + 4]]), COLUMNS, axis=1)}


@pytest.fixture
def model(tmp_path):
    """Adds rows of two tables, which are zero but for their first and last."""
    proto = build_model(
        f"(int64[3] i) => (float[3,{COLUMNS}] y)", "p = Gather (a, i)  q = Gather (b, i)  y = Add (p, q)"
    )
    with (tmp_path / "tables.bin").open("wb") as file:
        for index, name in enumerate("ab"):
            table = proto.graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=[ROWS, COLUMNS])
            table.data_location = TensorProto.EXTERNAL
            for key, value in {"location": "tables.bin", "offset": index * TABLE_BYTES, "length": TABLE_BYTES}.items():
                table.external_data.add(key=key, value=str(value))
            for row, number in ((0, 2 * index + 1), (ROWS - 1, 2 * index + 2)):
                file.seek(index * TABLE_BYTES + 4 * row * COLUMNS)
                file.write(np.full(COLUMNS, number, np.float32).tobytes())
    return save_model(proto, tmp_path / "model.onnx")


def peak_bytes(*arguments):
    process = subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return 1024 * usage.ru_maxrss


def test_simplify_writes_external_data_in_bounded_memory(model, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    simplified = folder / "simple.onnx"
    assert peak_bytes("simplify", model, "-o", simplified) < 2 * (2 * TABLE_BYTES) + 100e6
    assert sorted(path.name for path in folder.iterdir()) == ["simple.onnx", "simple.onnx.data"]
    onnx.checker.check_model(simplified, full_check=True)
    assert_identical(run_onnxruntime(simplified, INPUTS), EXPECTED)
    assert_identical(run(simplified, INPUTS), EXPECTED)


def test_an_engine_is_written_and_loaded(model, tmp_path):
    engine = compile_engine(model, tmp_path / "model.engine")
    assert engine.stat().st_size > 2**31
    assert_identical(run(engine, INPUTS), EXPECTED)

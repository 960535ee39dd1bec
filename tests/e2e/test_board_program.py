"""The example that links only the runtime."""

import subprocess

import numpy as np

from benchmarks.board_program import RUN_ENGINE, files_for
from tests.e2e.support import run

IMAGE = {"image": np.random.default_rng(0).random((1, 1, 28, 28), np.float32)}


def run_engine(*arguments):
    return subprocess.run([RUN_ENGINE, *arguments], capture_output=True, text=True, check=False)


def test_it_gives_the_bits_of_the_command_line(demo_int8_engine, tmp_path):
    files, outputs = files_for(demo_int8_engine, IMAGE, tmp_path)
    assert run_engine(demo_int8_engine, "", "0", *files).returncode == 0
    expected = {name: array.tobytes() for name, array in run(demo_int8_engine, IMAGE).items()}
    assert {name: file.read_bytes() for name, file in outputs.items()} == expected


def test_it_names_an_input_of_the_wrong_size(demo_int8_engine, tmp_path):
    files, _ = files_for(demo_int8_engine, {"image": np.zeros(5, np.float32)}, tmp_path)
    result = run_engine(demo_int8_engine, "", "0", *files)
    assert result.returncode == 1
    assert f"'{files[0]}' has 20 bytes, but the input 'image' takes 3136" in result.stderr

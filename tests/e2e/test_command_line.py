"""What the command line adds to the pipelines: flags, stacked outputs, ranking, progress and safe printing."""

import contextlib
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import (
    DEMO,
    HANG_SECONDS,
    PROGRAM,
    WRONG_USAGE,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    run,
    save_arrays,
)

MODEL = DEMO / "model.onnx"


def doubling_model(folder, shape):
    model = build_model(f"(float[{shape}] x) => (float[{shape}] y)", "y = Add (x, x)")
    return save_model(model, folder / "model.onnx")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["bench", MODEL, "--threads", 0], "--threads 0"),
        (["bench", MODEL, "--threads", -1], "--threads -1"),
        (["bench", MODEL, "--seconds", "nan"], "--seconds nan"),
        (["bench", MODEL, "--seconds"], "--seconds lacks"),
        (["bench", MODEL, "--input", "--profile"], "--input lacks"),
        (["bench", MODEL, "--input", "a", "--input", "b"], "--input is given 2 times"),
        (["bench", MODEL, "--pixel-scale", "1/0"], "--pixel-scale 1/0"),
        (["bench", MODEL, "--bgr", "--rgb"], "contradicts --bgr"),
        (["bench", MODEL, "--mean", 1, 2, 3], "one word too many"),
        (["run", MODEL], "--input is missing"),
        (["compile", MODEL, "--calib", "a", "--plan", "b", "-o", os.devnull], "takes the place of"),
        (["compile", MODEL, "--plan-out", "plan.json", "-o", os.devnull], "give --calib"),
        (["compile", MODEL, "--mean", "1,2,3", "-o", os.devnull], "1 channel"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_bad_flag_gets_one_message(arguments, words):
    (line,) = error_of(*arguments, status=WRONG_USAGE).splitlines()
    assert line.startswith("edgewise: error: ")
    assert words in line


@pytest.mark.parametrize("command", [["simplify"], ["compile"], ["run", "--input", "random"]], ids=lambda c: c[0])
def test_the_output_never_overwrites_the_model(command, tmp_path):
    model = shutil.copy(MODEL, tmp_path)
    (tmp_path / "link").symlink_to(model)
    assert "overwrite" in error_of(*command, model, "-o", tmp_path / "link", status=WRONG_USAGE)


def test_an_engine_is_refused_where_a_model_is_wanted(demo_float_engine):
    assert "Edgewise engine" in error_of("simplify", demo_float_engine, "-o", os.devnull)
    assert "is an engine" in error_of("run", demo_float_engine, "--input", "random", "--reference", status=WRONG_USAGE)


def test_shape_picks_from_an_engines_range(tmp_path):
    engine = compile_engine(MODEL, tmp_path / "model.engine", "--opt-shape", "2x1x28x28", "--max-shape", "4x1x28x28")
    assert run(engine, "random")["logits"].shape == (2, 10)
    assert run(engine, "random", "--shape", "3x1x28x28")["logits"].shape == (3, 10)
    assert run(engine, DEMO / "test" / "0000.png")["logits"].shape == (1, 10)
    at_two = edgewise_json("inspect", engine)["macs"]["total"]
    assert edgewise_json("inspect", engine, "--shape", "4x1x28x28")["macs"]["total"] == 2 * at_two
    assert "at most 4" in error_of("bench", engine, "--shape", "5x1x28x28", status=WRONG_USAGE)


def test_a_model_runs_though_the_default_sizes_do_not_suit_it(tmp_path):
    network = build_model("(float[N,K] x) => (float[N,2] y)", "y = MatMul (x, weight)", {"weight": np.ones((5, 2))})
    model = save_model(network, tmp_path / "model.onnx")
    assert run(model, {"x": np.ones((1, 5), np.float32)})["y"].tolist() == [[5, 5]]
    assert "--shape" in error_of("bench", model).splitlines()[-1]


def test_flags_override_an_engines_preprocessing_one_by_one(tmp_path):
    Image.fromarray(np.uint8([[[10, 20, 30]]])).save(tmp_path / "pixel.png")
    stored = ["--pixel-scale", "1/2", "--mean", 1, "--std", 2, "--bgr"]
    engine = compile_engine(doubling_model(tmp_path, "1,3,1,1"), tmp_path / "model.engine", *stored)
    for flags, expected in [([], [14, 9, 4]), (["--mean", 3], [12, 7, 2]), (["--rgb"], [4, 9, 14])]:
        assert run(engine, tmp_path / "pixel.png", *flags)["y"].ravel().tolist() == expected


@pytest.mark.parametrize(("shape", "stack"), [("1,3", (5, 3)), ("3", (5, 3)), ("2,3", (5, 2, 3))])
def test_samples_come_back_stacked_as_they_went_in(shape, stack, tmp_path):
    x = np.random.default_rng(0).random(stack, np.float32)
    np.testing.assert_array_equal(run(doubling_model(tmp_path, shape), {"x": x})["y"], 2 * x)


@pytest.mark.parametrize("batch", ["N", "1", "2"])
def test_eval_counts_neither_ties_nor_nan(batch, tmp_path):
    scores = np.float32([[0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5], [7] * 6, [np.nan] * 6])
    command = ["eval", doubling_model(tmp_path, f"{batch},6"), "--labels", tmp_path / "labels.txt"]
    command += ["--input", save_arrays({"x": scores}, tmp_path / "scores.npz")]
    (tmp_path / "labels.txt").write_text("5\n1\n0\n0\n")
    assert edgewise_json(*command) == {"samples": 4, "top1": 0.25, "top5": 0.5}
    (tmp_path / "labels.txt").write_text("5\n1\n0\n6\n")
    assert "6 classes" in error_of(*command)


def test_names_from_a_model_cannot_steer_the_terminal_or_break_the_json(tmp_path):
    network = build_model("(float[1,4] placeholder) => (float[1,4] y)", "y = Relu (placeholder)")
    model = tmp_path / "model.onnx"
    model.write_bytes(network.SerializeToString().replace(b"placeholder", b"\x1b[2J\xff\xc2\x9b\xc3\xa9ok"))
    escaped = r"\x1b[2J\xff\xc2\x9béok"
    assert escaped in edgewise("inspect", model).stdout
    assert escaped in error_of("inspect", model, "--shape", "other=1x4", status=WRONG_USAGE)
    assert edgewise_json("inspect", model)["inputs"][0]["name"] == "\x1b[2J\ufffd\x9béok"


def test_progress_shows_on_a_terminal_only(demo_int8_engine):
    arguments = ["run", demo_int8_engine, "--input", DEMO / "calibration"]
    assert edgewise(*arguments).stderr == ""

    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [PROGRAM, *arguments], stdout=subprocess.DEVNULL, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        # Reading fails once the program has closed its end.
        with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while chunk := reader.read(4096):
                shown += chunk
        assert process.wait(HANG_SECONDS) == 0
    assert b"Running [" in shown
    assert b"\n" not in shown
    assert shown.endswith(b"\r\x1b[K")

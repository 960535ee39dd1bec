"""A bad file, shape or flag gets the right exit status, and a message that names what is wrong."""

import shutil

import numpy as np
import pytest

import onnx
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import DEMO, WRONG_USAGE, error_of, save_arrays

MODEL = DEMO / "model.onnx"
IMAGE = DEMO / "test" / "0000.png"
BLANK = np.zeros((1, 1, 28, 28), np.float32)


@pytest.fixture(autouse=True)
def work_in_scratch_folder(tmp_path, monkeypatch):
    """Short relative paths keep a word from matching the folder's name by accident."""
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["translate", MODEL], "translate"),
        (["inspect", MODEL, "--colour"], "--colour"),
        (["compile", MODEL], "-o"),
        (["quantize", MODEL, "-o", "out.onnx"], "--calib"),
        (["eval", MODEL, "--input", IMAGE], "--labels"),
        (["run", MODEL, "--input", IMAGE, "--threads", "many"], "--threads"),
        (["run", MODEL, "--input", IMAGE, "--isa", "abacus"], "portable"),
        (["run", MODEL, "--input", IMAGE, "--resize", "squash"], "letterbox"),
        (["run", MODEL, "--input", IMAGE, "--mean", "grey"], "--mean"),
        (["run", MODEL, "--input", IMAGE, "--std", "0"], "--std"),
        (["compile", MODEL, "--target", "abacus", "-o", "out.engine"], "cpu"),
        (["compile", MODEL, "--shape", "image=1x1xwidex28", "-o", "out.engine"], "1x1xwidex28"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_wrong_usage(arguments, culprit):
    assert culprit in error_of(*arguments, status=WRONG_USAGE)


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(["inspect", "absent.onnx"], id="model"),
        pytest.param(["bench", "absent.engine"], id="engine"),
        pytest.param(["run", MODEL, "--input", "absent.npz"], id="input"),
        pytest.param(["compile", MODEL, "--calib", "absent", "-o", "out.engine"], id="calibration"),
        pytest.param(["compile", MODEL, "--plan", "absent.json", "-o", "out.engine"], id="plan"),
        pytest.param(["eval", MODEL, "--input", IMAGE, "--labels", "absent.csv"], id="labels"),
        pytest.param(["compile", MODEL, "-o", "absent/out.engine"], id="output-folder"),
    ],
)
def test_a_missing_file_is_named(arguments):
    assert "absent" in error_of(*arguments)


@pytest.mark.parametrize(
    "content", [b"", b"<html>Not found</html>", MODEL.read_bytes()[:100_000]], ids=["empty", "html", "truncated"]
)
def test_a_broken_model_is_named(content, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(content)
    assert "broken.onnx" in error_of("compile", "broken.onnx", "-o", "out.engine")


@pytest.mark.parametrize("name", ["broken.npz", "broken.npy", "broken.png", "broken.jpg"])
def test_broken_input_data_is_named(name, demo_float_engine, tmp_path):
    (tmp_path / name).write_bytes(b"<html>Not found</html>")
    assert name in error_of("run", demo_float_engine, "--input", name)


@pytest.mark.parametrize("kept_share", [0.0001, 0.5, 0.9999])
def test_a_truncated_engine_is_refused(kept_share, demo_int8_engine, tmp_path):
    content = demo_int8_engine.read_bytes()
    (tmp_path / "short.engine").write_bytes(content[: int(kept_share * len(content))])
    assert "short.engine" in error_of("run", "short.engine", "--input", IMAGE)


def test_a_flipped_bit_anywhere_in_an_engine_is_noticed(demo_int8_engine, tmp_path):
    content = demo_int8_engine.read_bytes()
    header = range(0, 128, 7)
    body = np.linspace(128, len(content) - 1, 20, dtype=int)
    for position in [*header, *body]:
        damaged = bytearray(content)
        damaged[position] ^= 0x10
        (tmp_path / "damaged.engine").write_bytes(damaged)
        assert "damaged.engine" in error_of("run", "damaged.engine", "--input", IMAGE), f"byte {position}"


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        pytest.param({"picture": BLANK, "mask": BLANK}, ["image"], id="name"),
        pytest.param({"image": np.zeros((1, 1, 30, 28), np.float32)}, ["image", "30", "28"], id="size"),
        pytest.param({"image": np.zeros((1, 784), np.float32)}, ["image", "784"], id="rank"),
    ],
)
def test_an_input_that_does_not_fit_is_named(arrays, words, demo_float_engine, tmp_path):
    shutil.copy(demo_float_engine, "demo.engine")
    save_arrays(arrays, tmp_path / "data.npz")
    message = error_of("run", "demo.engine", "--input", "data.npz")
    for word in words:
        assert word in message


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        pytest.param(["--shape", "picture=1x1x28x28"], ["picture", "image"], id="name"),
        pytest.param(["--shape", "image=1x28x28"], ["image"], id="rank"),
        pytest.param(["--min-shape", "image=4x1x28x28", "--max-shape", "image=2x1x28x28"], ["image"], id="range"),
    ],
)
def test_a_shape_flag_that_does_not_fit_is_wrong_usage(flags, words):
    message = error_of("compile", MODEL, *flags, "-o", "out.engine", status=WRONG_USAGE)
    for word in words:
        assert word in message


def test_an_empty_calibration_folder_is_named(tmp_path):
    (tmp_path / "nothing_here").mkdir()
    assert "nothing_here" in error_of("compile", MODEL, "--calib", "nothing_here", "-o", "out.engine")


def test_an_image_without_a_label_is_named(demo_float_engine, tmp_path):
    (tmp_path / "pictures").mkdir()
    shutil.copy(IMAGE, "pictures")
    shutil.copy(IMAGE, "pictures/stranger.png")
    assert "stranger.png" in error_of("eval", demo_float_engine, "--input", "pictures", "--labels", DEMO / "labels.csv")


def test_all_unsupported_operators_are_listed_at_once(tmp_path):
    body = """
        warped = com.example.Warp (x)
        active = Relu (warped)
        folded = com.example.Crease (active)
        y = Teleport (folded)
    """
    model = build_model("(float[1,4] x) => (float[1,4] y)", body)
    model.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
    message = error_of("compile", save_model(model, tmp_path / "model.onnx"), "-o", "out.engine")
    for word in ["Warp", "warped_node", "Crease", "folded_node", "Teleport", "y_node"]:
        assert word in message
    assert "active_node" not in message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        pytest.param("y = Relu <leakiness = 0.5> (x)", ["y_node", "leakiness"], id="unknown-attribute"),
        pytest.param("y = Add (x, ghost)", ["y_node", "ghost"], id="undefined-value"),
        pytest.param("y = MatMul (x, weight)", ["y_node"], id="mismatched-shapes"),
    ],
)
def test_a_bad_node_is_named(body, words, tmp_path):
    model = build_model("(float[1,4] x) => (float[1,4] y)", body, {"weight": np.ones((5, 4))})
    message = error_of("compile", save_model(model, tmp_path / "model.onnx"), "-o", "out.engine")
    for word in words:
        assert word in message


def test_a_failure_leaves_an_existing_output_and_its_folder_untouched(tmp_path):
    (tmp_path / "out.engine").write_bytes(b"earlier")
    (tmp_path / "broken.npz").write_bytes(b"broken")
    error_of("compile", MODEL, "--calib", "broken.npz", "-o", "out.engine")
    assert (tmp_path / "out.engine").read_bytes() == b"earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.npz", "out.engine"]

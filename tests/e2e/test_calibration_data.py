"""Calibration without data, warnings about data that looks wrong, and preprocessing baked into the model."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.e2e.graphs import HELD_OUT, SAMPLES, build_model, normal, save_model, small_network
from tests.e2e.support import (
    FLOAT_DB,
    WRONG_USAGE,
    assert_close,
    assert_identical,
    compile_engine,
    edgewise,
    edgewise_json,
    error_of,
    int8_share,
    operators,
    quantize,
    run,
    run_onnxruntime,
    save_arrays,
    simplify,
)

PIXELS = np.random.default_rng(3).integers(0, 256, (16, 16, 16, 3), np.uint8)
MEAN = np.array([0.5, 0.4, 0.3])
DEVIATION = np.array([0.2, 0.25, 0.5])
BAKING = ["--bake-preprocessing", "--bgr", "--mean", "0.5,0.4,0.3", "--std", "0.2,0.25,0.5"]
NORMALIZED = ((PIXELS[..., ::-1] / 255 - MEAN) / DEVIATION).astype(np.float32)


def notes_on(network, data, *flags):
    calibration = save_arrays({"x": data.astype(np.float32)}, network.with_name("data.npz"))
    return edgewise("compile", network, "--calib", calibration, *flags, "-o", network.with_suffix(".engine")).stderr


def ranges_without_data(model, *flags):
    plan = model.with_name("plan.json")
    compile_engine(
        model, model.with_suffix(".engine"), "--calib", "random", "--no-equalize", "--plan-out", plan, *flags
    )
    return {name: (ends["min"], ends["max"]) for name, ends in json.loads(plan.read_text())["activations"].items()}


@pytest.mark.parametrize(
    ("data", "flags", "words"),
    [
        (np.ones_like(SAMPLES), [], "'x' is constant"),
        (SAMPLES[:3], [], "only 3 samples"),
        (SAMPLES[[0] * 20], [], "all the same"),
        (PIXELS.transpose(0, 3, 1, 2), ["--mean", "0.5"], "from 0 to 255, but the flags imply -0.5 to 0.5"),
        (PIXELS.transpose(0, 3, 1, 2), ["--input-range", "0,1"], "from 0 to 255, but the flags imply 0 to 1"),
        (PIXELS.transpose(0, 3, 1, 2) / 255, ["--pixel-scale", 1], "from 0 to 1, but the flags imply 0 to 255"),
    ],
)
def test_data_that_looks_wrong_gets_a_warning(data, flags, words, network):
    assert words in notes_on(network, data, *flags)


def test_good_data_gets_none(network):
    assert notes_on(network, NORMALIZED.transpose(0, 3, 1, 2), *BAKING[1:]) == ""


def test_images_without_an_image_flag_get_one(network, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(photos / f"{index}.png")
    command = ["compile", network, "--calib", photos, "-o", tmp_path / "model.engine"]
    assert "pixels are taken as RGB from 0 to 1" in edgewise(*command).stderr
    assert edgewise(*command, "--pixel-scale", "1/255").stderr == ""


def test_samples_with_nan_are_named_and_left_out(network):
    notes_on(network, SAMPLES)
    expected = run(network.with_suffix(".engine"), HELD_OUT)
    spoilt = np.insert(SAMPLES, 5, SAMPLES[0], axis=0)
    spoilt[5, 1, 2, 3] = np.nan
    assert "1 sample with NaN: 'data.npz[5]' in input 'x'" in notes_on(network, spoilt)
    assert_identical(run(network.with_suffix(".engine"), HELD_OUT), expected)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], (-1, 1)),
        (["--input-range", "0,255"], (0, 255)),
        (["--mean", "0.25", "--std", "0.5"], (-0.5, 1.5)),
        (["--pixel-scale", "1/255"], (0, 1)),
    ],
)
def test_random_samples_span_the_range_that_the_flags_imply(flags, expected, tmp_path):
    model = save_model(small_network("(float[1,3,64,64] x) => (float[1,10] y)"), tmp_path / "model.onnx")
    assert ranges_without_data(model, *flags)["x"] == pytest.approx(expected, abs=1e-6)


def test_random_samples_are_like_images_and_not_noise(tmp_path):
    """Over an 8x8 block, noise averages out and an image does not."""
    body = "blocks = AveragePool <kernel_shape = [8, 8], strides = [8, 8]> (x)  y = Conv (blocks, w)"
    model = build_model("(float[1,3,64,64] x) => (float[1,1,8,8] y)", body, {"w": np.ones((1, 3, 1, 1))})
    low, high = ranges_without_data(save_model(model, tmp_path / "model.onnx"), "--ranges", "minmax")["blocks"]
    assert low < -0.8
    assert high > 0.8


def test_batch_norms_and_bounds_widen_what_random_samples_leave_narrow(tmp_path):
    rng = np.random.default_rng(0)
    body = """
        faint = Conv (x, small)
        normalized = BatchNormalization (faint, twos, ones, ones, ones)
        from_statistics = Relu (normalized)
        also_faint = Conv (from_statistics, small)
        bounded = Clip (also_faint, zero, six)
        y = Conv (bounded, small)
    """
    constants = {
        "small": normal(rng, 3, 3, 1, 1) / 100,
        "ones": np.ones(3),
        "twos": np.full(3, 2.0),
        "zero": 0.0,
        "six": 6.0,
    }
    model = save_model(
        build_model("(float[1,3,16,16] x) => (float[1,3,16,16] y)", body, constants), tmp_path / "m.onnx"
    )
    ranges = ranges_without_data(model)
    assert ranges["from_statistics"] == (0, 11)
    assert ranges["bounded"] == (0, 6)


def test_a_baked_model_takes_pixels_and_needs_no_gather(network, tmp_path):
    baked = simplify(network, tmp_path / "baked.onnx", *BAKING)
    expected = run_onnxruntime(network, {"x": NORMALIZED.transpose(0, 3, 1, 2)})
    assert_close(run_onnxruntime(baked, {"x": PIXELS}), expected, FLOAT_DB)
    assert "Gather" not in operators(baked)


def test_a_channels_last_model_in_float16_is_baked_too(tmp_path):
    model = save_model(build_model("(float16[N,H,W,3] x) => (float16[N,H,W,3] y)", "y = Neg (x)"), tmp_path / "m.onnx")
    engine = compile_engine(model, tmp_path / "baked.engine", *BAKING)
    assert_close(run(engine, {"x": PIXELS}), {"y": -NORMALIZED.astype(np.float16)}, 60)


def test_a_baked_int8_engine_serves_its_range_from_pixels_and_from_images(tmp_path):
    model = save_model(small_network("(float[N,3,H,W] x) => (float[N,10] y)"), tmp_path / "model.onnx")
    pixels = save_arrays({"x": PIXELS}, tmp_path / "pixels.npz")
    engine = compile_engine(model, tmp_path / "baked.engine", *BAKING, "--calib", pixels, "--max-shape", "16x3x16x32")
    assert edgewise_json("inspect", engine)["shape_ranges"]["x"]["max"] == [16, 16, 32, 3]
    assert int8_share(engine) == 1
    expected = run_onnxruntime(model, {"x": NORMALIZED.transpose(0, 3, 1, 2)})
    assert_close(run(engine, pixels), expected, 30)
    assert_close(run_onnxruntime(quantize(model, tmp_path / "q.onnx", pixels, *BAKING), {"x": PIXELS}), expected, 30)

    wide = np.concatenate(PIXELS[:2], axis=1)
    Image.fromarray(wide).save(tmp_path / "image.png")
    assert_identical(run(engine, tmp_path / "image.png"), run(engine, {"x": wide[None]}))
    edgewise("compare", model, engine, "--input", tmp_path / "image.png", "--min-sqnr", 30)


def test_a_baked_file_does_not_get_the_flags_twice(network, tmp_path):
    Image.fromarray(PIXELS[0]).save(tmp_path / "image.png")
    baked = simplify(network, tmp_path / "baked.onnx", *BAKING)
    for flags in ([], ["--reference"]):
        assert_close(run(baked, tmp_path / "image.png", "--bgr", *flags), run(baked, {"x": PIXELS[:1]}), FLOAT_DB)
    edgewise("compare", network, baked, "--input", tmp_path / "image.png", *BAKING[1:], "--min-sqnr", FLOAT_DB)


def test_baking_needs_an_image(tmp_path):
    model = save_model(build_model("(float[1,5] x) => (float[1,5] y)", "y = Neg (x)"), tmp_path / "model.onnx")
    assert "'x' is float32[1, 5]" in error_of(
        "compile", model, *BAKING, "-o", tmp_path / "a.engine", status=WRONG_USAGE
    )

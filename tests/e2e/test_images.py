"""Image preprocessing, seen through a model that returns its input doubled."""

import numpy as np
import pytest
from PIL import Image

from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import compile_engine, run

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
PLANES = PIXELS.transpose(2, 0, 1)
MEAN = np.reshape([0.5, 0.4, 0.3], (3, 1, 1))
DEVIATION = np.reshape([0.2, 0.25, 0.5], (3, 1, 1))

PREPROCESSING = [
    pytest.param([], PLANES / 255, id="default"),
    pytest.param(["--pixel-scale", 1], PLANES, id="pixel-scale"),
    pytest.param(["--mean", "0.5,0.4,0.3", "--std", "0.2,0.25,0.5"], (PLANES / 255 - MEAN) / DEVIATION, id="mean-std"),
    pytest.param(["--bgr", "--mean", "0.5,0.4,0.3"], PLANES[::-1] / 255 - MEAN, id="bgr"),
]


def doubling_model(folder, shape="1,3,8,8"):
    model = build_model(f"(float[{shape}] x) => (float[{shape}] y)", "y = Add (x, x)")
    return save_model(model, folder / "model.onnx")


def save_image(pixels, path):
    Image.fromarray(pixels).save(path)
    return path


def input_seen(runnable, image, *flags):
    return run(runnable, image, *flags)["y"][0] / 2


@pytest.mark.parametrize(("flags", "expected"), PREPROCESSING)
def test_run_applies_the_flags(flags, expected, tmp_path):
    image = save_image(PIXELS, tmp_path / "image.png")
    np.testing.assert_allclose(input_seen(doubling_model(tmp_path), image, *flags), expected, atol=1e-5)


@pytest.mark.parametrize(("flags", "expected"), PREPROCESSING)
def test_an_engine_remembers_the_flags(flags, expected, tmp_path):
    image = save_image(PIXELS, tmp_path / "image.png")
    engine = compile_engine(doubling_model(tmp_path), tmp_path / "model.engine", *flags)
    np.testing.assert_allclose(input_seen(engine, image), expected, atol=1e-5)


def test_a_channels_last_input_is_recognised(tmp_path):
    image = save_image(PIXELS, tmp_path / "image.png")
    np.testing.assert_allclose(input_seen(doubling_model(tmp_path, "1,8,8,3"), image), PIXELS / 255, atol=1e-5)


def test_jpeg_decodes_as_in_pillow(tmp_path):
    rows, columns = np.indices((8, 8))
    gradient = np.stack([40 + 8 * rows, 90 + 8 * columns, 200 - 4 * rows], axis=-1).astype(np.uint8)
    image = save_image(gradient, tmp_path / "image.jpg")
    expected = np.asarray(Image.open(image)).transpose(2, 0, 1)
    # The standard lets decoders differ slightly.
    np.testing.assert_allclose(input_seen(doubling_model(tmp_path), image, "--pixel-scale", 1), expected, atol=2)


@pytest.mark.parametrize(
    ("margins", "flags"),
    [
        pytest.param([(0, 0), (4, 4), (0, 0)], [], id="wide"),
        pytest.param([(4, 4), (4, 4), (0, 0)], ["--crop-fraction", 0.5], id="crop-fraction"),
    ],
)
def test_crop_keeps_the_centre(margins, flags, tmp_path):
    image = save_image(np.pad(PIXELS, margins), tmp_path / "image.png")
    np.testing.assert_allclose(input_seen(doubling_model(tmp_path), image, *flags), PLANES / 255, atol=1e-5)


def test_stretch_keeps_the_edges(tmp_path):
    white_sides = np.pad(np.zeros((8, 16, 3), np.uint8), [(0, 0), (8, 8), (0, 0)], constant_values=255)
    image = save_image(white_sides, tmp_path / "image.png")
    seen = input_seen(doubling_model(tmp_path), image, "--resize", "stretch")
    np.testing.assert_allclose(seen[:, :, [0, 7]], 1, atol=0.02)
    np.testing.assert_allclose(seen[:, :, [3, 4]], 0, atol=0.02)


def test_letterbox_keeps_the_whole_image_and_fills_the_rest_with_grey(tmp_path):
    image = save_image(np.full((8, 16, 3), 255, np.uint8), tmp_path / "image.png")
    seen = input_seen(doubling_model(tmp_path), image, "--resize", "letterbox", "--pixel-scale", 1)
    values, counts = np.unique(np.round(seen), return_counts=True)
    grey, white = values
    assert 100 < grey < 150
    assert white == 255
    assert counts[0] == counts[1]

"""Data and labels as people save them, the usual mistakes, and files that state more than they hold."""

import io
import struct
import unicodedata
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import capped_error_of, edgewise, edgewise_json, error_of, run, save_arrays

# Not square, so that a turn or a transposition shows.
PIXELS = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
STACK = np.random.default_rng(1).standard_normal((2, 3, 4, 5), np.float32)


def negating_model(folder, shape):
    model = build_model(f"(float[{shape}] x) => (float[{shape}] y)", "y = Neg (x)")
    return save_model(model, folder / "model.onnx")


@pytest.fixture
def model(tmp_path):
    return negating_model(tmp_path, "N,3,H,W")


def input_seen(model, data):
    return -run(model, data, "--pixel-scale", 1)["y"]


def encoded(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npy", np.save),
        ("x.npz", np.savez),
        ("x.npz", lambda path, array: np.savez_compressed(path, labels=[1, 2], x=array)),
    ],
    ids=["npy", "npz without a key", "compressed beside labels"],
)
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        pytest.param(np.asfortranarray(STACK), STACK, id="Fortran order"),
        pytest.param(STACK.astype(">f4"), STACK, id="big-endian"),
        pytest.param(STACK.astype(np.float64), STACK, id="float64"),
        pytest.param(np.asfortranarray(STACK.astype(">f8")), STACK, id="all three"),
        pytest.param(STACK[0], STACK[:1], id="no batch axis"),
    ],
)
def test_an_array_is_read_however_it_was_saved(name, save, array, expected, tmp_path):
    save(tmp_path / name, array)
    np.testing.assert_array_equal(input_seen(negating_model(tmp_path, "1,3,4,5"), tmp_path / name), expected)


def with_alpha(mode):
    picture = PICTURE.convert(mode)
    picture.putalpha(PICTURE.getchannel("G"))
    return picture


def turned(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(PICTURE, kind, exif=exif)


IMAGES = {
    "grey.png": encoded(PICTURE.convert("L"), "PNG"),
    "one bit.png": encoded(PICTURE.convert("1"), "PNG"),
    "palette.png": encoded(PICTURE.quantize(200), "PNG"),
    "transparent palette.png": encoded(PICTURE.quantize(16), "PNG", transparency=3),
    "alpha.png": encoded(with_alpha("RGB"), "PNG"),
    "grey alpha.png": encoded(with_alpha("L"), "PNG"),
    "turned.png": turned("PNG", 6),
    "grey.jpg": encoded(PICTURE.convert("L"), "JPEG"),
    "cmyk.jpg": encoded(Image.merge("CMYK", with_alpha("RGB").split()), "JPEG"),
    "progressive.jpg": encoded(PICTURE, "JPEG", progressive=True),
    "video after it.jpg": encoded(PICTURE, "JPEG") + b"\0\0\0\x18ftypmp42" * 20,
    **{f"turned {orientation}.jpg": turned("JPEG", orientation) for orientation in (3, 6, 8)},
}


@pytest.mark.parametrize("name", IMAGES)
def test_an_image_is_seen_as_pillow_shows_it(name, model, tmp_path):
    path = write(tmp_path / name, IMAGES[name])
    with Image.open(path) as image:
        expected = np.asarray(ImageOps.exif_transpose(image).convert("RGB")).transpose(2, 0, 1)
    # The standard lets JPEG decoders differ slightly.
    np.testing.assert_allclose(input_seen(model, path)[0], expected, rtol=0, atol=2 if name.endswith("jpg") else 0)


def test_sixteen_bits_are_scaled_to_eight(model, tmp_path):
    deep = np.random.default_rng(2).integers(0, 2**16, (16, 24), np.uint16)
    path = write(tmp_path / "deep.png", encoded(Image.fromarray(deep), "PNG"))
    np.testing.assert_array_equal(input_seen(model, path)[0], [np.round(deep / 257)] * 3)


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [("1", "PNG", {"optimize": True}), ("RGB", "PNG", {"optimize": True}), ("L", "JPEG", {"progressive": True})],
)
def test_a_blank_image_is_not_too_dense_to_be_believed(mode, kind, options, tmp_path):
    path = write(tmp_path / "blank", encoded(Image.new(mode, (3000, 2000)), kind, **options))
    np.testing.assert_array_equal(input_seen(negating_model(tmp_path, "1,3,4,4"), path), np.zeros((1, 3, 4, 4)))


# In the order in which they are read. The class of each is its one bright channel.
PHOTOS = {"big cats/IMG 1.JPG": 2, "big cats/café.Png": 0, "猫/IMG 1.JPG": 1, "猫/🐈.JPEG": 2}
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X"


@pytest.fixture
def photos(tmp_path):
    """A folder for each class, with what macOS and Windows leave in them."""
    folder = tmp_path / "Mes données (2)"
    for name, label in PHOTOS.items():
        picture = Image.new("RGB", (8, 8), tuple(255 * (channel == label) for channel in range(3)))
        path = write(folder / name, encoded(picture, "PNG" if name.endswith("Png") else "JPEG"))
        for stray in (".DS_Store", "Thumbs.db", "desktop.ini", f"._{path.name}"):
            write(path.with_name(stray), APPLE_DOUBLE)
        write(folder / "__MACOSX" / path.parent.name / f"._{path.name}", APPLE_DOUBLE)
    return folder


@pytest.fixture
def evaluation(photos, tmp_path):
    """Makes the command that evaluates the photos against a file of labels."""
    model = build_model("(float[N,3,8,8] x) => (float[N,3] y)", "y = ReduceMean <axes = [2, 3], keepdims = 0> (x)")
    command = ["eval", save_model(model, tmp_path / "classifier.onnx"), "--input", photos, "--labels"]
    return lambda labels: [*command, write(photos / "étiquettes 1.csv", labels)]


def rows(form):
    return "".join(form.format(name=name, label=label) for name, label in reversed(PHOTOS.items()))


COLUMN = "".join(f"{label}\n" for label in PHOTOS.values())
TABLE = rows("{name},{label}\n")
LABELS = {
    "no header": TABLE.encode(),
    "Excel": ("sep=;\r\nFile;Label\r\n" + rows("{name};{label}\r\n") + ";\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": ("file\tlabel\r\n" + rows("{name}\t{label}\r\n")).encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + TABLE).encode("utf-16-be"),
    "title and blank lines": ("Test set, 2024\n\nfile,label\n" + rows('"{name}", {label}\n\n')).encode(),
    "spaces": rows("{name} {label}\n").encode(),
    "Windows paths": rows("C:/data/{name},{label}\n").replace("/", "\\").encode(),
    "column": COLUMN.replace("\n", "\r\n").encode("utf-8-sig"),
    "column with a title": f"Test set, 2024\n\n{COLUMN}".encode(),
    "column with titles and a header": f"Test set, 2024\nSecond draft\n\nLabel\n{COLUMN}\n".encode(),
}


@pytest.mark.parametrize("form", LABELS)
def test_labels_are_read_however_they_were_saved(form, evaluation):
    assert edgewise_json(*evaluation(LABELS[form])) == {"samples": 4, "top1": 1, "top5": 1}


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        pytest.param(f"0\n{COLUMN}".encode(), "the '0' of line 1 may be the heading", id="pandas' heading"),
        pytest.param(f"y\nn/a\n{COLUMN}".encode(), "line 2: 'n/a' is not a label", id="missing label"),
        pytest.param(f"1,unsure\n{COLUMN}".encode(), "or one class number a line", id="a label with a note"),
        pytest.param(rows("{name},cat\n").encode(), "'cat' is not a label; give the class's number", id="class names"),
        pytest.param(TABLE.encode("cp1252", "replace"), "save the file as UTF-8", id="Windows-1252"),
        pytest.param(unicodedata.normalize("NFD", TABLE).encode(), "composed (NFC) or apart (NFD)", id="NFD"),
        pytest.param(b"\xff\xfe\x00\xd8a\0b\0", "damaged UTF-16", id="half a character"),
        pytest.param(b'{"big cats/IMG 1.JPG": 2}\n', "not read from JSON", id="JSON object"),
        pytest.param(b"[\n2,\n0,\n1,\n2\n]", "not read from JSON", id="JSON list"),
    ],
)
def test_unclear_labels_are_refused_with_the_cause(labels, words, evaluation):
    assert words in error_of(*evaluation(labels))


def test_surplus_labels_are_pointed_out(evaluation):
    assert "6 labels for 4 samples" in edgewise(*evaluation(f"{COLUMN}1\n1\n".encode())).stderr


def test_images_that_are_left_out_are_pointed_out(evaluation, photos):
    write(photos / "猫" / "scan.BMP", encoded(PICTURE, "BMP"))
    assert "1 image, such as '猫/scan.BMP'" in edgewise(*evaluation(TABLE.encode())).stderr


def evaluation_by_folders(folders, tmp_path):
    """The samples of the k-th folder are of class k."""
    model = save_model(build_model("(float[N,3] x) => (float[N,3] y)", "y = Relu (x)"), tmp_path / "classifier.onnx")
    for label, folder in enumerate(folders):
        (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "set" / folder / "two.npy", np.eye(3, dtype=np.float32)[[label] * 2])
    return ["eval", model, "--input", tmp_path / "set", "--labels", "folders"]


@pytest.mark.parametrize("folders", [("Zebra", "cat", "cat-like/nested"), ("01", "02", "10")])
def test_folders_are_classes_in_the_order_of_their_names(folders, tmp_path):
    assert edgewise_json(*evaluation_by_folders(folders, tmp_path)) == {"samples": 6, "top1": 1, "top5": 1}


@pytest.mark.parametrize(
    ("folders", "words"),
    [
        (("cat", "dog"), "2 folders, but the model has 3 classes"),
        (("1", "2", "10"), "'10' sorts before '2'"),
        (("cat", "dog", "."), "lies in no class's folder"),
    ],
)
def test_unclear_folders_are_refused_with_the_cause(folders, words, tmp_path):
    assert words in error_of(*evaluation_by_folders(folders, tmp_path))


@pytest.mark.parametrize("batch", [(), (1,), (2,)])
@pytest.mark.parametrize(
    ("shape", "given", "words"),
    [
        ("1,3,4,5", (4, 5, 3), "looks channels-last (NHWC); transpose it to NCHW"),
        ("N,3,H,W", (4, 5, 3), "looks channels-last (NHWC); transpose it to NCHW"),
        ("1,4,5,3", (3, 4, 5), "looks channels-first (NCHW); transpose it to NHWC"),
        ("N,H,W,3", (3, 4, 5), "looks channels-first (NCHW); transpose it to NHWC"),
    ],
)
def test_the_other_layout_is_named(shape, given, words, batch, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(batch + given, np.float32))
    assert words in error_of("run", negating_model(tmp_path, shape), "--input", tmp_path / "x.npy")


def test_a_wrong_key_is_shown_beside_the_inputs(model, tmp_path):
    data = save_arrays({"images": STACK, "targets": [0, 1]}, tmp_path / "data.npz")
    assert "the file holds 'images', 'targets', and the model takes 'x'" in error_of("run", model, "--input", data)


DOWNLOADS = [
    pytest.param(b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", "git lfs pull", id="LFS"),
    pytest.param(b"\n<!DOCTYPE html>\n<html><title>Sign in</title>", "an HTML page", id="HTML"),
]


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.jpg", "folder/x.npy", "folder/x.png", "folder/input_0.pb"])
@pytest.mark.parametrize(("content", "words"), DOWNLOADS)
def test_a_failed_download_is_named_as_such(name, content, words, model, tmp_path):
    write(tmp_path / name, content)
    message = error_of("run", model, "--input", tmp_path / name.split("/")[0])
    assert name in message
    assert words in message


@pytest.mark.parametrize(("content", "words"), DOWNLOADS)
def test_a_failed_download_of_labels_is_named_as_such(content, words, evaluation):
    assert words in error_of(*evaluation(content))


@pytest.mark.parametrize("kind", ["WebP", "GIF", "BMP", "TIFF"])
def test_another_image_format_is_named(kind, model, tmp_path):
    path = write(tmp_path / "photos" / "x.jpg", encoded(PICTURE, kind))
    assert f"x.jpg': this is a {kind} image; convert it" in error_of("run", model, "--input", path.parent)


def npy_header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def npz_of(member, method, **stated):
    """The archive's directory says `stated` of the member, in place of the truth."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("x.npy", member)
        for field, value in stated.items():
            setattr(archive.getinfo("x.npy"), field, value)
    return file.getvalue()


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_stating(width, height, extra_chunks=b""):
    png = encoded(PICTURE, "PNG")
    return png[:8] + png_chunk(b"IHDR", struct.pack(">II", width, height) + png[24:29]) + extra_chunks + png[33:]


def jpeg_stating(width, height):
    jpeg = IMAGES["progressive.jpg"]
    size = jpeg.index(b"\xff\xc2") + 5
    return jpeg[:size] + struct.pack(">HH", height, width) + jpeg[size + 4 :]


def jpeg_with_scans(count):
    """A flat image may have its last scan any number of times, once that is marked as the first of its band."""
    jpeg = encoded(Image.new("L", (16, 16)), "JPEG", progressive=True)
    start = jpeg.rindex(b"\xff\xda")
    scan = jpeg[start : start + 9] + b"\0" + jpeg[start + 10 : -2]
    return jpeg[:-2] + scan * count + jpeg[-2:]


HUGE = npy_header(1000, 3, 1000, 1000)
HUGE_SIZE = len(HUGE) + 12 * 10**9
SMALL = npy_header(1, 3, 100, 100)
SMALL_SIZE = len(SMALL) + 12 * 10**4
PADDING = bytes(10**6)
TEXT = png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b"a" * 7 * 10**6))
ABSURD = {
    "npy": (HUGE + PADDING, "cut short or damaged"),
    "stored npz": (npz_of(HUGE + PADDING, zipfile.ZIP_STORED, file_size=HUGE_SIZE), "does not hold the"),
    "npz past its end": (
        npz_of(HUGE + PADDING, zipfile.ZIP_DEFLATED, file_size=HUGE_SIZE, compress_size=HUGE_SIZE // 2),
        "does not hold the",
    ),
    "compressed npz": (npz_of(HUGE + PADDING, zipfile.ZIP_DEFLATED, file_size=HUGE_SIZE), "would inflate to 12"),
    "npz that inflates further": (
        npz_of(SMALL + PADDING, zipfile.ZIP_DEFLATED, file_size=SMALL_SIZE),
        "longer than it states",
    ),
    "empty samples": (npy_header(10**10, 1, 3, 0, 0), "10,000,000,000 samples with no values"),
    "long png": (png_stating(70000, 1), "65535 a side"),
    "large png": (png_stating(60000, 60000), "250 megapixels"),
    "large jpeg": (jpeg_stating(60000, 60000), "250 megapixels"),
    "hollow png": (png_stating(15000, 15000), "cannot hold the 15000x15000 pixels"),
    "hollow jpeg": (jpeg_stating(15000, 15000), "cannot hold the 15000x15000 pixels"),
    "png with 6 GB of text": (png_stating(60000, 60000, TEXT * 900), "250 megapixels"),
    "endless jpeg": (jpeg_with_scans(200), "more than 100 scans"),
}


@pytest.mark.parametrize("case", ABSURD)
def test_a_file_that_states_too_much_is_refused_in_little_time_and_memory(case, model, tmp_path):
    content, words = ABSURD[case]
    message = capped_error_of("run", model, "--input", write(tmp_path / "absurd", content))
    assert "absurd'" in message
    assert words in message


def test_a_compressed_array_must_match_its_checksum(model, tmp_path):
    path = write(tmp_path / "x.npz", npz_of(SMALL.ljust(SMALL_SIZE, b"\0"), zipfile.ZIP_DEFLATED, CRC=1))
    assert "x.npz': the archive is damaged: CRC" in error_of("run", model, "--input", path)

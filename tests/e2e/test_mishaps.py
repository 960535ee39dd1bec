"""The wrong file under the right name, and a write that does not finish."""

import resource
import signal
import subprocess

import pytest

from tests.e2e.support import BAD_INPUT, DEMO, PROGRAM, error_of

METADATA = b'{"task": "detect"}'


@pytest.mark.parametrize("name", ["model.onnx", "model.engine"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>\n<html><title>model.onnx</title>", "HTML page"),
        (b"\xef\xbb\xbf<html>404</html>", "HTML page"),
        (b"PK\x03\x04\x00\x00\x08\x08archive/data.pkl", "PyTorch checkpoint"),
        (b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch checkpoint"),
        (b"\x1c\x00\x00\x00TFL3\x14\x00", "TensorFlow Lite"),
        (b"\x01HEF\x00\x00\x00\x02", "Hailo HEF"),
        (b"ptrt\x00\x00\x00\x00", "TensorRT engine"),
        (b"ftrt\x00\x00\x00\x00", "TensorRT engine"),
        (len(METADATA).to_bytes(4, "little") + METADATA + b"ftrt\x00", "TensorRT engine"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_another_kind_of_file_is_named_as_such(name, content, words, tmp_path):
    (tmp_path / name).write_bytes(content)
    message = error_of("run", tmp_path / name, "--input", "random")
    assert name in message
    assert words in message


@pytest.mark.parametrize("command", ["compile", "simplify"])
@pytest.mark.parametrize(
    ("handler", "status"), [(signal.SIG_IGN, BAD_INPUT), (signal.SIG_DFL, -signal.SIGXFSZ)], ids=["no room", "killed"]
)
def test_a_write_that_stops_halfway_leaves_the_old_file_and_no_other(command, handler, status, tmp_path):
    def limit_files():
        # Past this size a write fails as on a full disk, or else the signal kills the program in the middle of it.
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, handler)

    output = tmp_path / "output"
    output.write_text("the old one")
    words = [PROGRAM, command, DEMO / "model.onnx", "-o", output]
    result = subprocess.run(words, preexec_fn=limit_files, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"output": "the old one"}

"""Files that are written before they are checked."""

import resource
import signal
import subprocess

import pytest

from tests.e2e.support import DEMO, PROGRAM


@pytest.mark.parametrize(
    "words", [["export", "--target", "hailo-8", "-o", "body.onnx"], ["cut", "--to", "logits", "-o", "."]]
)
def test_a_kill_while_parts_are_written_leaves_only_the_old_file(words, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    (tmp_path / "body.onnx").write_text("the old one")
    command = [PROGRAM, *words, DEMO / "model.onnx"]
    result = subprocess.run(command, cwd=tmp_path, preexec_fn=limit_files, capture_output=True, check=False)
    assert result.returncode == -signal.SIGXFSZ, result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["body.onnx"]
    assert (tmp_path / "body.onnx").read_text() == "the old one"

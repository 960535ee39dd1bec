"""Models, in the forms in which they come and go."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edgewise.errors import InputError
from edgewise.report import Report

if TYPE_CHECKING:
    import onnx

FilePath = str | os.PathLike[str]


class Message(Protocol):
    """An onnx.ModelProto."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


class Model:
    """An ONNX file that `simplify` or `quantize` wrote. Every function takes it as it takes a path."""

    def __init__(self, path: Path, report: Report, folder: tempfile.TemporaryDirectory[str] | None = None) -> None:
        self.report = report
        self._path = path
        self._folder = folder  # which lives as long as this does

    def __fspath__(self) -> str:
        return str(self._path)

    def to_proto(self) -> onnx.ModelProto:
        import onnx

        return onnx.load(self._path)

    def save(self, path: FilePath) -> None:
        """Writes it whole or not at all. Weights over 2 GB go beside it, which needs the onnx package."""
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".edgewise-") as drafts:
            draft = Path(drafts, target.name)
            if self.report["after"]["file_bytes"] > self._path.stat().st_size:
                import onnx

                data = f"{target.name}.data"
                onnx.save(self.to_proto(), draft, save_as_external_data=True, location=data)
                draft.with_name(data).replace(target.with_name(data))
            else:
                shutil.copyfile(self._path, draft)
            draft.replace(target)


ModelSource = FilePath | bytes | bytearray | memoryview | Message


def content_of(model: bytes | bytearray | memoryview | Message) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if not hasattr(model, "SerializeToString"):
        raise TypeError(f"a model is a path, bytes or an onnx.ModelProto, and not {type(model).__name__}")
    try:
        return model.SerializeToString()
    except Exception as error:  # each version of protobuf has its own
        raise InputError(
            f"the model cannot be serialized ({error}); if it is over 2 GB, save it and give its path"
        ) from error

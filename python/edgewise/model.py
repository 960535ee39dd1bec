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

    def __reduce__(self) -> tuple[object, ...]:
        if self._folder is None:
            return Model, (self._path, self.report)
        # Its temporary files go with this process.
        return _from_files, (
            {path.name: path.read_bytes() for path in self._path.parent.iterdir()},
            self._path.name,
            self.report,
        )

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


def _from_files(files: dict[str, bytes], name: str, report: Report) -> Model:
    folder = tempfile.TemporaryDirectory(prefix="edgewise-")
    for each, content in files.items():
        Path(folder.name, each).write_bytes(content)
    return Model(Path(folder.name, name), report, folder)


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

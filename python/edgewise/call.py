"""One command, with the temporary files that stand in for what is only in memory.

Calibration goes through its data several times. On disk, a generator serves for that too, and takes no memory.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edgewise.arrays import Array, as_array, is_array
from edgewise.engine import Engine, load
from edgewise.errors import Error, InputError, UsageError
from edgewise.model import FilePath, ModelSource, content_of
from edgewise.native import core, logger
from edgewise.options import in_keywords, to_flags
from edgewise.report import Report

# A path or "random"; an array, or arrays by input name; or any iterable of those, or of tuples in the inputs' order.
Data = FilePath | Mapping[str, Any] | Iterable[Any]

Metric = Callable[[Engine], float]


def _save_arrays(arrays: Mapping[str, Array], path: Path, what: str) -> None:
    # np.savez would take an input that is named "file" for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            if "float" in array.dtype.name and array.dtype.kind != "f":
                array = array.astype(np.float32)
            if array.dtype.kind not in "biuf":
                raise InputError(f"{what} holds {array.dtype}, and not numbers")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


class Call:
    def __init__(self, command: str, options: Mapping[str, Any], known: type) -> None:
        self._keywords = {*known.__annotations__, "calib", "target", "input", "labels", "max_drop"}
        for keyword in options.keys() - known.__annotations__.keys():
            raise TypeError(f"{command}() got an unexpected keyword argument {keyword!r}")
        self.folder = tempfile.TemporaryDirectory(prefix="edgewise-")
        self._command = command
        self._options = dict(options)
        self._files: list[str] = []
        self._notes: list[str] = []

    def __enter__(self) -> Call:
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.cleanup()

    def path_of(self, name: str) -> Path:
        return Path(self.folder.name, name)

    def add_model(self, model: ModelSource | Engine, name: str = "model") -> None:
        path = self.path_of(f"<{name}>")
        if isinstance(model, str | os.PathLike):
            self._files.append(os.fspath(model))
            return
        if isinstance(model, Engine):
            model.save(path)
        else:
            path.write_bytes(content_of(model))
        self._files.append(str(path))

    def add_options(self, **options: Any) -> None:
        self._options.update(options)

    def add_labels(self, labels: FilePath | Iterable[int] | None) -> None:
        if labels is not None and not isinstance(labels, str | os.PathLike):
            path = self.path_of("<labels>.npy")
            np.save(path, as_array(labels if is_array(labels) else list(labels), "`labels`"))
            labels = path
        self.add_options(labels=labels)

    def add_data(self, keyword: str, data: Data | None, most_items: int | None = None) -> None:
        if data is None or isinstance(data, str | os.PathLike):
            self._options[keyword] = data
            return
        if not is_array(data) and not isinstance(data, Iterable):
            raise TypeError(f"`{keyword}` takes a path, arrays or an iterable of those, and not {type(data).__name__}")
        items: Iterable[Any] = [data] if isinstance(data, Mapping) or is_array(data) else data
        folder = self.path_of(f"<{keyword}>")
        folder.mkdir()
        with_bytes: set[str] = set()
        for index, item in enumerate(itertools.islice(items, most_items)):
            path = folder / f"{index:09}"
            if isinstance(item, str | os.PathLike):
                path.with_suffix(Path(item).suffix).symlink_to(Path(item).resolve(strict=True))
                continue
            if isinstance(item, list | tuple) and item and is_array(item[0]):
                # A data loader gives the labels after the inputs.
                item = dict(zip(self._input_types, item, strict=False))
            what = f"item {index} of `{keyword}`"
            named = item if isinstance(item, Mapping) else {"array": item}
            arrays = {name: as_array(value, what) for name, value in named.items()}
            with_bytes.update(name for name, array in arrays.items() if array.dtype == np.uint8)
            _save_arrays(arrays, path.with_suffix(".npz"), what)
        if not any(folder.iterdir()):
            raise UsageError(f"`{keyword}` is empty; a generator can be used only once")
        self._options[keyword] = folder
        if with_bytes and not self._options.get("bake_preprocessing"):
            self._warn_of_raw_pixels(keyword, with_bytes)

    def _warn_of_raw_pixels(self, keyword: str, with_bytes: set[str]) -> None:
        for name, dtype in self._input_types.items():
            if "float" in dtype and (name in with_bytes or len(self._input_types) == 1):
                self._notice(
                    f"`{keyword}` has uint8 for the {dtype} input '{name}', and its numbers are taken as they are. "
                    "If they are raw pixels, first scale them as the model expects."
                )

    @functools.cached_property
    def _input_types(self) -> dict[str, str]:
        return {port["name"]: port["dtype"] for port in self._execute(["inspect", "--", self._files[0]])["inputs"]}

    def run(self, metric: Metric | None = None, max_drop: float = 0) -> Report:
        return self._execute([self._command, *to_flags(self._options), "--", *self._files], metric, max_drop)

    def _tidied(self, text: str) -> str:
        return text.replace(self.folder.name + os.sep, "")

    def _notice(self, message: str) -> None:
        self._notes.append(in_keywords(self._tidied(message), self._keywords))
        logger.warning(self._notes[-1])

    def _execute(self, words: list[str], metric: Metric | None = None, max_drop: float = 0) -> Report:
        def score(engine: bytes) -> float:
            assert metric is not None
            return float(metric(load(engine, threads=self._options.get("threads"))))

        try:
            status, text, data = core.execute(
                [os.fsencode(word) for word in words], self._notice, score if metric else None, max_drop
            )
        except Error as error:
            error.args = (in_keywords(self._tidied(str(error)), self._keywords),)
            raise
        return Report(status == 0, self._tidied(text), json.loads(self._tidied(data)), tuple(self._notes))

"""Engines: loading, running, saving and pickling."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from edgewise.arrays import convert
from edgewise.errors import InputError, UsageError
from edgewise.model import FilePath, ModelSource, content_of
from edgewise.native import core, logger
from edgewise.port import Port
from edgewise.report import Report


def _adapt(ports: Sequence[Port], index: int, value: Any) -> Any:
    port = ports[index]
    what = f"the input '{port.name}'"
    if value is None and port.is_optional:
        return None
    if not port.is_sequence:
        return convert(value, port.element_type, what)
    if not isinstance(value, list | tuple):
        raise InputError(f"{what} is a sequence; give a list of arrays")
    return [convert(item, port.element_type, f"an item of {what}") for item in value]


class Engine:
    """A compiled model, from `compile` or `load`. Any number of threads may run it at once, and it can be pickled."""

    def __init__(self, loaded: core.LoadedEngine, settings: dict[str, Any]) -> None:
        facts = loaded.describe()
        self.target: str = facts["target"]
        self.isa: str = facts["isa"]
        self.inputs = tuple(Port(**port) for port in facts["inputs"])
        self.outputs = tuple(Port(**port) for port in facts["outputs"])
        self.report: Report | None = None
        """That of `compile`, if it came from there."""
        self._loaded = loaded
        self._settings = settings
        self._adapt = functools.partial(_adapt, self.inputs)

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Takes arrays by input name, and returns new NumPy arrays by output name.

        A dense array of the input's type is read in place, from NumPy or through DLPack. A sequence is a list of
        arrays, and an empty optional is None. Other threads go on meanwhile, and Ctrl-C stops it between two layers.
        """
        outputs = self._loaded.run(inputs, self._adapt) if type(inputs) is dict else None
        if outputs is None:
            outputs = self._loaded.run(self._completed(inputs), self._adapt)
            assert outputs is not None
        return outputs

    def _completed(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        names = [port.name for port in self.inputs]
        if not isinstance(inputs, Mapping):
            raise UsageError(f"run takes a dict with the keys {names}, and not {type(inputs).__name__}")
        completed = {port.name: None for port in self.inputs if port.is_optional} | dict(inputs)
        if set(completed) != set(names):
            raise InputError(f"the engine takes the inputs {names}, but is given {list(inputs)}")
        return completed

    def save(self, path: FilePath) -> None:
        """Writes the engine's file, whole or not at all."""
        self._loaded.save(os.fsencode(path))

    def to_bytes(self) -> bytes:
        """What `save` writes, and `load` takes."""
        return self._loaded.serialize()

    def __reduce__(self) -> tuple[Callable[..., Engine], tuple[bytes], dict[str, Any]]:
        return functools.partial(load, **self._settings), (self.to_bytes(),), {"report": self.report}

    def __repr__(self) -> str:
        def listed(ports: Sequence[Port]) -> str:
            return ", ".join(f"{port.name!r} {port.element_type}{list(port.shape or ())}" for port in ports)

        return f"<edgewise.Engine for {self.target}: {listed(self.inputs)} -> {listed(self.outputs)}>"


def load(
    source: ModelSource,
    *,
    threads: int | None = None,
    isa: str | None = None,
    vta_driver: FilePath | None = None,
    vta_timeout: float | None = None,
) -> Engine:
    """Opens an engine from its path or its bytes. A model is compiled as it is written: nothing more is quantized.

    `threads` is how many work on each run, by default one for each processor. Where several threads or processes run
    engines at once, give each its share.
    """
    if threads is not None and not 1 <= threads <= core.most_threads:
        raise UsageError(f"threads is {threads}; give a whole number from 1 to {core.most_threads}")
    if vta_timeout is not None and not 0 < vta_timeout <= core.most_seconds:
        raise UsageError(
            f"vta_timeout is {vta_timeout}; give a positive number of seconds, up to {core.most_seconds:g}"
        )
    if isinstance(source, str | os.PathLike):
        name, content = os.fsencode(source), None
    else:
        name, content = b"<bytes>", content_of(source)
    loaded = core.load(
        name, content, logger.warning, threads or 0, isa or "", os.fsencode(vta_driver or ""), vta_timeout
    )
    return Engine(loaded, {"threads": threads, "isa": isa, "vta_driver": vta_driver, "vta_timeout": vta_timeout})

from collections.abc import Callable
from typing import Any

version: str
most_threads: int
most_seconds: float

class LoadedEngine:
    def run(self, inputs: dict[str, Any], adapt: Callable[[int, Any], Any], /) -> dict[str, Any] | None: ...
    def describe(self) -> dict[str, Any]: ...
    def serialize(self) -> bytes: ...
    def save(self, path: bytes, /) -> None: ...

def run_program(words: list[bytes], /) -> int: ...
def execute(
    words: list[bytes], notice: Callable[[str], None], metric: Callable[[bytes], float] | None, max_drop: float
) -> tuple[int, str, str]: ...
def load(
    name: bytes,
    content: bytes | None,
    notice: Callable[[str], None],
    threads: int,
    isa: str,
    vta_driver: bytes,
    vta_timeout: float | None,
) -> LoadedEngine: ...

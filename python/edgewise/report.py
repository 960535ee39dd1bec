"""What a command found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Report(Mapping[str, Any]):
    """Prints as the command does, and holds what its --json gives."""

    passes: bool
    """False where `check` found an obstacle, or `compare` too large an error."""
    text: str = field(repr=False)
    data: dict[str, Any] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip("\n")

    def __bool__(self) -> bool:
        return self.passes

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

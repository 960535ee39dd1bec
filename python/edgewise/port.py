"""The description of an input or an output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edgewise.arrays import dtype_named


@dataclass(frozen=True)
class Port:
    """An input or an output of an engine."""

    name: str
    element_type: str
    """Such as "float32"."""
    shape: tuple[int | str | None, ...] | None
    """An open size is its name, or None. The whole is None where the rank is unknown."""
    is_sequence: bool = False
    is_optional: bool = False

    # Of an input with open sizes. None within max_shape is no limit.
    min_shape: tuple[int, ...] | None = None
    opt_shape: tuple[int, ...] | None = None
    max_shape: tuple[int | None, ...] | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self.element_type)

"""Turns what users give into NumPy arrays."""

import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgewise.errors import InputError

Array = NDArray[Any]

# An element of these takes a whole byte.
CARRIERS = {"int4": "int8", "uint4": "uint8", "int2": "int8", "uint2": "uint8"}


@functools.cache
def dtype_named(name: str) -> np.dtype[Any]:
    if not name.startswith(("bfloat", "float8", "float4")):
        return np.dtype(CARRIERS.get(name, name))
    try:
        narrow = importlib.import_module("ml_dtypes")
    except ImportError as error:
        raise InputError(f"NumPy alone has no {name}; run: pip install ml_dtypes") from error
    dtype: np.dtype[Any] = np.dtype(getattr(narrow, name))
    return dtype


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def as_array(value: Any, what: str) -> Array:
    """Shares the memory of anything that speaks DLPack or the buffer protocol."""
    try:
        if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
            return np.asarray(value)
        return np.from_dlpack(value.detach() if getattr(value, "requires_grad", False) else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{what} is no array in this processor's memory: {error}") from error


def _kind_of(dtype: np.dtype[Any]) -> str:
    if "float" in dtype.name:
        return "float"
    return "integer" if "int" in dtype.name else dtype.name


def convert(value: Any, element_type: str, what: str) -> Array:
    """A dense array of that type. Floats may be rounded, but no number changes its kind or overflows."""
    array = as_array(value, what)
    dtype = dtype_named(element_type)
    if array.dtype == dtype:
        return np.asarray(array, order="C")
    kind, wanted = _kind_of(array.dtype), _kind_of(dtype)
    # Plain numbers have no type to go by. For an array, integers where floats belong are most often raw pixels.
    is_plain = not is_array(value) and (array.size == 0 or (kind, wanted) == ("integer", "float"))
    if kind != wanted and not is_plain:
        raise InputError(f"{what} must be {element_type}, but is {array.dtype}; convert it with astype")
    converted = np.asarray(array, dtype, order="C")
    if wanted == "integer" and not np.array_equal(converted, array):
        raise InputError(f"{what} must be {element_type}, and holds numbers that do not fit that")
    return converted

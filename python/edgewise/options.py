"""The keywords of the functions. Each means what the flag of its name does; see `edgewise COMMAND --help`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from edgewise.model import FilePath

# By input name. A model with one input needs no name.
Shapes = Mapping[str, Sequence[int]] | Sequence[int]


class ShapeOptions(TypedDict, total=False):
    shapes: Shapes | None
    min_shapes: Shapes | None
    opt_shapes: Shapes | None
    max_shapes: Shapes | None


class ImageOptions(ShapeOptions, total=False):
    mean: float | Sequence[float]
    std: float | Sequence[float]
    pixel_scale: float
    bgr: bool
    resize: Literal["crop", "stretch", "letterbox"]
    crop_fraction: float


class SimplifyOptions(ImageOptions, total=False):
    opset: int | None
    check: bool
    bake_preprocessing: bool


class CalibrationOptions(ImageOptions, total=False):
    calib_count: int | None
    input_range: tuple[float, float]
    threads: int | None
    keep_clipping: bool


class QuantizeOptions(CalibrationOptions, total=False):
    bake_preprocessing: bool
    plan: FilePath | None
    plan_out: FilePath | None
    keep_float: str | Sequence[str]
    min_sqnr: float | None
    scores: str
    protect: bool
    scheme: str
    ranges: Literal["headroom", "minmax", "percentile", "entropy", "mse"]
    percentile: float
    equalize: bool
    compensate: bool
    report: FilePath | None


class CompileOptions(QuantizeOptions, total=False):
    effort: int
    fps: float
    batch: int
    max_contexts: int
    max_controllers: float
    max_compute: float
    max_memory: float


class CheckOptions(ShapeOptions, total=False):
    dla: bool
    implicit: bool
    report: FilePath | None


class ExportOptions(CalibrationOptions, total=False):
    dla: bool
    implicit: bool
    fp16: bool
    split: bool


class CompareOptions(ImageOptions, total=False):
    min_sqnr: float
    threads: int | None
    isa: str | None
    vta_driver: FilePath | None
    vta_timeout: float
    report: FilePath | None


_ON_BY_DEFAULT = {"check", "protect", "equalize", "compensate"}


def _flag_of(keyword: str) -> str:
    name = keyword.replace("shapes", "shape").replace("_", "-")
    return f"--no-{name}" if keyword in _ON_BY_DEFAULT else f"--{name}"


def _spelled(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    return ",".join(str(number) for number in np.ravel(value))


def to_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for keyword, value in options.items():
        flag = _flag_of(keyword)
        if value is None:
            continue
        if isinstance(value, bool | np.bool_):
            if value != (keyword in _ON_BY_DEFAULT):
                yield flag
        elif keyword.endswith("shapes"):
            named = value if isinstance(value, Mapping) else {"": value}
            yield from (f"{flag}='{name}':[{_spelled(shape)}]" for name, shape in named.items())
        elif keyword == "keep_float" and not isinstance(value, str):
            yield from (f"{flag}={pattern}" for pattern in value)
        else:
            yield f"{flag}={_spelled(value)}"


def in_keywords(message: str, keywords: Iterable[str]) -> str:
    """Makes a message speak of these keywords, and not of their flags."""
    by_flag = {_flag_of(key): f"{key}=False" if key in _ON_BY_DEFAULT else f"`{key}`" for key in keywords}
    message = re.sub(r"; see 'edgewise \w+ --help'", "", message)
    return re.sub(r"(?<![\w'])(--[a-z0-9-]+)( [A-Z]{2,}\b)?", lambda found: by_flag.get(found[1], found[0]), message)

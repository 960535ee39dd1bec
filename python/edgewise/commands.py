"""The commands of `edgewise`, as functions. A model is a path, bytes or an onnx.ModelProto."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from edgewise.call import Call, Data, Metric
from edgewise.engine import Engine, load
from edgewise.errors import UsageError
from edgewise.model import FilePath, Model, ModelSource
from edgewise.options import (
    CheckOptions,
    CompareOptions,
    CompileOptions,
    ExportOptions,
    QuantizeOptions,
    SimplifyOptions,
)
from edgewise.report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

Labels = FilePath | Iterable[int]


def _run_with_budget(call: Call, metric: Metric | None, max_drop: float | None, labels: Labels | None) -> Report:
    call.add_labels(labels)
    if metric is None:
        call.add_options(max_drop=max_drop)
        return call.run()
    if max_drop is None or not max_drop >= 0:
        raise UsageError("`metric` needs `max_drop` too: how far its score may fall, from 0 up")
    return call.run(metric, max_drop)


def _place_for_model(output: FilePath | None) -> tuple[Path, tempfile.TemporaryDirectory[str] | None]:
    if output is not None:
        return Path(output).absolute(), None
    folder = tempfile.TemporaryDirectory(prefix="edgewise-")
    return Path(folder.name, "model.onnx"), folder


def compile(
    model: ModelSource,
    calib: Data | None = None,
    *,
    target: FilePath = "cpu",
    metric: Metric | None = None,
    max_drop: float | None = None,
    labels: Labels | None = None,
    **options: Unpack[CompileOptions],
) -> Engine:
    """Builds an engine: int8 with `calib` or where the model has Q/DQ nodes, and otherwise float.

    `calib` is a path as for --calib, "random", an array, a dict of arrays by input name, or any iterable of those.
    With `metric`, a function from an engine to a score where higher is better, layers stay in float until the score
    lies within `max_drop` of the float model's. With `labels` in its place, `max_drop` is in points of top-1.
    """
    with Call("compile", options, CompileOptions) as call:
        output = call.path_of("<engine>")
        call.add_model(model)
        call.add_data("calib", calib, options.get("calib_count"))
        call.add_options(target=target, output=output)
        report = _run_with_budget(call, metric, max_drop, labels)
        engine = load(output, threads=options.get("threads"))
    engine.report = report
    return engine


def quantize(
    model: ModelSource,
    calib: Data | None = None,
    *,
    output: FilePath | None = None,
    target: FilePath = "cpu",
    metric: Metric | None = None,
    max_drop: float | None = None,
    labels: Labels | None = None,
    **options: Unpack[QuantizeOptions],
) -> Model:
    """Gives an int8 model in standard Q/DQ form, and saves it if there is an `output`. The rest is as for `compile`."""
    with Call("quantize", options, QuantizeOptions) as call:
        path, folder = _place_for_model(output)
        call.add_model(model)
        call.add_data("calib", calib, options.get("calib_count"))
        call.add_options(target=target, output=path)
        return Model(path, _run_with_budget(call, metric, max_drop, labels), folder)


def simplify(model: ModelSource, output: FilePath | None = None, **options: Unpack[SimplifyOptions]) -> Model:
    """Gives the same function in fewer, standard operators, and saves it if there is an `output`."""
    with Call("simplify", options, SimplifyOptions) as call:
        path, folder = _place_for_model(output)
        call.add_model(model)
        call.add_options(output=path)
        return Model(path, call.run(), folder)


def check(model: ModelSource, target: FilePath, **options: Unpack[CheckOptions]) -> Report:
    """Lists every obstacle for a target, and its repair. The report is true if there is none."""
    with Call("check", options, CheckOptions) as call:
        call.add_model(model)
        call.add_options(target=target)
        return call.run()


def export(
    model: ModelSource,
    output: FilePath,
    *,
    target: str,
    calib: Data | None = None,
    input: Data | None = None,
    **options: Unpack[ExportOptions],
) -> Report:
    """Repairs a model for a vendor's tool chain. All other files go beside `output`, and the report lists them."""
    with Call("export", options, ExportOptions) as call:
        call.add_model(model)
        call.add_data("calib", calib, options.get("calib_count"))
        call.add_data("input", input)
        call.add_options(target=target, output=output)
        return call.run()


def compare(
    expected: ModelSource | Engine,
    actual: ModelSource | Engine,
    input: Data | None = None,
    **options: Unpack[CompareOptions],
) -> Report:
    """Measures the error by output and by layer. The report is true if every output has `min_sqnr`, or 20 dB."""
    with Call("compare", options, CompareOptions) as call:
        call.add_model(expected, "expected")
        call.add_model(actual, "actual")
        call.add_data("input", input)
        return call.run()

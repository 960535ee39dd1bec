"""What a case's builder returns."""

from typing import NamedTuple

import onnx
from benchmarks.cases.arrays import Array


class Case(NamedTuple):
    model: onnx.ModelProto
    samples: dict[str, Array]  # by input name: the calibration samples, then one held-out sample
    macs: int
    twin: onnx.ModelProto | None = None  # the same function, for runtimes that cannot load the model's opset

"""A small graph, after a public bug report on another tool, with the input that shows the fault."""

from collections.abc import Callable
from typing import NamedTuple

import onnx
from tests.e2e.support import run_onnxruntime


class Pitfall(NamedTuple):
    model: onnx.ModelProto
    inputs: dict
    oracle: Callable = run_onnxruntime

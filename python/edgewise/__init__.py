"""Compiles ONNX models to int8 engines, and runs them.

engine = edgewise.compile("model.onnx", calib=samples)
scores = engine.run({"image": pixels})["logits"]
"""

import importlib
from types import ModuleType

from edgewise.commands import check, compare, compile, export, quantize, simplify
from edgewise.engine import Engine, load
from edgewise.errors import Error, InputError, InternalError, UsageError
from edgewise.model import Model
from edgewise.native import core
from edgewise.port import Port
from edgewise.report import Report
from edgewise.session import InferenceSession

__version__: str = core.version

__all__ = [
    "Engine",
    "Error",
    "InferenceSession",
    "InputError",
    "InternalError",
    "Model",
    "Port",
    "Report",
    "UsageError",
    "check",
    "compare",
    "compile",
    "export",
    "load",
    "quantize",
    "simplify",
]


def __getattr__(name: str) -> ModuleType:
    # It needs the onnx package, which nothing else here does.
    if name == "backend":
        return importlib.import_module("edgewise.backend")
    raise AttributeError(f"module 'edgewise' has no attribute {name!r}")

"""Builds a model of one node, and checks every way to run it against an oracle."""

from dataclasses import dataclass, field

import numpy as np

import onnx
from onnx import helper, numpy_helper
from tests.e2e.support import FLOAT_DB, assert_close, compile_engine, edgewise, run, shape_text


@dataclass
class Node:
    """An input is None where it is left out, a list of sizes for random floats, or an array."""

    op_type: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: tuple = ("y",)
    constants: tuple = ()  # the indices of the inputs that the model stores
    opset: int = 17

    def arrays(self):
        rng = np.random.default_rng(5)
        given = {f"x{index}": value for index, value in enumerate(self.inputs) if value is not None}
        return {
            name: np.asarray(rng.standard_normal(value, np.float32)) if isinstance(value, list) else value
            for name, value in given.items()
        }

    def feeds(self):
        return {name: array for name, array in self.arrays().items() if int(name[1:]) not in self.constants}

    def save(self, path, is_open=False):
        """With is_open, each size of each input gets a name of its own."""
        domain, _, op_type = self.op_type.rpartition(".")
        names = ["" if value is None else f"x{index}" for index, value in enumerate(self.inputs)]
        node = helper.make_node(op_type, names, self.outputs, "the_node", domain=domain, **self.attributes)
        feeds = self.feeds()
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [f"{name}_{axis}" for axis in range(array.ndim)] if is_open else array.shape,
            )
            for name, array in feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.outputs if name]
        stored = [numpy_helper.from_array(array, name) for name, array in self.arrays().items() if name not in feeds]
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph([node], "graph", inputs, outputs, stored)
        onnx.save(helper.make_model(graph, opset_imports=opsets[: 2 if domain else 1], ir_version=10), path)
        return path


def check_runs(node, expected, folder):
    """Through the interpreter, and through engines with fixed and with open sizes."""
    fixed = node.save(folder / "fixed.onnx")
    assert_close(run(fixed, node.feeds(), "--reference"), expected, FLOAT_DB)
    assert_close(run(fixed, node.feeds()), expected, FLOAT_DB)
    shapes = [shape_text(name, array.shape) for name, array in node.feeds().items() if array.ndim > 0]
    flags = [word for shape in shapes for word in ("--opt-shape", shape)]
    engine = compile_engine(node.save(folder / "open.onnx", is_open=True), folder / "open.engine", *flags)
    assert_close(run(engine, node.feeds()), expected, FLOAT_DB)


def slow_notes(model, folder):
    """What compiling says of steps without a kernel."""
    notes = edgewise("compile", model, "-o", folder / "checked.engine").stderr
    return [line for line in notes.splitlines() if "slow reference code" in line]

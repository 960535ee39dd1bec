"""Small models with open sizes, and the checks that each of them must pass."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import onnx
from tests.e2e.graphs import build_model, save_model
from tests.e2e.support import (
    FLOAT_DB,
    assert_close,
    compile_engine,
    edgewise_json,
    error_of,
    run,
    run_onnxruntime,
    simplify,
)

# The values that the open sizes take, in turn.
SIZES = [{"N": 2, "H": 9, "W": 12}, {"N": 1, "H": 14, "W": 7}]


@dataclass
class NodeCase:
    signature: str
    body: str
    opset: int
    constants: dict = field(default_factory=dict)
    # For inputs that are not normally distributed: functions of a generator and a shape.
    makers: dict[str, Callable] = field(default_factory=dict)
    # The further opsets to write it in.
    moves_to: tuple[int, ...] = ()
    # Takes the place of ONNX Runtime on the model as given.
    oracle: Callable = run_onnxruntime

    def save(self, folder):
        return save_model(build_model(self.signature, self.body, self.constants, self.opset), folder / "model.onnx")

    def inputs(self, model, sizes):
        rng = np.random.default_rng(3)
        arrays = {}
        for port in onnx.load(model).graph.input:
            tensor = port.type.tensor_type
            shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
            make = self.makers.get(port.name, np.random.Generator.standard_normal)
            arrays[port.name] = np.asarray(make(rng, shape), onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        return arrays


def check_results(case, folder):
    """The interpreter and one engine at each size, and ONNX Runtime on the model in other opsets."""
    model = case.save(folder)
    engine = compile_engine(model, folder / "model.engine")
    moved = [simplify(model, folder / f"opset{opset}.onnx", "--opset", opset) for opset in case.moves_to]
    for sizes in SIZES:
        inputs = case.inputs(model, sizes)
        expected = case.oracle(model, inputs)
        assert_close(run(model, inputs, "--reference"), expected, FLOAT_DB)
        assert_close(run(engine, inputs), expected, FLOAT_DB)
        for other in moved:
            assert_close(run_onnxruntime(other, inputs), expected, FLOAT_DB)


def check_refusal(case, message, folder):
    model = case.save(folder)
    np.savez(folder / "input.npz", **case.inputs(model, SIZES[0]))
    assert message in error_of("run", model, "--input", folder / "input.npz", "-o", folder / "output.npz")


def output_type(case, folder):
    output = edgewise_json("inspect", case.save(folder))["outputs"][0]
    return f"{output['dtype']}[{', '.join(map(str, output['shape']))}]"


def weights(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def uniform(low, high):
    return lambda rng, shape: rng.uniform(low, high, shape)


def by_name(cases):
    """The arguments of pytest.mark.parametrize for a table of cases."""
    return {"argnames": "case", "argvalues": cases.values(), "ids": cases.keys()}

"""The CoordConv layer as tf2onnx exported it: two ramps over [-1, 1], made by outer products at run time."""

from typing import Any

import numpy as np

from benchmarks.cases.arrays import as_array
from benchmarks.cases.graph import Graph, Value
from onnx import TensorProto


def append_coordinates(graph: Graph, image: Value, scope: str) -> Value:
    """Adds a row and a column channel to a square NHWC image."""
    side = image.data.shape[1]
    first = graph.param("const_axes__81", [0])
    second = graph.param("const_fold_opt__540", [1])
    last = graph.param("const_fold_opt__538", [-1])
    one = graph.param(f"{scope}/ones_1/Const:0", 1.0)
    two = graph.param(f"{scope}/mul_1/y:0", 2.0)
    ramp = graph.param(f"{scope}/ExpandDims_5__37", np.arange(float(side))[None])
    span = graph.param(f"{scope}/Cast_3__35", side - 1.0)
    ones_per_row = graph.param("const_fold_opt__529", np.array([side], np.int32))
    ramps_per_row = graph.param("const_fold_opt__527", np.array([1], np.int32))

    def op(op_type: str, name: str, *inputs: Value, **attributes: Any) -> Value:
        return graph.op(op_type, inputs, f"{scope}/{name}", **attributes)

    def as_channel(plane: Value, unsqueeze_name: str, transpose_name: str) -> Value:
        channel = op("Unsqueeze", unsqueeze_name, plane, last)
        return op("Transpose", transpose_name, channel, perm=[0, 2, 1, 3])

    def to_unit_range(indices: Value, div_name: str, mul_name: str, sub_name: str) -> Value:
        fractions = op("Div", div_name, indices, span)
        return op("Sub", sub_name, op("Mul", mul_name, fractions, two), one)

    shape = op("Cast", "Shape__45", op("Shape", "Shape", image), to=TensorProto.INT32)
    batch = op("Slice", "strided_slice", shape, first, second, first)
    ones_shape = op("Concat", "stack_Concat__85", batch, ones_per_row, axis=0)
    ones = op("Expand", "ones", one, op("Cast", "ones__86", ones_shape, to=TensorProto.INT64))
    repeats = op("Concat", "stack_3_Concat__55", batch, ramps_per_row, axis=0)
    ramps = op("Tile", "Tile", ramp, op("Cast", "Tile__77", repeats, to=TensorProto.INT64))

    ramp_column = op("Unsqueeze", "ExpandDims_6", ramps, last)
    ones_row = op("Unsqueeze", "ExpandDims_4", ones, second)
    xs = as_channel(op("MatMul", "MatMul_1", ramp_column, ones_row), "ExpandDims_7", "transpose_1")
    ramp_row = op("Unsqueeze", "ExpandDims_2", ramps, second)
    ones_column = op("Unsqueeze", "ExpandDims", ones, last)
    ys = as_channel(op("MatMul", "MatMul", ones_column, ramp_row), "ExpandDims_3", "transpose")
    graph.macs += 2 * side * side

    xs = to_unit_range(xs, "truediv_1", "mul_1", "sub_3")
    ys = to_unit_range(ys, "truediv", "mul", "sub_1")
    coordinates = as_array(np.indices((side, side)) / (side - 1) * 2 - 1)
    planes = np.broadcast_arrays(image.data, *coordinates[..., None])
    return op("Concat", "concat", image, ys, xs, axis=3).holding(np.concatenate(planes, axis=3))

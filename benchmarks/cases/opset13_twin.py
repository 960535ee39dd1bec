"""Restates FastPose in opset 13, because ONNX Runtime cannot load opset 6."""

import onnx
from benchmarks.cases.arrays import as_array
from onnx import helper, numpy_helper

DROPPED_ATTRIBUTES = {
    "BatchNormalization": ["is_test"],
    "Gemm": ["broadcast"],
    "Mul": ["broadcast", "axis"],
}
ATTRIBUTES_TURNED_INPUTS = {
    "Slice": ["starts", "ends", "axes"],
    "Pad": ["pads", "value"],
    "Squeeze": ["axes"],
    "Unsqueeze": ["axes"],
}


def opset13_twin(legacy: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph and weights, with each opset-6 attribute dropped or turned into an input."""
    used = {name for node in legacy.graph.node for name in node.input}
    initializers = [tensor for tensor in legacy.graph.initializer if tensor.name in used]
    graph = helper.make_graph([], legacy.graph.name, legacy.graph.input[:1], legacy.graph.output, initializers)
    for node in legacy.graph.node:
        inputs = list(node.input)
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        for name in DROPPED_ATTRIBUTES.get(node.op_type, []):
            del attributes[name]
        for name in ATTRIBUTES_TURNED_INPUTS.get(node.op_type, []):
            input_name = f"{node.output[0]}_{name}"
            inputs.append(input_name)
            graph.initializer.append(numpy_helper.from_array(as_array(attributes.pop(name)), input_name))
        graph.node.append(helper.make_node(node.op_type, inputs, node.output, **attributes))
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])

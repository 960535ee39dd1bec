"""Edits that let the peers load and quantize a model, and run it at their best."""

import onnx
from benchmarks.cases.arrays import Array

Sample = dict[str, Array]

# The first opset whose Q/DQ operators take a scale per channel.
PER_CHANNEL_OPSET = 13


def in_float32(sample: Sample) -> Sample:
    return {name: array.astype("float32") if array.dtype == "float16" else array for name, array in sample.items()}


def widen_halves(model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT16:
            widened = onnx.numpy_helper.to_array(tensor).astype("float32")
            tensor.CopyFrom(onnx.numpy_helper.from_array(widened, tensor.name))
    for port in (*model.graph.input, *model.graph.output):
        if port.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16:
            port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT


def freeze_initializers(model: onnx.ModelProto) -> None:
    """Old exporters list weights as inputs too, which keeps ONNX Runtime from treating them as constants."""
    initializers = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in initializers]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 7)


def modernized(model: onnx.ModelProto) -> onnx.ModelProto:
    """In float32, and in an opset with scales by channel."""
    del model.graph.value_info[:]
    freeze_initializers(model)
    widen_halves(model)
    if next(opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")) < PER_CHANNEL_OPSET:
        return onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    return model


def pin_shapes(model: onnx.ModelProto, inputs: Sample) -> None:
    """The peers are faster on static shapes."""
    for port in model.graph.input:
        for dim, size in zip(port.type.tensor_type.shape.dim, inputs[port.name].shape, strict=True):
            dim.dim_value = size


def remove_quantization(model: onnx.ModelProto) -> bool:
    """Removes the Q/DQ pairs around activations, and says whether there were any."""
    source_of: dict[str, str] = {}
    kept = []
    for node in model.graph.node:
        node.input[:] = [source_of.get(name, name) for name in node.input]
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            source_of[node.output[0]] = node.input[0]
        else:
            kept.append(node)
    if not source_of:
        return False
    used = {name for node in kept for name in node.input}
    initializers = [tensor for tensor in model.graph.initializer if tensor.name in used]
    del model.graph.node[:]
    del model.graph.initializer[:]
    model.graph.node.extend(kept)
    model.graph.initializer.extend(initializers)
    return True

"""A case as the contestants get it: at batch 1, with a folder in which they keep what they prepare."""

import shutil
from pathlib import Path

import numpy as np

import onnx
from benchmarks.cases.arrays import Array
from benchmarks.cases.cache import cached_case
from benchmarks.cases.writer import portable_model
from benchmarks.program import ROOT

CACHE = ROOT / "build" / "bench"

# The first opset whose Q/DQ operators take a scale per channel.
PER_CHANNEL_OPSET = 13


def pin_batch(model: onnx.ModelProto) -> None:
    """The peers are faster on static shapes."""
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_value = 1


def freeze_initializers(model: onnx.ModelProto) -> None:
    """Old exporters list weights as inputs too, which keeps ONNX Runtime from treating them as constants."""
    initializers = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in initializers]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 7)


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
    used = {name for node in kept for name in node.input}
    initializers = [tensor for tensor in model.graph.initializer if tensor.name in used]
    del model.graph.node[:]
    del model.graph.initializer[:]
    model.graph.node.extend(kept)
    model.graph.initializer.extend(initializers)
    return bool(source_of)


class Workload:
    def __init__(self, name: str) -> None:
        self.name = name
        self.case = cached_case(name)
        self.folder = CACHE / self.case.name
        # Opset 13 or later, static shapes and no Q/DQ: what the peers' quantizers start from.
        self.float_model = self.folder / "float.onnx"
        # The same with the case's own Q/DQ. Exists only where the case has any.
        self.qdq_model = self.folder / "qdq.onnx"
        self.inputs: dict[str, Array] = dict(np.load(self.case / "input.npz"))
        if not self.float_model.exists():
            self._prepare()

    def _prepare(self) -> None:
        for outdated in CACHE.glob(f"{self.name}-*"):
            shutil.rmtree(outdated)
        self.folder.mkdir(parents=True)
        model = onnx.load(portable_model(self.case))
        if model.opset_import[0].version < PER_CHANNEL_OPSET:
            model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
        freeze_initializers(model)
        pin_batch(model)
        with_quantization = model.SerializeToString()
        if remove_quantization(model):
            self.qdq_model.write_bytes(with_quantization)
        unfinished = self.float_model.with_suffix(".part")
        unfinished.write_bytes(model.SerializeToString())
        unfinished.rename(self.float_model)

    def peer_float_models(self) -> list[Path]:
        return [path for path in (self.float_model, self.qdq_model) if path.exists()]

    def calibration_samples(self) -> list[dict[str, Array]]:
        arrays = dict(np.load(self.case / "calib.npz"))
        count = len(next(iter(arrays.values())))
        return [{name: array[index : index + 1] for name, array in arrays.items()} for index in range(count)]

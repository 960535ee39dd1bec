"""A model as the contestants get it: at batch 1, with a folder in which they keep what they prepare."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import onnx
from benchmarks.accuracy.trial import save_samples
from benchmarks.peers.models import Sample, in_float32, modernized, pin_shapes, remove_quantization
from benchmarks.program import ROOT

CACHE = ROOT / "build" / "bench"

# Ranges do not change the peers' speed, and their quantizers are slow.
PEER_CALIBRATION_SAMPLES = 2


class Workload:
    """The last sample is timed, and the others calibrate. `twin` stands in for a model that the peers cannot load."""

    def __init__(self, name: str, model: Path, samples: Sequence[Sample], twin: Path | None = None) -> None:
        self.name = name
        self.model = model
        self.inputs = samples[-1]
        self.peer_inputs = in_float32(self.inputs)
        self.peer_calibration = [in_float32(sample) for sample in samples[:PEER_CALIBRATION_SAMPLES]]

        self.folder = CACHE / f"{name}-{model.stat().st_mtime_ns}"
        self.input_file = self.folder / "input.npz"
        self.peer_input_file = self.folder / "peer-input.npz"
        self.calibration_folder = self.folder / "calibration"
        # Opset 13 or later, static shapes and no Q/DQ: what the peers' quantizers start from.
        self.float_model = self.folder / "float.onnx"
        # The same with the model's own Q/DQ. Exists only where it has any.
        self.qdq_model = self.folder / "qdq.onnx"
        if not self.float_model.exists():
            self._prepare(twin or model, samples[:-1])

        operators = {node.op_type for node in onnx.load(self.float_model).graph.node}
        # The peers have recipes of their own for these.
        self.is_transformer = "MatMul" in operators and bool({"LayerNormalization", "Sqrt"} & operators)

    def _prepare(self, source: Path, calibration: Sequence[Sample]) -> None:
        for outdated in CACHE.glob(f"{self.name}-*"):
            shutil.rmtree(outdated)
        self.folder.mkdir(parents=True)
        np.savez(self.input_file, allow_pickle=False, **self.inputs)
        np.savez(self.peer_input_file, allow_pickle=False, **self.peer_inputs)
        save_samples(iter(calibration), self.calibration_folder)
        model = modernized(onnx.load(source))
        pin_shapes(model, self.inputs)
        with_quantization = model.SerializeToString()
        if remove_quantization(model):
            self.qdq_model.write_bytes(with_quantization)
        unfinished = self.float_model.with_suffix(".part")
        unfinished.write_bytes(model.SerializeToString())
        unfinished.rename(self.float_model)

    def peer_float_models(self) -> list[Path]:
        return [path for path in (self.float_model, self.qdq_model) if path.exists()]

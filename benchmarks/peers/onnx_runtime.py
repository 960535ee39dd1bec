"""ONNX Runtime with all its optimisations, in float and through its own static quantizer."""

import logging
import tempfile
from pathlib import Path

import onnxruntime
from onnxruntime import quantization

from benchmarks.cases.arrays import Array
from benchmarks.peers.contestant import Contestant, Entry, in_process_contestant
from benchmarks.peers.workload import Workload

NAME = "ONNX Runtime"
LOG_ERRORS_ONLY = 3

# Which of these is faster depends on the model. None stands for every operator that the quantizer knows.
QUANTIZED_OPERATORS = {"all": None, "products": ["Conv", "Gemm", "MatMul", "Relu", "Clip"]}


class SampleReader(quantization.CalibrationDataReader):
    def __init__(self, samples: list[dict[str, Array]]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._samples, None)


def version() -> str:
    return str(onnxruntime.__version__)


def int8_model(workload: Workload, coverage: str) -> Path:
    return workload.folder / f"onnxruntime-{version()}-int8-{coverage}.onnx"


def fold_constants(model: Path, destination: Path) -> None:
    """Folds batch normalisations too. quant_pre_process drops this step's result unless it also infers symbols."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(destination)
    options.log_severity_level = LOG_ERRORS_ONLY
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def quantize(workload: Workload, coverage: str) -> None:
    """Unsigned activations with signed weights are its fastest choice on x86, although they can saturate on AVX2."""
    with tempfile.TemporaryDirectory(dir=workload.folder) as scratch:
        folded = Path(scratch, "folded.onnx")
        quantized = Path(scratch, "quantized.onnx")
        fold_constants(workload.float_model, folded)
        quantization.quantize_static(
            folded,
            quantized,
            SampleReader(workload.calibration_samples()),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=QUANTIZED_OPERATORS[coverage],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        quantized.rename(int8_model(workload, coverage))


def prepare(workload: Workload) -> None:
    # The quantizer warns on the root logger about every vector that it cannot scale per channel.
    logging.getLogger().setLevel(logging.ERROR)
    for coverage in QUANTIZED_OPERATORS:
        if not int8_model(workload, coverage).exists():
            quantize(workload, coverage)


def load(workload: Workload, model: Path, precision: str, threads: int) -> Contestant:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = LOG_ERRORS_ONLY
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return in_process_contestant(Entry(NAME, precision), lambda: session.run(None, workload.inputs))


def contestants(workload: Workload, threads: int) -> list[Contestant]:
    floats = [load(workload, model, "float", threads) for model in workload.peer_float_models()]
    quantized = [load(workload, int8_model(workload, coverage), "int8", threads) for coverage in QUANTIZED_OPERATORS]
    return floats + quantized

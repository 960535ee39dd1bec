"""The float model, and the peers' int8 ones, all run by ONNX Runtime with its optimiser off so that no sum saturates.

Their results are kept under build/accuracy, as they take most of the time and do not change with Edgewise.
"""

import contextlib
import io
import itertools
import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import nncf
import numpy as np
import onnxruntime
from nncf.quantization.range_estimator import RangeEstimatorParametersSet
from onnxruntime import quantization

import onnx
from benchmarks.accuracy.trial import Outputs, Trial, worst_sqnr_db
from benchmarks.peers.models import in_float32, modernized
from benchmarks.peers.onnx_runtime import LOG_ERRORS_ONLY, fold_constants, quantize_by_channel
from benchmarks.program import ROOT

CACHE = ROOT / "build" / "accuracy" / f"onnxruntime-{onnxruntime.__version__}-nncf-{nncf.__version__}"

CALIBRATORS = ["MinMax", "Entropy", "Percentile"]
# Its default ranges and its bias correction each harm some models.
NNCF_SETTINGS = {
    "default": {},
    "min-max": {
        "activations_range_estimator_params": RangeEstimatorParametersSet.MINMAX,
        "disable_bias_correction": True,
    },
}
# The best setting is chosen on this many of the evaluation samples, which flatters the peers a little.
CHOOSING_SAMPLES = 64
BATCH = 16


def prepared_model(trial: Trial) -> Path:
    """In float32, in an opset with scales by channel, and with BatchNorm folded, as both peers advise."""
    path = trial.scratch / "prepared.onnx"
    if path.exists():
        return path
    onnx.save(modernized(onnx.load(trial.model)), trial.scratch / "widened.onnx")
    fold_constants(trial.scratch / "widened.onnx", path)
    return path


def run(model: Path, trial: Trial, count: int) -> Outputs:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = LOG_ERRORS_ONLY
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    # Without the optimiser, weights are dequantized anew in each run, so a batch saves most of the time.
    has_open_batch = all(isinstance(port.shape[0], str) for port in session.get_inputs())
    samples = map(in_float32, itertools.islice(trial.evaluation(), count))
    runs = []
    while batch := list(itertools.islice(samples, BATCH if has_open_batch else 1)):
        runs.append(session.run(None, {name: np.concatenate([sample[name] for sample in batch]) for name in batch[0]}))
    return {port.name: np.concatenate([outputs[i] for outputs in runs]) for i, port in enumerate(session.get_outputs())}


def remembered(trial: Trial, setting: str, count: int, make_model: Callable[[], Path]) -> Outputs:
    path = CACHE / f"{trial.name}-{setting}-{count}.npz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part.npz")
        np.savez(unfinished, allow_pickle=False, **run(make_model(), trial, count))
        unfinished.rename(path)
    with np.load(path) as archive:
        return dict(archive)


def float_outputs(trial: Trial) -> Outputs:
    return remembered(trial, "float", trial.evaluation_count, lambda: prepared_model(trial))


def quantize_with_onnx_runtime(trial: Trial, calibrator: str, operators: list[str] | None, path: Path) -> None:
    quantize_by_channel(
        prepared_model(trial),
        path,
        list(map(in_float32, trial.calibration)),
        op_types_to_quantize=operators,
        calibrate_method=quantization.CalibrationMethod[calibrator],
    )


def quantize_with_nncf(trial: Trial, setting: str, path: Path) -> None:
    nncf.set_log_level(logging.ERROR)
    samples = list(map(in_float32, trial.calibration))
    quantized = nncf.quantize(
        onnx.load(prepared_model(trial)),
        nncf.Dataset(samples),
        subset_size=len(samples),
        preset=nncf.QuantizationPreset.MIXED,
        model_type=nncf.ModelType.TRANSFORMER if trial.is_transformer else None,
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=nncf.OverflowFix.DISABLE, **NNCF_SETTINGS[setting]
        ),
    )
    onnx.save(quantized, path)


def quantized_outputs(trial: Trial, setting: str, count: int, quantize: Callable[[Path], None]) -> Outputs | None:
    """None where the peer fails on the model."""

    def make_model() -> Path:
        path = trial.scratch / f"{setting}.onnx"
        if not path.exists():
            with contextlib.redirect_stdout(io.StringIO()):
                quantize(path)
        return path

    try:
        return remembered(trial, setting, count, make_model)
    except Exception as error:  # each peer has errors of its own
        logging.error("%s fails on %s: %.200s", setting, trial.name, error)
        return None


def onnx_runtime_outputs(trial: Trial, calibrator: str, count: int) -> Outputs | None:
    # A transformer does far better with only its products quantized.
    operators = ["Conv", "Gemm", "MatMul"] if trial.is_transformer else None
    return quantized_outputs(
        trial, calibrator, count, lambda path: quantize_with_onnx_runtime(trial, calibrator, operators, path)
    )


def nncf_outputs(trial: Trial, setting: str, count: int) -> Outputs | None:
    return quantized_outputs(trial, f"NNCF-{setting}", count, lambda path: quantize_with_nncf(trial, setting, path))


def best_of(
    trial: Trial, settings: Iterable[str], outputs_of: Callable[[Trial, str, int], Outputs | None]
) -> Outputs | None:
    expected = float_outputs(trial)

    def merit(setting: str) -> float:
        outputs = outputs_of(trial, setting, min(CHOOSING_SAMPLES, trial.evaluation_count))
        return worst_sqnr_db(outputs, expected) if outputs else -np.inf

    return outputs_of(trial, max(settings, key=merit), trial.evaluation_count)


def best_outputs(trial: Trial) -> list[Outputs | None]:
    """Of ONNX Runtime, and of NNCF."""
    return [best_of(trial, CALIBRATORS, onnx_runtime_outputs), best_of(trial, NNCF_SETTINGS, nncf_outputs)]

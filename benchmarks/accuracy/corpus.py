"""The worst output's SQNR on the corpus's image models."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy import peers
from benchmarks.accuracy.trial import CALIBRATION_PHOTOS, Outputs, Trial, photo_trial, run_edgewise, worst_sqnr_db
from benchmarks.image_models import CORPUS_MODELS

EVALUATION_PHOTOS = 64

METHODS = [
    "--ranges headroom",
    "--ranges mse",
    "--ranges minmax",
    "--ranges percentile",
    "--ranges entropy",
    "--no-equalize",
    "--no-compensate",
    "--scheme full-range",
    "--calib random",
    "--scheme symmetric",
    "--scheme per-tensor",
    "--scheme power-of-two",
    "--scheme 4-bit",
]


def trials(corpus: Path) -> Iterator[Trial]:
    photos = sorted((corpus / "photos").glob("*.jpg"))[: CALIBRATION_PHOTOS + EVALUATION_PHOTOS]
    for spec in CORPUS_MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            yield photo_trial(spec, corpus / "models" / f"{spec.name}.onnx", photos, Path(scratch))


def describe(outputs: Outputs | None, expected: Outputs) -> str:
    return f"{worst_sqnr_db(outputs, expected):.1f}" if outputs else "fails"


def print_sqnr(corpus: Path) -> None:
    print(f"SQNR of the worst output on {EVALUATION_PHOTOS} photos, in dB\n")
    print("| Model | Edgewise | Its MACs in int8 | ONNX Runtime's min-max | ONNX Runtime's best | NNCF's best |")
    print("|---|---:|---:|---:|---:|---:|")
    gains = []
    for trial in trials(corpus):
        expected = peers.float_outputs(trial)
        ours = run_edgewise(trial)
        min_max = peers.onnx_runtime_outputs(trial, "MinMax", trial.evaluation_count)
        if min_max:
            gains.append(worst_sqnr_db(ours.outputs, expected) - worst_sqnr_db(min_max, expected))
        cells = [
            describe(ours.outputs, expected),
            f"{ours.int8_share:.1%}",
            describe(min_max, expected),
            *(describe(outputs, expected) for outputs in peers.best_outputs(trial)),
        ]
        print(f"| `{trial.name}` | {' | '.join(cells)} |", flush=True)
    median, least = statistics.median(gains), min(gains)
    print(f"\nOver min-max, Edgewise gains {median:.1f} dB at the median, and at least {least:.1f} dB.")


def print_methods(corpus: Path) -> None:
    """The first method is the default. Every layer is quantized, so that the methods alone are compared."""
    results: dict[str, list[float]] = {method: [] for method in METHODS}
    for trial in trials(corpus):
        expected = peers.float_outputs(trial)
        for method in METHODS:
            results[method].append(
                worst_sqnr_db(run_edgewise(trial, "--no-protect", *method.split()).outputs, expected)
            )
    print("SQNR of the worst output over the image models, in dB\n")
    print("| Flag | Mean | Least | Worst change from the default |\n|---|---:|---:|---:|")
    for method, figures in results.items():
        change = min(figure - usual for figure, usual in zip(figures, results[METHODS[0]], strict=True))
        print(f"| `{method}` | {statistics.mean(figures):.1f} | {min(figures):.1f} | {change:+.1f} |")

"""Top-1 of ImageNet classifiers, and what quantizing one costs in time and memory."""

import csv
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import hub_models
from benchmarks.accuracy import peers
from benchmarks.accuracy.trial import CALIBRATION_PHOTOS, Outputs, photo_trial, run_edgewise
from benchmarks.cases.arrays import Array
from benchmarks.image_models import SQUEEZENET, ImageModel, exported_classifier
from benchmarks.program import PROGRAM, measure

NORMAL_95 = 1.96


def find_classifiers(corpus: Path) -> Iterator[tuple[ImageModel, Path]]:
    yield SQUEEZENET, corpus / "models" / f"{SQUEEZENET.name}.onnx"
    for choices in ([hub_models.RESNET_18], [hub_models.RESNET_50], hub_models.MOBILENETS, [hub_models.VIT]):
        if path := next(filter(None, map(hub_models.exported, choices)), None):
            yield exported_classifier(path.stem), path


def best_classes(outputs: Outputs, count: int) -> Array:
    return np.asarray(next(iter(outputs.values())).reshape(count, -1).argmax(axis=1))


def describe(outputs: Outputs | None, in_float: Array, labels: Array) -> str:
    """The change of top-1 with its paired 95% interval, and the share of photos that keep their class."""
    if outputs is None:
        return "fails"
    classes = best_classes(outputs, len(labels))
    changes = 100 * ((classes == labels).astype(float) - (in_float == labels))
    margin = NORMAL_95 * changes.std(ddof=1) / math.sqrt(len(labels))
    return f"{changes.mean():+.2f} ± {margin:.2f}, {np.mean(classes == in_float):.1%}"


def read_labels(corpus: Path, photos: list[Path]) -> Array:
    """Of the photos that calibration does not see."""
    with (corpus / "photos" / "labels.csv").open(newline="") as table:
        label_of = {row["file"]: int(row["label"]) for row in csv.DictReader(table)}
    return np.array([label_of[photo.name] for photo in photos[CALIBRATION_PHOTOS:]])


def print_top1(corpus: Path) -> None:
    photos = sorted((corpus / "photos").glob("*.jpg"))
    labels = read_labels(corpus, photos)

    print(
        f"Top-1 on {len(labels)} photos: its change in points with the paired 95% interval, and agreement with float\n"
    )
    print("| Model | Float | Edgewise | ONNX Runtime's best | NNCF's best | Edgewise without data |")
    print("|---|---:|---:|---:|---:|---:|")
    for spec, model in find_classifiers(corpus):
        with tempfile.TemporaryDirectory() as scratch:
            trial = photo_trial(spec, model, photos, Path(scratch))
            in_float = best_classes(peers.float_outputs(trial), len(labels))
            cells = [
                f"{np.mean(in_float == labels):.2%}",
                describe(run_edgewise(trial).outputs, in_float, labels),
                *(describe(outputs, in_float, labels) for outputs in peers.best_outputs(trial)),
                describe(run_edgewise(trial, "--calib", "random", "--no-equalize").outputs, in_float, labels),
            ]
            print(f"| `{spec.name}` | {' | '.join(cells)} |", flush=True)


def print_cost(corpus: Path) -> None:
    model = hub_models.exported(hub_models.RESNET_50)
    if model is None:
        return
    print("| Compiling ResNet-50 | Time | Peak memory |\n|---|---:|---:|")
    flags = exported_classifier(model.stem).flags()
    for count in (128, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            calibration = ["--calib", corpus / "photos", "--calib-count", count]
            cost = measure(PROGRAM, "compile", model, *flags, *calibration, "-o", Path(scratch, "int8.engine"))
        print(f"| {count:,} photos | {cost.seconds:.0f} s | {cost.peak_bytes / 1e6:.0f} MB |", flush=True)

"""What the arithmetic of VTA costs a real classifier, on the simulator."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import hub_models
from benchmarks.accuracy import peers
from benchmarks.accuracy.classifiers import best_classes, describe, read_labels
from benchmarks.accuracy.trial import photo_trial, run_edgewise
from benchmarks.image_models import exported_classifier


def print_vta_top1(corpus: Path) -> None:
    model = hub_models.exported(hub_models.RESNET_18)
    if model is None:
        return
    photos = sorted((corpus / "photos").glob("*.jpg"))
    labels = read_labels(corpus, photos)
    with tempfile.TemporaryDirectory() as scratch:
        trial = photo_trial(exported_classifier(model.stem), model, photos, Path(scratch))
        in_float = best_classes(peers.float_outputs(trial), len(labels))
        change = describe(run_edgewise(trial, "--target", "vta-pynq").outputs, in_float, labels)
    print(f"| Model, on {len(labels)} photos | Float | On VTA's simulator |\n|---|---:|---:|")
    print(f"| `{model.stem}` | {np.mean(in_float == labels):.2%} | {change} |")

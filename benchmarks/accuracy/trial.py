"""A model with its calibration and evaluation samples, and Edgewise's results on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cases.arrays import Array
from benchmarks.image_models import ImageModel
from benchmarks.program import edgewise, edgewise_json

Sample = dict[str, Array]
Outputs = dict[str, Array]  # of all samples, joined along axis 0

CALIBRATION_PHOTOS = 32


@dataclass
class Trial:
    name: str
    model: Path
    calibration: list[Sample]
    evaluation: Callable[[], Iterator[Sample]]
    evaluation_count: int
    calibration_source: Path  # the same samples, as edgewise reads them
    flags: list[object]
    scratch: Path
    is_transformer: bool = False

    def evaluation_folder(self) -> Path:
        folder = self.scratch / "evaluation"
        if not folder.exists():
            save_samples(self.evaluation(), folder)
        return folder


class EngineResult(NamedTuple):
    outputs: Outputs
    int8_share: float


def save_samples(samples: Iterator[Sample], folder: Path) -> Path:
    folder.mkdir()
    for index, sample in enumerate(samples):
        np.savez(folder / f"{index:05}.npz", allow_pickle=False, **sample)
    return folder


def link_into(folder: Path, photos: Sequence[Path]) -> Path:
    folder.mkdir()
    for photo in photos:
        (folder / photo.name).symlink_to(photo.resolve())
    return folder


def photo_trial(spec: ImageModel, model: Path, photos: Sequence[Path], scratch: Path) -> Trial:
    """The first photos calibrate, and only the others are evaluated."""
    calibration, held_out = photos[:CALIBRATION_PHOTOS], photos[CALIBRATION_PHOTOS:]
    return Trial(
        name=spec.name,
        model=model,
        calibration=[spec.inputs_from(photo) for photo in calibration],
        evaluation=lambda: map(spec.inputs_from, held_out),
        evaluation_count=len(held_out),
        calibration_source=link_into(scratch / "calibration", calibration),
        flags=spec.flags(),
        scratch=scratch,
        is_transformer=spec.name.startswith("vit"),
    )


def run_edgewise(trial: Trial, *flags: object) -> EngineResult:
    """With the default settings, unless the flags name a --calib of their own or change more."""
    engine, saved = trial.scratch / "int8.engine", trial.scratch / "outputs.npz"
    calibration = [] if "--calib" in flags else ["--calib", trial.calibration_source]
    edgewise("compile", trial.model, *trial.flags, *calibration, *flags, "-o", engine)
    edgewise("run", engine, "--input", trial.evaluation_folder(), "-o", saved)
    macs = edgewise_json("inspect", engine)["macs"]
    with np.load(saved) as archive:
        return EngineResult(dict(archive), macs["int8"] / macs["total"])


def worst_sqnr_db(actual: Outputs, expected: Outputs) -> float:
    """`actual` may cover only the first samples."""

    def sqnr_db(name: str) -> float:
        found = actual[name].astype(np.float64).ravel()
        wanted = expected[name].astype(np.float64).ravel()[: found.size]
        noise = np.square(found - wanted).sum()
        return 10 * math.log10(np.square(wanted).sum() / noise) if np.isfinite(noise) else -math.inf

    return min(map(sqnr_db, expected))

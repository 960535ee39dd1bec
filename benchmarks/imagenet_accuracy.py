"""Compares an ImageNet classifier's top-1 in float and in int8, and times the int8 compile.

The photos are split: the first few by name calibrate, and only the others are evaluated.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.program import edgewise, edgewise_json


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks.imagenet_accuracy", description=__doc__)
    parser.add_argument("model", type=Path, help="an ONNX file, such as one from export_timm.py")
    parser.add_argument("--photos", type=Path, help="JPEG files and labels.csv (default: $EDGEWISE_CORPUS/photos)")
    parser.add_argument("--calib-count", type=int, default=16)
    parser.add_argument("--mean", default="0.485,0.456,0.406")
    parser.add_argument("--std", default="0.229,0.224,0.225")
    parser.add_argument("--crop-fraction", default="0.875")
    if corpus := os.environ.get("EDGEWISE_CORPUS"):
        parser.set_defaults(photos=Path(corpus, "photos"))
    return parser.parse_args()


def link_into(folder: Path, photos: Iterable[Path]) -> Path:
    folder.mkdir()
    for photo in photos:
        (folder / photo.name).symlink_to(photo.resolve())
    return folder


def compare(arguments: argparse.Namespace, scratch: Path) -> None:
    photo_folder = arguments.photos
    photos = sorted(photo_folder.glob("*.jpg"))
    if len(photos) <= arguments.calib_count:
        raise SystemExit(f"{photo_folder} has {len(photos)} JPEG files; more than {arguments.calib_count} are needed.")
    calibration = link_into(scratch / "calibration", photos[: arguments.calib_count])
    held_out = link_into(scratch / "held_out", photos[arguments.calib_count :])
    preprocessing = ["--mean", arguments.mean, "--std", arguments.std, "--crop-fraction", arguments.crop_fraction]

    print("| Precision | Top-1 | Top-5 | Photos | Compile time |")
    print("|---|---:|---:|---:|---:|")
    top1 = {}
    for precision, flags in [("float", []), ("int8", ["--calib", str(calibration)])]:
        engine = scratch / f"{precision}.engine"
        start = time.perf_counter()
        edgewise("compile", arguments.model, *flags, *preprocessing, "-o", engine)
        seconds = time.perf_counter() - start
        report = edgewise_json("eval", engine, "--input", held_out, "--labels", photo_folder / "labels.csv")
        top1[precision] = report["top1"]
        print(f"| {precision} | {report['top1']:.2%} | {report['top5']:.2%} | {report['samples']} | {seconds:.1f} s |")

    change = 100 * (top1["int8"] - top1["float"])
    print(f"\nCalibrated on {arguments.calib_count} other photos, int8 changes top-1 by {change:+.2f} points.")


def main() -> None:
    arguments = parse_arguments()
    if arguments.photos is None:
        print("Skipped: set EDGEWISE_CORPUS to a folder that holds photos/, or give --photos.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, Path(scratch))


if __name__ == "__main__":
    main()

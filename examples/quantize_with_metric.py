"""Compiles the demo's model to int8 within an accuracy budget of our own, and saves the engine."""

import argparse
import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import edgewise

DEMO = Path(__file__).parent / "fashion_mnist"


def read_image(path: Path) -> NDArray[np.float32]:
    return np.asarray(Image.open(path), np.float32).reshape(1, 1, 28, 28) / np.float32(255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, metavar="OUT.engine")
    output = parser.parse_args().output

    with (DEMO / "labels.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    images = np.concatenate([read_image(DEMO / "test" / name) for name, _ in rows])
    labels = np.array([int(label) for _, label in rows])

    def accuracy(engine: edgewise.Engine) -> float:
        return float(np.mean(engine.run({"image": images})["logits"].argmax(axis=1) == labels))

    samples = (read_image(path) for path in sorted((DEMO / "calibration").glob("*.png")))
    engine = edgewise.compile(DEMO / "model.onnx", calib=samples, metric=accuracy, max_drop=0.01)
    engine.save(output)
    print(f"{accuracy(engine):.1%} of {len(labels)} images are right")


if __name__ == "__main__":
    main()

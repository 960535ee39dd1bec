#!/usr/bin/env python3
"""Trains the demo's network on Fashion-MNIST and writes model.onnx, the sample images and their labels.

Needs PyTorch, onnx, Pillow and Debian's dataset-fashion-mnist package.
"""

import argparse
import csv
import gzip
import math
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import nn

IMAGE_SIZE = 28
CLASS_COUNT = 10
BATCH_SIZE = 128
CALIBRATION_IMAGE_COUNT = 100
TEST_IMAGE_COUNT = 400

# Output channels and stride of each block.
BLOCKS = [(24, 1), (48, 2), (48, 1), (80, 2), (80, 1)]


class Split(NamedTuple):
    images: torch.Tensor  # uint8, N x 1 x 28 x 28
    labels: torch.Tensor


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    payload = bytearray(gzip.decompress(path.read_bytes())[header_bytes:])
    return torch.frombuffer(payload, dtype=torch.uint8)


def read_split(folder: Path, prefix: str) -> Split:
    images = read_idx(folder / f"{prefix}-images-idx3-ubyte.gz", header_bytes=16)
    labels = read_idx(folder / f"{prefix}-labels-idx1-ubyte.gz", header_bytes=8)
    return Split(images.reshape(-1, 1, IMAGE_SIZE, IMAGE_SIZE), labels.long())


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs)]


class InvertedResidual(nn.Module):
    """MobileNetV2's block: expand, filter depthwise, project, and add the input where the shape is kept."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        hidden = 2 * inputs
        self.has_shortcut = stride == 1 and inputs == outputs
        self.body = nn.Sequential(
            *conv_norm(inputs, hidden, 1),
            nn.ReLU(),
            *conv_norm(hidden, hidden, 3, stride, groups=hidden),
            nn.ReLU(),
            *conv_norm(hidden, outputs, 1),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.body(x)
        return x + y if self.has_shortcut else y


def build_network() -> nn.Module:
    channels = BLOCKS[0][0]
    layers = [*conv_norm(1, channels, 5, stride=2), nn.ReLU()]
    for outputs, stride in BLOCKS:
        layers.append(InvertedResidual(channels, outputs, stride))
        channels = outputs
    layers += [*conv_norm(channels, 2 * channels, 1), nn.ReLU()]
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2 * channels, CLASS_COUNT)]
    return nn.Sequential(*layers)


def to_input(images: torch.Tensor) -> torch.Tensor:
    """Scales pixels to [0, 1], which is what Edgewise does to images when given no preprocessing flags."""
    return images.float() / 255


@torch.no_grad()
def accuracy(network: nn.Module, split: Split) -> float:
    network.eval()
    predictions = [network(to_input(images)).argmax(dim=1) for images in split.images.split(BATCH_SIZE)]
    return float((torch.cat(predictions) == split.labels).float().mean())


def train(network: nn.Module, training: Split, test: Split, epochs: int) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = epochs * math.ceil(len(training.labels) / BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=8e-3, total_steps=steps, pct_start=0.2)
    for epoch in range(1, epochs + 1):
        network.train()
        for batch in torch.randperm(len(training.labels)).split(BATCH_SIZE):
            logits = network(to_input(training.images[batch]))
            loss = nn.functional.cross_entropy(logits, training.labels[batch], label_smoothing=0.05)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch}/{epochs}: test accuracy {accuracy(network, test):.2%}", flush=True)


def export_onnx(network: nn.Module, path: Path) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, 1, IMAGE_SIZE, IMAGE_SIZE),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def image_name(index: int) -> str:
    return f"{index:04}.png"


def write_images(split: Split, count: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(count):
        Image.fromarray(split.images[index, 0].numpy()).save(folder / image_name(index), optimize=True)


def write_labels(split: Split, count: int, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", "label"])
        writer.writerows((image_name(index), int(split.labels[index])) for index in range(count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"), help="the IDX files")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parent, help="the folder to write to")
    arguments = parser.parse_args()

    training = read_split(arguments.data, "train")
    test = read_split(arguments.data, "t10k")
    write_images(training, CALIBRATION_IMAGE_COUNT, arguments.output / "calibration")
    write_images(test, TEST_IMAGE_COUNT, arguments.output / "test")
    write_labels(test, TEST_IMAGE_COUNT, arguments.output / "labels.csv")

    torch.manual_seed(0)
    # Channels-last weights select PyTorch's faster depthwise kernels on the CPU.
    network = build_network().to(memory_format=torch.channels_last)
    train(network, training, test, arguments.epochs)
    export_onnx(network, arguments.output / "model.onnx")


if __name__ == "__main__":
    main()

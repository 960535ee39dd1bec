#!/usr/bin/env python3
"""Exports a pretrained Hugging Face image classifier as one ONNX file with an open batch.

Needs PyTorch, transformers, onnx and onnxscript. The weights are downloaded on first use.
"""

import argparse
from pathlib import Path

import torch
import transformers


class Logits(torch.nn.Module):
    def __init__(self, classifier: torch.nn.Module) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.classifier(pixel_values=image).logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as google/vit-base-patch16-224")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    arguments = parser.parse_args()

    classifier = transformers.AutoModelForImageClassification.from_pretrained(arguments.model)
    size = classifier.config.image_size
    if arguments.exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": ({0: torch.export.Dim("batch")},)}
    else:
        options = {"dynamo": False, "dynamic_axes": {"image": {0: "batch"}}, "opset_version": 17}
    # An example batch of one would be taken for a constant.
    example = torch.zeros(2, 3, size, size)
    network = Logits(classifier).eval()
    torch.onnx.export(network, (example,), arguments.output, input_names=["image"], output_names=["logits"], **options)
    print(f"Wrote {arguments.output}.")


if __name__ == "__main__":
    main()

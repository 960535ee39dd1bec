"""Trained image models, and how each wants its photos."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.cases.arrays import Array

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
USUAL_CROP = 0.875


class ImageModel(NamedTuple):
    name: str
    input_name: str
    shape: tuple[int, ...]
    pixel_scale: float = 1 / 255
    mean: tuple[float, ...] = (0,)
    deviation: tuple[float, ...] = (1,)
    bgr: bool = False
    dtype: str = "float32"
    crop_fraction: float | None = None  # of a square photo; without it the photo is stretched

    @property
    def is_channels_last(self) -> bool:
        return self.shape[-1] == 3

    def flags(self) -> list[object]:
        """For edgewise: the shape, and the preprocessing."""
        flags: list[object] = ["--shape", f"{self.input_name}={'x'.join(map(str, self.shape))}"]
        flags += ["--crop-fraction", self.crop_fraction] if self.crop_fraction else ["--resize", "stretch"]
        flags += ["--pixel-scale", self.pixel_scale]
        flags += ["--mean", ",".join(map(str, self.mean)), "--std", ",".join(map(str, self.deviation))]
        return [*flags, "--bgr"] if self.bgr else flags

    def inputs_from(self, photo: Path) -> dict[str, Array]:
        height, width, channels = self.shape[1:] if self.is_channels_last else (*self.shape[2:], self.shape[1])
        whole = [int(size / (self.crop_fraction or 1)) for size in (width, height)]
        with Image.open(photo) as image:
            resized = image.convert("RGB" if channels == 3 else "L").resize(whole, Image.Resampling.BILINEAR)
        left, top = (whole[0] - width) // 2, (whole[1] - height) // 2
        pixels = np.atleast_3d(np.asarray(resized))[top : top + height, left : left + width]
        if self.bgr:
            pixels = pixels[..., ::-1]
        values = (pixels * float(self.pixel_scale) - self.mean) / self.deviation
        if not self.is_channels_last:
            values = values.transpose(2, 0, 1)
        return {self.input_name: np.ascontiguousarray(values[None], self.dtype)}


SQUEEZENET = ImageModel(
    "squeezenet_fp16_caffe2",
    "data_0",
    (1, 3, 224, 224),
    1,
    (104, 117, 123),
    bgr=True,
    dtype="float16",
    crop_fraction=USUAL_CROP,
)

CORPUS_MODELS = [
    ImageModel("cifar10_cnn_pt17", "modelInput", (1, 3, 32, 32), mean=(0.5,), deviation=(0.5,)),
    ImageModel("fastestdet", "input.1", (1, 3, 352, 352), bgr=True),
    ImageModel("mnist_cntk", "Input3", (1, 1, 28, 28)),
    ImageModel("selfie_seg", "input_1:0", (1, 144, 256, 3)),
    SQUEEZENET,
    ImageModel("st_mobilenetv2_035", "input_1", (1, 3, 128, 128), mean=(0.5,), deviation=(0.5,)),
    ImageModel("superres_pt11", "input", (1, 1, 224, 224)),
    ImageModel("ultraface_rfb320", "input", (1, 3, 240, 320), pixel_scale=1, mean=(127,), deviation=(128,)),
    ImageModel("yolox_nano", "images", (1, 3, 416, 416), pixel_scale=1, bgr=True),
    ImageModel("yunet_n_dynamic", "input", (1, 3, 320, 320), pixel_scale=1, bgr=True),
]


def exported_classifier(name: str) -> ImageModel:
    """For a file that export_timm.py or export_transformers.py wrote, named after the model."""
    if name.startswith(("vit-", "mobilenet_v2_")):
        return ImageModel(name, "image", (1, 3, 224, 224), mean=(0.5,), deviation=(0.5,), crop_fraction=USUAL_CROP)
    return ImageModel(
        name, "image", (1, 3, 224, 224), mean=IMAGENET_MEAN, deviation=IMAGENET_DEVIATION, crop_fraction=USUAL_CROP
    )

"""The corpus's image models: real exports from many tools, and how each wants its photos."""

from typing import NamedTuple

import numpy as np
from PIL import Image


class ImageModel(NamedTuple):
    name: str
    input_name: str
    shape: tuple
    # The worst output of ONNX Runtime 1.24.2's static quantizer (per-channel, min-max, optimiser off) on the photos
    # that test_corpus.py uses.
    onnxruntime_int8_db: float
    pixel_scale: float = 1 / 255
    mean: tuple = (0,)
    deviation: float = 1
    bgr: bool = False
    dtype: type = np.float32

    @property
    def is_channels_last(self):
        return self.shape[-1] == 3

    def image_flags(self):
        channels = self.shape[-1 if self.is_channels_last else 1]
        flags = ["--resize", "stretch", "--pixel-scale", self.pixel_scale]
        for flag, values in [("--mean", self.mean), ("--std", self.deviation)]:
            flags += [flag, ",".join(map(str, np.broadcast_to(values, channels)))]
        return [*flags, "--bgr"] if self.bgr else flags

    def inputs_from(self, photo):
        height, width, channels = self.shape[1:] if self.is_channels_last else (*self.shape[2:], self.shape[1])
        with Image.open(photo) as image:
            resized = image.convert("RGB" if channels == 3 else "L").resize((width, height), Image.Resampling.BILINEAR)
        pixels = np.atleast_3d(resized)
        if self.bgr:
            pixels = pixels[..., ::-1]
        values = (pixels * float(self.pixel_scale) - self.mean) / self.deviation
        if not self.is_channels_last:
            values = values.transpose(2, 0, 1)
        return {self.input_name: np.ascontiguousarray(values[None], self.dtype)}


IMAGE_MODELS = [
    ImageModel("cifar10_cnn_pt17", "modelInput", (1, 3, 32, 32), 29.6, mean=(0.5,), deviation=0.5),
    ImageModel("fastestdet", "input.1", (1, 3, 352, 352), 14.1, bgr=True),
    ImageModel("mnist_cntk", "Input3", (1, 1, 28, 28), 32.9),  # per-tensor: per-channel fails on this model
    ImageModel("selfie_seg", "input_1:0", (1, 144, 256, 3), 5.7),
    ImageModel(
        "squeezenet_fp16_caffe2",
        "data_0",
        (1, 3, 224, 224),
        25.2,
        pixel_scale=1,
        mean=(104, 117, 123),
        bgr=True,
        dtype=np.float16,
    ),
    ImageModel("st_mobilenetv2_035", "input_1", (1, 3, 128, 128), 21.2, mean=(0.5,), deviation=0.5),
    ImageModel("superres_pt11", "input", (1, 1, 224, 224), 25.0),
    ImageModel("ultraface_rfb320", "input", (1, 3, 240, 320), 39.6, pixel_scale=1, mean=(127,), deviation=128),
    ImageModel("yolox_nano", "images", (1, 3, 416, 416), 7.3, pixel_scale=1, bgr=True),
    ImageModel("yunet_n_dynamic", "input", (1, 3, 320, 320), 10.7, pixel_scale=1, bgr=True),
]

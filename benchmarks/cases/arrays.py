"""The NumPy arithmetic that makes sample images and carries them through a model as it is built."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

NO_PADS = (0, 0, 0, 0)


def as_array(value: ArrayLike) -> Array:
    """Like numpy.asarray, but floating-point values become float32."""
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def smooth_images(rng: np.random.Generator, count: int, channels: int, height: int, width: int) -> Array:
    """8-bit NCHW images in [0, 1]: 1/f noise of varying sharpness, contrast, brightness and tint."""
    per_image = (count, 1, 1, 1)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 2 / width
    noise = rng.standard_normal((count, channels + 1, height, width))
    falloff = rng.uniform(1.3, 1.9, per_image)
    planes = np.fft.irfft2(np.fft.rfft2(noise) / frequency**falloff, (height, width))
    planes /= planes.std((2, 3), keepdims=True)

    luminance = planes[:, :1]
    colour = planes[:, 1:]
    contrast = rng.uniform(0.3, 0.7, per_image)
    brightness = rng.normal(0, 0.35, per_image)
    tint = rng.normal(0, 0.25, (count, channels, 1, 1))
    image = (luminance + 0.4 * colour) * contrast + (brightness + tint)
    return as_array(np.round(127.5 * (1 + np.tanh(image))) / 255)


def same_pads(kernel: int, stride: int) -> list[int]:
    """SAME padding (top, left, bottom, right), for a size that the stride divides."""
    before = (kernel - stride) // 2
    after = kernel - stride - before
    return [before, before, after, after]


def zero_pad(x: Array, pads: Sequence[int]) -> Array:
    top, left, bottom, right = pads
    return np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])


def windows(x: Array, kernel: int, stride: int, pads: Sequence[int]) -> Array:
    """The zero-padded sliding windows of an NCHW tensor, as [N, C, kernel, kernel, H, W]."""
    padded = zero_pad(x, pads) if any(pads) else x
    view = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), axis=(2, 3))
    return view[:, :, ::stride, ::stride].transpose(0, 1, 4, 5, 2, 3)


def matrix_product(left: Array, right: Array) -> Array:
    """Sums in float64. BLAS orders a sum to suit the processor, which in float32 would give each its own model."""
    return as_array(np.asarray(left, np.float64) @ np.asarray(right, np.float64))


def convolve(x: Array, weight: Array, stride: int, pads: Sequence[int]) -> Array:
    view = windows(x, weight.shape[-1], stride, pads)
    groups = x.shape[1] // weight.shape[1]
    depth = weight[0].size
    filters = weight.reshape(groups, -1, depth).astype(np.float64)
    products = [matrix_product(filters, sample.reshape(groups, depth, -1)) for sample in view]
    return np.stack(products).reshape(len(x), -1, *view.shape[-2:])


def per_channel(vector: Array) -> Array:
    """Makes a vector broadcast along the channels of an NCHW tensor."""
    return vector[:, None, None]

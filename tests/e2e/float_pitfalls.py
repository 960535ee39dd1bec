"""Pitfalls without Q/DQ. Each function takes a random generator and builds one."""

import numpy as np

from tests.e2e.graphs import build_model, normal
from tests.e2e.pitfall import Pitfall
from tests.e2e.support import run_onnx_reference


def baked_batch(rng):
    """The batch is symbolic, but a Reshape only works for batch 1."""
    model = build_model(
        "(float[N,255,4,4] x) => (float[N,3,85,4,4] y)", "y = Reshape (x, shape)", {"shape": [1, 3, 85, 4, 4]}
    )
    return Pitfall(model, {"x": normal(rng, 1, 255, 4, 4)})


def bias_overflow(rng):
    """Weights so small that the bias, in units of input scale times weight scale, does not fit 32 bits."""
    constants = {"weight": np.reshape([1e-7, -1e-7], (2, 1, 1, 1)), "bias": [5.0, -4.5]}
    model = build_model("(float[1,1,2,2] x) => (float[1,2,2,2] y)", "y = Conv (x, weight, bias)", constants)
    return Pitfall(model, {"x": 30 * normal(rng, 1, 1, 2, 2)})


def ceil_divisor_op19(_rng):
    """The last window reaches past the padding, and that part does not count in its divisor."""
    body = """
        y = AveragePool <ceil_mode = 1, count_include_pad = 1, kernel_shape = [3, 3], pads = [1, 1, 1, 1],
                         strides = [2, 2]> (x)
    """
    model = build_model("(float[1,1,4,4] x) => (float[1,1,3,3] y)", body, opset=19)
    return Pitfall(model, {"x": np.arange(1, 17, dtype=np.float32).reshape(1, 1, 4, 4)})


def ceil_shape(rng):
    """A second window would start in the padding, and so does not exist."""
    body = "y = AveragePool <ceil_mode = 1, kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [3, 3]> (x)"
    model = build_model("(float[1,3,2,2] x) => (float[1,3,height,width] y)", body, opset=19)
    return Pitfall(model, {"x": normal(rng, 1, 3, 2, 2)})


def focus(rng):
    """YOLOv5's space-to-depth, as four strided Slices with open ends."""
    body = """
        top_left = Slice (x, top_left_start, ends, axes, steps)
        bottom_left = Slice (x, bottom_left_start, ends, axes, steps)
        top_right = Slice (x, top_right_start, ends, axes, steps)
        bottom_right = Slice (x, bottom_right_start, ends, axes, steps)
        y = Concat <axis = 1> (top_left, bottom_left, top_right, bottom_right)
    """
    constants = {
        "top_left_start": [0, 0],
        "bottom_left_start": [1, 0],
        "top_right_start": [0, 1],
        "bottom_right_start": [1, 1],
        "ends": [np.iinfo(np.int64).max] * 2,
        "axes": [2, 3],
        "steps": [2, 2],
    }
    model = build_model("(float[1,3,8,8] x) => (float[1,12,4,4] y)", body, constants, opset=11)
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def if_squeeze(rng):
    """PyTorch's squeeze(1) under a symbolic batch: an If on a size that is in fact known."""
    body = """
        shape = Shape (x)
        channels = Gather (shape, one)
        is_single = Equal (channels, one)
        y = If (is_single) <
            then_branch = squeeze () => (float[] squeezed) { squeezed = Squeeze <axes = [1]> (x) },
            else_branch = keep () => (float[] kept) { kept = Identity (x) }
        >
    """
    model = build_model("(float[N,1,8,8] x) => (float[N,8,8] y)", body, {"one": [1]}, opset=11)
    return Pitfall(model, {"x": normal(rng, 1, 1, 8, 8)})


def layernorm(rng):
    """Spelled out, without scale or bias, on values whose squares overflow float16."""
    body = """
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub (x, mean)
        squares = Pow (centred, two)
        variance = ReduceMean <axes = [-1]> (squares)
        padded = Add (variance, epsilon)
        deviation = Sqrt (padded)
        y = Div (centred, deviation)
    """
    model = build_model("(float[1,100,256] x) => (float[1,100,256] y)", body, {"two": 2.0, "epsilon": 1e-12})
    return Pitfall(model, {"x": 100 * normal(rng, 1, 100, 256)})


def no_kernel_shape(rng):
    """kernel_shape is optional, because the weight gives it."""
    constants = {"weight": normal(rng, 3, 1, 3, 3), "bias": normal(rng, 3)}
    body = "y = Conv <pads = [1, 1, 1, 1]> (x, weight, bias)"
    model = build_model("(float[1,1,16,16] x) => (float[1,3,16,16] y)", body, constants, opset=18)
    return Pitfall(model, {"x": normal(rng, 1, 1, 16, 16)})


def pad_maxpool(_rng):
    """Pad adds zeros, which beat a negative input; MaxPool's own padding never wins."""
    body = """
        padded = Pad (x, pads)
        y = MaxPool <kernel_shape = [3, 3], strides = [3, 3]> (padded)
    """
    model = build_model("(float[1,1,4,4] x) => (float[1,1,2,2] y)", body, {"pads": [0, 0, 1, 1, 0, 0, 1, 1]})
    return Pitfall(model, {"x": np.full((1, 1, 4, 4), -1, np.float32)})


def relu_symmetric(rng):
    """A quantizer may drop this Relu only where the output's zero point does its work."""
    body = """
        sums = Conv <pads = [1, 1, 1, 1]> (x, weight)
        y = Relu (sums)
    """
    model = build_model("(float[1,3,8,8] x) => (float[1,4,8,8] y)", body, {"weight": normal(rng, 4, 3, 3, 3)})
    return Pitfall(model, {"x": normal(rng, 1, 3, 8, 8)})


def signed_matmul(rng):
    """A batched product of two signed activations, as in attention."""
    model = build_model("(float[1,4,16,16] x, float[1,4,16,8] v) => (float[1,4,16,8] y)", "y = MatMul (x, v)")
    return Pitfall(model, {"x": normal(rng, 1, 4, 16, 16), "v": normal(rng, 1, 4, 16, 8)})


def u8_transpose(rng):
    """Image preprocessing inside the graph, starting on uint8."""
    body = """
        planar = Transpose <perm = [0, 3, 1, 2]> (x)
        pixels = Cast <to = 1> (planar)
        y = Div (pixels, white)
    """
    model = build_model("(uint8[1,8,8,3] x) => (float[1,3,8,8] y)", body, {"white": 255.0})
    return Pitfall(model, {"x": rng.integers(0, 256, (1, 8, 8, 3), np.uint8)})


def u8s8_matmul(_rng):
    """Two products of 255 and 127 already overflow the 16 bits in which AVX2 adds pairs."""
    constants = {"weight": np.full((4, 1), 127, np.int8)}
    model = build_model("(uint8[1,4] x) => (int32[1,1] y)", "y = MatMulInteger (x, weight)", constants)
    # ONNX Runtime has this very fault, even with its optimiser off.
    return Pitfall(model, {"x": np.full((1, 4), 255, np.uint8)}, oracle=run_onnx_reference)


def vta_not_resnet(rng):
    """A tiny YOLO: no residual blocks, and channel counts that fill no block."""
    body = """
        first = Conv <pads = [1, 1, 1, 1]> (x, first_weight)
        halved = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (first)
        second = Conv <pads = [1, 1, 1, 1]> (halved, second_weight)
        quartered = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (second)
        head = Conv (quartered, head_weight)
        y = Transpose <perm = [0, 2, 3, 1]> (head)
    """
    constants = {
        "first_weight": normal(rng, 16, 3, 3, 3),
        "second_weight": normal(rng, 32, 16, 3, 3),
        "head_weight": normal(rng, 125, 32, 1, 1),
    }
    model = build_model("(float[1,3,32,32] x) => (float[1,8,8,125] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 3, 32, 32)})


def yolo_head(rng):
    """Boxes up to 640 and scores up to 1 meet in one Concat. Under one scale every score would round to 0."""
    body = """
        box_logits = Conv (x, box_weight)
        fractions = Sigmoid (box_logits)
        boxes = Mul (fractions, image_size)
        score_logits = Conv (x, score_weight)
        scores = Sigmoid (score_logits)
        y = Concat <axis = 1> (boxes, scores)
    """
    constants = {"box_weight": normal(rng, 4, 8, 1, 1), "score_weight": normal(rng, 80, 8, 1, 1), "image_size": 640.0}
    model = build_model("(float[1,8,4,4] x) => (float[1,84,4,4] y)", body, constants)
    return Pitfall(model, {"x": normal(rng, 1, 8, 4, 4)})


ALL = [
    baked_batch,
    bias_overflow,
    ceil_divisor_op19,
    ceil_shape,
    focus,
    if_squeeze,
    layernorm,
    no_kernel_shape,
    pad_maxpool,
    relu_symmetric,
    signed_matmul,
    u8_transpose,
    u8s8_matmul,
    vta_not_resnet,
    yolo_head,
]

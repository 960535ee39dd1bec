"""Pools, normalisations, losses and Resize, with open sizes, in other opsets and on bad input."""

import numpy as np
import pytest

from tests.e2e.node_cases import NodeCase, by_name, check_refusal, check_results, output_type, uniform, weights
from tests.e2e.support import run_onnx_reference

IMAGE = "float[N,6,H,W] x"
FIXED_IMAGE = "float[N,2,9,12] x"
ANY_IMAGE = "float[?,?,?,?] y"
ROUNDED_UP = "kernel_shape = [3, 3], strides = [2, 3], pads = [1, 1, 1, 1], ceil_mode = 1"
PARAMETERS = {"scale": weights(6), "bias": weights(6) + 1, "mean": weights(6) - 1, "variance": weights(6) ** 2}


def on_image(body, opset, moves_to=(), constants=None, outputs=ANY_IMAGE, image=IMAGE, **more):
    return NodeCase(f"({image}) => ({outputs})", body, opset, constants or {}, moves_to=moves_to, **more)


def resize(attributes, inputs, moves_to, image=FIXED_IMAGE, **constants):
    return on_image(f"y = Resize <{attributes}> (x, {inputs})", 19, moves_to, constants, image=image)


def groups_of_opset_18(_, inputs):
    x = inputs["x"].reshape(len(inputs["x"]), 3, -1)
    y = (x - x.mean(2, keepdims=True)) / np.sqrt(x.var(2, keepdims=True) + 1e-5) * weights(3)[:, None]
    return {"y": (y + weights(3)[:, None]).reshape(inputs["x"].shape)}


def batch_statistics(_, inputs):
    x = inputs["x"]
    y = (x - x.mean((0, 2, 3), keepdims=True)) / np.sqrt(x.var((0, 2, 3), keepdims=True) + 1e-5)
    return {"y": y * PARAMETERS["scale"][:, None, None] + PARAMETERS["bias"][:, None, None]}


def loss(labels):
    return NodeCase(
        "(float[N,6,H] x, int64[N,H] labels) => (float y, float[?,?,?] likelihoods)",
        "y, likelihoods = SoftmaxCrossEntropyLoss <ignore_index = 2> (x, labels, variance)",
        13,
        PARAMETERS,
        {"labels": labels},
        moves_to=(12,),
    )


CASES = {
    "max_pool_rounded_up": on_image(f"y = MaxPool <{ROUNDED_UP}> (x)", 12, (7,)),
    "max_pool_indices": on_image(
        f"y, at = MaxPool <{ROUNDED_UP}, storage_order = 1> (x)", 12, (8,), outputs=f"{ANY_IMAGE}, int64[?,?,?,?] at"
    ),
    "average_rounded_up": on_image(f"y = AveragePool <{ROUNDED_UP}> (x)", 19, (7, 18)),
    "average_of_padding_18": on_image(f"y = AveragePool <{ROUNDED_UP}, count_include_pad = 1> (x)", 18, (7, 11, 19)),
    "average_of_padding_19": on_image(f"y = AveragePool <{ROUNDED_UP}, count_include_pad = 1> (x)", 19, (7, 18, 22)),
    "lp_pool": on_image(f"y = LpPool <{ROUNDED_UP}, p = 3> (x)", 18, (7, 22)),
    "lp_pool_same": on_image('y = LpPool <kernel_shape = [2, 3], auto_pad = "SAME_LOWER"> (x)', 11, (7,)),
    "global_lp_pool": on_image("y = GlobalLpPool <p = 1> (x)", 7, (21,)),
    "lp_norm_of_zeros": on_image("r = Relu (x) y = LpNormalization <axis = 1> (r)", 13, (7,)),
    "l1_norm": on_image("y = LpNormalization <p = 1> (x)", 13, (7,)),
    "mean_variance": on_image("y = MeanVarianceNormalization (x)", 13, (7, 9)),
    "instance_norm": on_image("y = InstanceNormalization (x, scale, bias)", 7, (22,), PARAMETERS),
    "group_norm": on_image(
        "y = GroupNormalization <num_groups = 3> (x, scale, bias)", 21, (7, 18), PARAMETERS, oracle=run_onnx_reference
    ),
    "group_norm_18": on_image(
        "y = GroupNormalization <num_groups = 3> (x, w, w)", 18, (7, 21), {"w": weights(3)}, oracle=groups_of_opset_18
    ),
    "rms_norm": on_image(
        "y = RMSNormalization <axis = 2> (x, w)", 23, (7, 22), {"w": weights(9, 12)}, image=FIXED_IMAGE
    ),
    "layer_norm_statistics": on_image(
        "y, m, d = LayerNormalization (x, w, w)",
        17,
        (7,),
        {"w": weights(12)},
        outputs=f"{ANY_IMAGE}, float[?,?,?,?] m, float[?,?,?,?] d",
        image=FIXED_IMAGE,
    ),
    "batch_norm_training": on_image(
        "y, m, v = BatchNormalization <training_mode = 1, momentum = 0.7> (x, scale, bias, mean, variance)",
        15,
        (7, 14),
        PARAMETERS,
        outputs=f"{ANY_IMAGE}, float[6] m, float[6] v",
        oracle=run_onnx_reference,
    ),
    # The parameters must not fold into the Conv, which is the identity.
    "batch_norm_training_6": on_image(
        "c = Conv (x, identity) y = BatchNormalization <is_test = 0> (c, scale, bias, mean, variance)",
        6,
        (9,),
        PARAMETERS | {"identity": np.eye(6).reshape(6, 6, 1, 1)},
        oracle=batch_statistics,
    ),
    "batch_norm_per_position": on_image(
        "y = BatchNormalization <spatial = 0> (x, w, w, w, v)",
        7,
        (15,),
        {"w": weights(2, 9, 12), "v": weights(2, 9, 12) ** 2},
        image=FIXED_IMAGE,
    ),
    "cross_entropy": loss(uniform(0, 6)),
    "resize_linear": resize('mode = "linear"', ", scales", (7, 10), scales=[1, 1, 2, 0.5]),
    "resize_nearest": resize('nearest_mode = "ceil", axes = [3, 2]', ", , sizes", (7, 13), sizes=[5, 20]),
    "resize_antialias": resize('mode = "linear", antialias = 1, axes = [2, 3]', ", , sizes", (7, 17), sizes=[4, 5]),
    "resize_aspect_ratio": resize(
        'mode = "cubic", axes = [2, 3], keep_aspect_ratio_policy = "not_larger"', ", , sizes", (11,), sizes=[18, 30]
    ),
    "resize_crop": resize(
        'mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 3.0, '
        "axes = [2, 3]",
        "roi, , sizes",
        (7, 13),
        image="float[2,2,9,12] x",
        roi=[0.1, -0.25, 1.2, 0.9],
        sizes=[6, 7],
    ),
    "resize_open_by_odd_scales": resize('mode = "cubic"', ", scales", (11,), image=IMAGE, scales=[1, 1, 0.6, 1.7]),
    "resize_open_in_proportion": resize(
        'mode = "linear", axes = [2, 3], keep_aspect_ratio_policy = "not_smaller"', ", , to", (18,), IMAGE, to=[5, 20]
    ),
    "conv_transpose": on_image(
        "y = ConvTranspose <strides = [2, 3], pads = [1, 0, 0, 2], output_padding = [1, 1], group = 2> (x, w)",
        11,
        (7, 22),
        {"w": weights(6, 2, 3, 3)},
    ),
    "conv_transpose_same": on_image(
        'y = ConvTranspose <strides = [2, 2], auto_pad = "SAME_UPPER"> (x, w)', 11, (7, 22), {"w": weights(6, 2, 3, 3)}
    ),
    "resize_open_axes": resize('mode = "linear", axes = [2, 3]', ", , sizes", (11,), image=IMAGE, sizes=[5, 20]),
}

BAD_CASES = {
    "label": (loss(uniform(6, 7)), "the label 6 is none of the 6 classes"),
    "exponent": (on_image("y = GlobalLpPool <p = 0> (x)", 7), "'p' must be positive"),
    "groups": (
        on_image("y = GroupNormalization <num_groups = 4> (x, scale, bias)", 21, (), PARAMETERS),
        "6 channels cannot be split into 4 groups",
    ),
}


@pytest.mark.parametrize(**by_name(CASES))
def test_results(case, tmp_path):
    check_results(case, tmp_path)


@pytest.mark.parametrize(**by_name(BAD_CASES))
def test_bad_input_is_refused(case, tmp_path):
    check_refusal(*case, tmp_path)


@pytest.mark.parametrize("name", ["lp_pool_same", "l1_norm", "mean_variance", "group_norm", "batch_norm_training"])
def test_sizes_stay_symbolic(name, tmp_path):
    assert output_type(CASES[name], tmp_path) == "float32[N, 6, H, W]"

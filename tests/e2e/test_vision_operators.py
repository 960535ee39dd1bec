"""Sampling, regions and suppression, with open sizes, in other opsets and on bad input."""

import numpy as np
import pytest

from tests.e2e.node_cases import NodeCase, by_name, check_refusal, check_results, output_type, uniform, weights
from tests.e2e.support import compile_engine, int8_share, run_onnx_reference

IMAGE = "float[N,3,H,W] x"
ANY_IMAGE = "(float[?,?,?,?] y)"


def grid_sample(attributes, opset, moves_to):
    signature = f"({IMAGE}, float[N,W,5,2] grid) => {ANY_IMAGE}"
    body = f"y = GridSample <{attributes}> (x, grid)"
    return NodeCase(signature, body, opset, makers={"grid": uniform(-2.5, 2.5)}, moves_to=moves_to)


def corners(rng, shape):
    """Some regions reach out of the image, and some are smaller than a pixel."""
    first = rng.uniform(-6, 20, (shape[0], 2))
    return np.hstack([first, first + rng.uniform(0, 5, first.shape) ** 2])


def roi_align(attributes, opset, moves_to, **makers):
    signature = f"({IMAGE}, float[W,4] regions, int64[W] images) => {ANY_IMAGE}"
    body = f"y = RoiAlign <output_height = 3, output_width = 2, spatial_scale = 0.5{attributes}> (x, regions, images)"
    makers = {"regions": corners, "images": lambda rng, shape: rng.integers(0, shape[0] // 6, shape)} | makers
    return NodeCase(signature, body, opset, makers=makers, moves_to=moves_to)


def suppression(attributes="", most=5, overlap=0.3, further=""):
    return NodeCase(
        "(float[N,300,4] boxes, float[N,H,300] scores) => (int64[?,3] y)",
        f"y = NonMaxSuppression {attributes} (boxes, scores, most, overlap{further})",
        11,
        {"most": [most], "overlap": [overlap], "score": [0.5]},
        # Rounded, so that many scores are equal and some boxes are empty.
        {
            "boxes": lambda rng, shape: rng.integers(0, 12, shape),
            "scores": lambda rng, shape: rng.random(shape).round(1),
        },
        moves_to=(10,),
    )


def unpool(pool, unpool_inputs):
    body = f"""
        pooled, indices = MaxPool <{pool}> (x)
        shape = Shape (x)
        y = MaxUnpool <{pool}> ({unpool_inputs})
    """
    return NodeCase(f"({IMAGE}) => {ANY_IMAGE}", body, 11, moves_to=(9, 22))


DEFORMED = NodeCase(
    f"(float[N,4,H,W] x) => {ANY_IMAGE}",
    """
    offsets = Conv <pads = [1, 0, 0, 1], strides = [3, 4], dilations = [1, 2]> (x, offset_weights)
    mask = Conv <pads = [1, 0, 0, 1], strides = [3, 4], dilations = [1, 2]> (x, mask_weights)
    y = DeformConv <pads = [1, 0, 0, 1], strides = [3, 4], dilations = [1, 2], group = 2, offset_group = 2>
        (x, filters, offsets, bias, mask)
    """,
    19,
    {
        "offset_weights": weights(24, 4, 3, 2) / 3,
        "mask_weights": weights(12, 4, 3, 2),
        "filters": weights(2, 2, 3, 2),
        "bias": weights(2),
    },
    moves_to=(11, 16),
    oracle=run_onnx_reference,
)

CASES = {
    "bilinear": grid_sample('mode = "bilinear"', 16, (11, 20)),
    "linear_border": grid_sample('mode = "linear", padding_mode = "border", align_corners = 1', 20, (11, 16)),
    "linear_reflection": grid_sample('padding_mode = "reflection"', 20, (16,)),
    "nearest": grid_sample('mode = "nearest"', 16, (11, 22)),
    "nearest_reflection": grid_sample('mode = "nearest", padding_mode = "reflection", align_corners = 1', 16, (20,)),
    "bicubic_border": grid_sample('mode = "bicubic", padding_mode = "border"', 16, (20,)),
    "cubic_reflection": grid_sample('mode = "cubic", padding_mode = "reflection"', 20, (16,)),
    "volume": NodeCase(
        "(float[2,2,3,H,W] x, float[2,2,H,4,3] grid) => (float[?,?,?,?,?] y)",
        "y = GridSample (x, grid)",
        20,
        moves_to=(8, 16),
    ),
    "affine_grid": NodeCase(
        f"({IMAGE}, float[N,2,3] theta) => {ANY_IMAGE}",
        "size = Shape (x) y = AffineGrid (theta, size)",
        20,
        moves_to=(11,),
    ),
    "fixed_affine_grid": NodeCase(
        "(float[2,3,4] theta) => (float[?,?,?,?,?] y)",
        "y = AffineGrid <align_corners = 1> (theta, size)",
        20,
        {"size": [2, 1, 3, 4, 5]},
        moves_to=(8,),
    ),
    "roi_align_10": roi_align("", 10, (16,)),
    "roi_align_16": roi_align("", 16, (21,)),
    "roi_align_max": roi_align(', mode = "max"', 16, ()),
    "roi_align_ratio": roi_align(
        ', sampling_ratio = 3, coordinate_transformation_mode = "output_half_pixel"', 16, (10,)
    ),
    "max_roi_pool": NodeCase(
        f"({IMAGE}, float[W,5] regions) => {ANY_IMAGE}",
        "y = MaxRoiPool <pooled_shape = [2, 3], spatial_scale = 0.5> (x, regions)",
        7,
        makers={"regions": lambda rng, shape: np.c_[rng.integers(0, shape[0] // 6, shape[0]), corners(rng, shape)]},
        moves_to=(21,),
    ),
    "deform_conv": DEFORMED,
    "suppression": suppression(),
    "suppression_of_centres": suppression("<center_point_box = 1>", most=2**62, further=", score"),
    "suppression_of_all": suppression(most=0),
    "unpool": unpool("kernel_shape = [1, 1]", "pooled, indices"),
    "unpool_to_odd_size": unpool("kernel_shape = [2, 2], strides = [2, 2]", "pooled, indices, shape"),
    "col2im": NodeCase(
        f"(float[N,12,12] x) => {ANY_IMAGE}",
        "y = Col2Im <strides = [2, 3], dilations = [2, 1], pads = [1, 0, 0, 2]> (x, image, block)",
        18,
        {"image": [7, 11], "block": [2, 3]},
        moves_to=(7,),
    ),
    "col2im_of_open_size": NodeCase(
        f"({IMAGE}) => {ANY_IMAGE}",
        """
        image = Shape <start = 2> (x)
        columns = Reshape (x, rows)
        y = Col2Im <pads = [1, 0, 1, 0]> (columns, image, block)
        """,
        18,
        {"rows": [0, 3, -1], "block": [3, 1]},
    ),
}

BAD_CASES = {
    "region_of_no_image": (roi_align("", 16, (), images=uniform(2, 3)), "lies in image 2, but the batch has 2"),
    "endless_region": (roi_align("", 16, (), regions=uniform(1e20, 1e30)), "region 0 has a corner at"),
    "overlap": (suppression(overlap=1.5), "iou_threshold must be from 0 to 1"),
    "grid_of_other_rank": (
        NodeCase(f"({IMAGE}, float[N,4,4,3] grid) => {ANY_IMAGE}", "y = GridSample (x, grid)", 20),
        "the grid's last size",
    ),
    "unpool_index": (
        NodeCase(
            "(float[1,1,1] x) => (float[?,?,?] y)", "y = MaxUnpool <kernel_shape = [2]> (x, i)", 11, {"i": [[[2]]]}
        ),
        "the index 2 is outside",
    ),
    "too_few_columns": (
        NodeCase(f"(float[1,4,8] x) => {ANY_IMAGE}", "y = Col2Im (x, a, b)", 18, {"a": [4, 4], "b": [2, 2]}),
        "must agree, but are 8 and 9",
    ),
    "too_few_offsets": (
        NodeCase(f"({IMAGE}) => {ANY_IMAGE}", "y = DeformConv (x, w, x)", 19, {"w": weights(1, 3, 1, 1)}),
        "the offsets must have the shape",
    ),
}


@pytest.mark.parametrize(**by_name(CASES))
def test_results(case, tmp_path):
    check_results(case, tmp_path)


@pytest.mark.parametrize(**by_name(BAD_CASES))
def test_bad_input_is_refused(case, tmp_path):
    check_refusal(*case, tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bilinear", "float32[N, 3, W, 5]"),
        ("affine_grid", "float32[N, H, W, 2]"),
        ("roi_align_16", "float32[W, 3, 3, 2]"),
        ("unpool_to_odd_size", "float32[N, 3, H, W]"),
        ("col2im_of_open_size", "float32[N, 1, H, W]"),
    ],
)
def test_sizes_stay_symbolic(name, expected, tmp_path):
    assert output_type(CASES[name], tmp_path) == expected


def test_the_products_of_a_deformable_convolution_are_quantized(tmp_path):
    flags = ["--calib", "random", "--shape", "x=1x4x9x12"]
    assert int8_share(compile_engine(DEFORMED.save(tmp_path), tmp_path / "model.engine", *flags)) == 1

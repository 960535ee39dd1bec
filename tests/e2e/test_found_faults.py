"""The smallest graphs that showed each fault that the random graphs found."""

import functools

import numpy as np
import pytest

from onnx import helper
from tests.e2e.graphs import build_model, normal
from tests.e2e.random_graphs.case import Case
from tests.e2e.random_graphs.checks import PASSED, Trial, run_checks


def case_of(opset, signature, body, **constants):
    """An open size is 2 in the first run and 5 in the second."""
    model = build_model(signature, body, constants, opset)
    model.ir_version = max(model.ir_version, helper.find_min_ir_version_for(model.opset_import))
    rng = np.random.default_rng(0)

    def draw(value, open_size):
        tensor = value.type.tensor_type
        shape = [size.dim_value or open_size for size in tensor.shape.dim]
        return np.asarray(normal(rng, *shape), helper.tensor_dtype_to_np_dtype(tensor.elem_type))

    return Case(model, [{value.name: draw(value, size) for value in model.graph.input} for size in (2, 5)])


def ramp(*shape):
    return np.linspace(-1, 2, np.prod(shape), dtype=np.float32).reshape(shape)


CASES = {
    "layer norm whose variance is read": case_of(
        10,
        "(float[3,8] x) => (float[3,8] y, float[3,1] variance)",
        """
        mean = ReduceMean <axes = [1]> (x)
        centred = Sub (x, mean)
        square = Pow (centred, two)
        variance = ReduceMean <axes = [1]> (square)
        radicand = Add (variance, epsilon)
        root = Sqrt (radicand)
        y = Div (centred, root)
        """,
        two=2.0,
        epsilon=1e-5,
    ),
    "gelu whose cube is read": case_of(
        18,
        "(float[8] x) => (float[8] y, float[8] cube)",
        """
        square = Mul (x, x)
        cube = Mul (x, square)
        small = Mul (cube, cubic)
        sum = Add (small, x)
        argument = Mul (sum, scale)
        tanh = Tanh (argument)
        gate = Add (tanh, one)
        gated = Mul (x, gate)
        y = Mul (gated, half)
        """,
        cubic=0.044715,
        scale=0.7978846,
        one=1.0,
        half=0.5,
    ),
    "transpose before a resize that keeps one size": case_of(
        15,
        "(float[1,2,2,10] x) => (float[1,2,11,2] y)",
        """
        moved = Transpose <perm = [0, 2, 3, 1]> (x)
        y = Resize <mode = "cubic"> (moved, , scales)
        """,
        scales=[1, 1, 1.15, 1.1],
    ),
    "transpose before a cast to float16": case_of(
        17, "(float[2,3] x) => (float16[3,2] y)", "moved = Transpose (x) y = Cast <to = 10> (moved)"
    ),
    "transposed conv whose stride passes its kernel": case_of(
        21,
        "(float[1,2,3] x) => (float[1,2,8] y)",
        'spread = ConvTranspose <auto_pad = "SAME_LOWER", strides = [3]> (x, weights) y = Sub (spread, offsets)',
        weights=ramp(2, 2, 2),
        offsets=ramp(8),
    ),
    "unequal pads before an average": case_of(
        21,
        "(float[1,2,2,2] x) => (float[1,2,2,2] y)",
        "padded = Pad (x, pads) y = AveragePool <kernel_shape = [5, 3]> (padded)",
        pads=[0, 0, 2, 0, 0, 0, 2, 2],
    ),
    "swish in an opset where ONNX Runtime lacks it": case_of(
        25, "(float[8] x) => (float[8] y)", "gate = Sigmoid (x) y = Mul (x, gate)"
    ),
}


def assert_passes(case, checks, trial_type=Trial):
    verdicts = run_checks(case, 0, checks, trial_type)
    assert {check: verdict.detail for check, verdict in verdicts.items() if verdict.outcome != PASSED} == {}


@pytest.mark.parametrize("name", CASES)
def test_the_graph_keeps_its_results(name):
    assert_passes(CASES[name], ["interpreter", "simplify", "engine", "same_bits"])


def test_open_sizes_that_cannot_be_equal_compile():
    model = build_model(
        "(float[1,2,short] x, float[1,2,long] other) => (float[1,2,long] y)",
        "longer = Conv <pads = [2, 2]> (x, wide) sum = Add (longer, other) y = Conv (sum, narrow)",
        {"wide": ramp(2, 2, 4), "narrow": ramp(2, 2, 1)},
    )
    case = Case(model, [{"x": ramp(1, 2, size), "other": ramp(1, 2, size + 1)} for size in (3, 7)])
    assert_passes(case, ["simplify", "engine"])


MOVED_CASES = {
    "clip whose bounds cross": (
        10,
        case_of(13, "(float[8] x) => (float[8] y)", "y = Clip (x, low, high)", low=0.5, high=-0.5),
    ),
    "resize in a mode that was dropped": (
        13,
        case_of(
            11,
            "(float[1,1,3,3] x) => (float[1,1,6,6] y)",
            'y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn", mode = "linear"> (x, roi, scales)',
            roi=np.zeros(0),
            scales=[1.0, 1, 2, 2],
        ),
    ),
}


@pytest.mark.parametrize("name", MOVED_CASES)
def test_the_graph_keeps_its_results_in_another_opset(name):
    opset, case = MOVED_CASES[name]
    assert_passes(case, ["other_opset"], functools.partial(Trial, other_opset=opset))

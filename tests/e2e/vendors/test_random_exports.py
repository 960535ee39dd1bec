"""Whatever a graph holds, its export is valid, has no obstacle, and gives what it gives."""

import json

import pytest

from tests.e2e.graphs import save_model
from tests.e2e.random_graphs.generator import generate
from tests.e2e.support import BAD_INPUT, shape_text
from tests.e2e.vendors.exports import Export, attempt

# Beside the first few: outputs that repeat an input or each other, an int64 output that a later part reads, two
# activations of one tensor, and a dilated pool.
SEEDS = [*range(16), 46, 53, 76, 208, 245, 313, 1098, 1348]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_exports_or_has_no_layer_for_the_device(seed, tmp_path):
    """`export` itself fails with status 4 where exact repairs change the result."""
    case = generate(seed)
    model = save_model(case.model, tmp_path / "model.onnx")
    arrays = {name: array for name, array in case.feeds[0].items() if array.ndim and array.size}
    shapes = [word for name, array in arrays.items() for word in ("--shape", shape_text(name, array.shape))]
    for target in ("tensorrt-5.0", "tensorrt-7.1", "tensorrt-10", "hailo-8", "akida-2"):
        result = attempt("export", model, "--target", target, "-o", tmp_path / "out.onnx", "--json", *shapes)
        if result.returncode == 0:
            assert Export(json.loads(result.stdout)).report["error"]["outputs"]
        else:
            assert (result.returncode, "no layer of" in result.stderr) == (BAD_INPUT, True), result.stderr

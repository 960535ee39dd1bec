"""Random graphs keep their results. `python -m tests.e2e.random_graphs` goes on where these seeds end."""

import warnings

import numpy as np
import pytest

from onnx import helper
from tests.e2e.graphs import build_model, normal
from tests.e2e.random_graphs.case import Case, text_of
from tests.e2e.random_graphs.checks import DISPUTED, FAILED, NOISY, PASSED, Trial, run_checks
from tests.e2e.random_graphs.findings import examine
from tests.e2e.random_graphs.generator import FEWEST_NODES, MOST_NODES, count_operators, generate
from tests.e2e.random_graphs.oracle import Oracle

SEED_COUNT = 200
SEEDS_PER_TEST = 25


@pytest.mark.parametrize("first_seed", range(0, SEED_COUNT, SEEDS_PER_TEST))
def test_random_graphs_keep_their_results(first_seed):
    findings = [examine(seed)[1] for seed in range(first_seed, first_seed + SEEDS_PER_TEST)]
    failures = []
    for finding in filter(None, findings):
        if finding.verdict.outcome == DISPUTED:
            warnings.warn(finding.headline(), stacklevel=1)
        else:
            failures.append(finding.report())
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("seed", range(10))
def test_a_seed_gives_one_graph(seed):
    model = generate(seed).model
    assert model == generate(seed).model
    assert FEWEST_NODES <= count_operators(model.graph.node) <= MOST_NODES


class SlightlyWrongEngine(Trial):
    """Its float results are too large by a thousandth."""

    def run(self, runnable, *flags):
        results = super().run(runnable, *flags)
        if "--reference" in flags:
            return results
        return [
            {name: array * np.float32(1.001) if array.dtype == np.float32 else array for name, array in result.items()}
            for result in results
        ]


def test_a_wrong_result_is_reported_with_its_seed_and_a_shrunk_graph():
    verdicts, finding = examine(1, trial_type=SlightlyWrongEngine)
    assert verdicts["interpreter"].outcome in (PASSED, NOISY)
    assert finding.report().startswith("seed 1, engine: failed")
    assert count_operators(finding.case.model.graph.node) <= 1
    assert finding.report().rstrip().endswith(text_of(finding.case).rstrip())


def case_of(signature, body, x, constants=None):
    return Case(build_model(signature, body, constants), [{"x": np.asarray(x, np.float32)}])


class WrongPadRule(Trial):
    """Takes the zeros of a Pad for a MaxPool's own padding, which is wrong wherever a window holds only negatives."""

    def simplify(self, *flags):
        model = super().simplify(*flags)
        del model.graph.node[:]
        model.graph.node.append(helper.make_node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], pads=[1, 1, 1, 1]))
        return model


def test_a_wrong_rule_fails():
    case = case_of(
        "(float[1,2,4,4] x) => (float[1,2,5,5] y)",
        "padded = Pad (x, pads) y = MaxPool <kernel_shape = [2, 2]> (padded)",
        normal(np.random.default_rng(0), 1, 2, 4, 4),
        {"pads": [0, 0, 1, 1, 0, 0, 1, 1]},
    )
    assert run_checks(case, 0, ["simplify"])["simplify"].outcome == PASSED
    assert run_checks(case, 0, ["simplify"], WrongPadRule)["simplify"].outcome == FAILED


@pytest.mark.parametrize("opset", [13, 22])
def test_noise_excuses_only_the_elements_on_an_edge(opset):
    model = build_model("(float[2] x) => (float[2] y)", "twice = Add (x, x) y = Floor (twice)", opset=opset)
    oracle = Oracle(Case(model, [{"x": np.array([1.5, 1.7], np.float32)}]))

    def difference(*numbers):
        return oracle.difference([{"y": np.array(numbers, np.float32)}], oracle.expected)

    assert difference(2, 3) is None
    assert "at [1] it is 2.0, not 3.0" in difference(3, 2)
    assert "at [0] it is nan" in difference(np.nan, 3)


def test_the_reference_breaks_a_tie():
    # ONNX Runtime copies its input wherever a Resize keeps the shape.
    case = case_of(
        "(float[1,1,2,2] x) => (float[1,1,2,2] y)",
        'y = Resize <mode = "linear"> (x, , scales)',
        [[[[1, 2], [3, 4]]]],
        {"scales": [1, 1, 1.25, 1.25]},
    )
    assert run_checks(case, 0, ["engine"])["engine"].outcome == DISPUTED
    assert run_checks(case, 0, ["engine"], SlightlyWrongEngine)["engine"].outcome == FAILED

"""ONNX's backend suite, through the interpreter and through engines. With --runxfail, listed failures show too."""

import pytest

import onnx
from tests.e2e.conformance import CASES, NonconformanceError, check_case, is_plain, open_pool, read_expected_failures

REASONS = read_expected_failures()


def parameter(name):
    listed = pytest.mark.xfail(name in REASONS, reason=REASONS.get(name, ""), raises=NonconformanceError, strict=True)
    return pytest.param(name, marks=listed, id=name)


@pytest.fixture(scope="module")
def outcomes(request):
    """Starts all the selected cases at once."""
    selected = [item.callspec.params["name"] for item in request.session.items if item.function is test_case]
    pool = open_pool()
    yield {name: pool.submit(check_case, name) for name in selected}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", [parameter(name) for name in CASES])
def test_case(name, outcomes):
    if error := outcomes[name].exception():
        # The traceback says nothing, and takes pytest far longer to format than the case takes to run.
        __tracebackhide__ = True
        raise error.with_traceback(None)


def test_the_suite_is_the_pinned_one():
    assert (onnx.__version__, len(CASES)) == ("1.21.0", 1818)


def test_each_listed_failure_is_a_case_and_has_a_reason():
    assert [name for name, reason in REASONS.items() if name not in CASES or not reason] == []


def test_pass_rates():
    def pass_rate(names):
        return sum(name not in REASONS for name in names) / len(names)

    assert pass_rate([name for name in CASES if is_plain(name)]) >= 0.98
    assert pass_rate(CASES) >= 0.93

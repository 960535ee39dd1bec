"""ONNX's backend test suite: finds its cases, and runs one through the interpreter and through an engine.

`python -m tests.e2e.conformance [TEXT...]` runs the cases whose names hold any TEXT, or all, whatever the list of
expected failures says. It prints those that fail, in that list's format.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import onnx
from onnx import TensorProto, numpy_helper
from tests.e2e.support import BAD_INPUT, HANG_SECONDS, PROGRAM

SUITES = ("node", "simple", "pytorch-converted", "pytorch-operator")
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
EXPECTED_FAILURES = Path(__file__).with_name("conformance_failures.txt")

# Those of ONNX's own runner, which makes no exception for any case of these suites.
RTOL = 1e-3
ATOL = 1e-7

PLAIN_TYPES = {
    getattr(TensorProto, name)
    for name in "FLOAT16 FLOAT DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64".split()  # noqa: SIM905
}

CASES = {f"{suite}/{folder.name}": folder for suite in SUITES for folder in sorted((DATA / suite).iterdir())}


class NonconformanceError(Exception):
    """A clean refusal or a wrong result. Only these may be listed as expected: a crash never is."""


def read_expected_failures():
    """The reason for each case on the list."""
    reasons = {}
    for line in EXPECTED_FAILURES.read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            name, _, reason = line.partition(":")
            assert name not in reasons, f"{name} is listed twice"
            reasons[name] = reason.strip()
    return reasons


def load_graph(name):
    return onnx.load(CASES[name] / "model.onnx").graph


def is_plain(name):
    """Whether all that the case takes and gives is tensors of NumPy's own numeric types."""
    graph = load_graph(name)
    return all(value.type.tensor_type.elem_type in PLAIN_TYPES for value in (*graph.input, *graph.output))


def read_value(path, value_type):
    """An array, a list of arrays, or None."""
    if value_type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if value_type.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(TensorProto.FromString(path.read_bytes()))


def describe(value):
    if isinstance(value, list):
        return [describe(item) for item in value]
    return "nothing" if value is None else f"{value.dtype}{list(value.shape)}"


def find_difference(actual, expected):
    if describe(actual) != describe(expected):
        return f"is {describe(actual)}, not {describe(expected)}"
    if expected is None:
        return None
    if isinstance(expected, list):
        return next(filter(None, map(find_difference, actual, expected)), None)
    with np.errstate(invalid="ignore"):
        actual, expected = actual.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
    wrong = np.flatnonzero(~np.isclose(actual, expected, rtol=RTOL, atol=ATOL, equal_nan=True))
    if wrong.size == 0:
        return None
    first = wrong[0]
    return f"differs in {wrong.size} of {expected.size}: element {first} is {actual[first]}, not {expected[first]}"


# A copy, because pytest changes the real one while other threads are starting the program with it.
ENVIRONMENT = dict(os.environ)


def call(*arguments):
    command = [str(word) for word in (PROGRAM, *arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False, env=ENVIRONMENT)
    message = " ".join(result.stderr.replace(f"{DATA}/", "").split())
    if result.returncode == BAD_INPUT:
        raise NonconformanceError(message)
    assert result.returncode == 0, f"{arguments[0]} ended with status {result.returncode}: {message}"


def check_outputs(name, runnable, results, *flags):
    outputs = load_graph(name).output
    for data_set in sorted(CASES[name].glob("test_data_set_*")):
        call("run", runnable, "--input", data_set, *flags, "-o", f"{results}/")
        assert len(list(results.iterdir())) == len(outputs)
        for index, output in enumerate(outputs):
            actual, expected = (read_value(at / f"output_{index}.pb", output.type) for at in (results, data_set))
            if difference := find_difference(actual, expected):
                raise NonconformanceError(f"output '{output.name}' {difference}")


def check_interpreter(name, scratch):
    check_outputs(name, CASES[name] / "model.onnx", scratch / "interpreted", "--reference")


def check_engine(name, scratch):
    call("compile", CASES[name] / "model.onnx", "-o", scratch / "model.engine")
    check_outputs(name, scratch / "model.engine", scratch / "compiled", "--threads", 1)


def check_case(name):
    routes_by_fault = {}
    with tempfile.TemporaryDirectory() as scratch:
        for route, check in (("interpreter", check_interpreter), ("engine", check_engine)):
            try:
                check(name, Path(scratch))
            except NonconformanceError as fault:
                routes_by_fault.setdefault(str(fault), []).append(route)
    if routes_by_fault:
        faults = (f"[{', '.join(routes)}] {fault}" for fault, routes in routes_by_fault.items())
        raise NonconformanceError(" ".join(faults))


def open_pool():
    """The work is in the program's processes, so threads are enough to fill every core."""
    return ThreadPoolExecutor(len(os.sched_getaffinity(0)))


def main(texts):
    names = [name for name in CASES if not texts or any(text in name for text in texts)]
    failures = 0
    with open_pool() as pool:
        for name, outcome in [(name, pool.submit(check_case, name)) for name in names]:
            if outcome.exception():
                print(f"{name}: {outcome.exception()}")
                failures += 1
    print(f"{len(names) - failures} of {len(names)} pass", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

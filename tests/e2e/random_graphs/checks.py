"""Runs the interpreter, `simplify` and an engine on a case, and judges what they give."""

import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx
from tests.e2e.random_graphs.case import (
    CHECKER_ERRORS,
    NEWEST_OPSET,
    OLDEST_OPSET,
    RUNTIME_ERRORS,
    bodies_of,
    opset_of,
    results_of,
    runtime_errors,
)
from tests.e2e.random_graphs.opinions import opinions_on
from tests.e2e.random_graphs.oracle import Oracle, first_difference
from tests.e2e.support import BAD_INPUT, PROGRAM, load_arrays, save_arrays

HANG_SECONDS = 120

PASSED = "passed"
NOISY = "passed, given float noise"
REFUSED = "refused the opset"
DISPUTED = "disputed"  # ONNX Runtime disagrees, and onnx.reference takes our side
FAILED = "failed"


@dataclass
class Verdict:
    outcome: str
    detail: str = ""


class FaultError(Exception):
    def __init__(self, message, status=None):
        super().__init__(message)
        self.status = status


def count_nodes(graph):
    return sum(1 + sum(map(count_nodes, bodies_of(node))) for node in graph.node)


def interface_of(model):
    return [[value.name for value in values] for values in (model.graph.input, model.graph.output)]


class Trial:
    """The checks of one case. The seed picks their flags."""

    def __init__(self, case, seed, folder, other_opset=None):
        self.case = case
        self.oracle = Oracle(case)
        self.folder = folder
        self.model = folder / "model.onnx"
        self.engine = folder / "model.engine"
        onnx.save(case.model, self.model)
        self.inputs = [save_arrays(feed, folder / f"input{run}.npz") for run, feed in enumerate(case.feeds)]

        choices = random.Random(f"flags of {seed}")
        self.other_opset = other_opset or choices.randint(OLDEST_OPSET, NEWEST_OPSET)
        self.checks = ["interpreter", "simplify", "engine"]
        self.checks += [check for check in ("other_opset", "same_bits") if choices.random() < 0.35]

    def verdict(self, check):
        try:
            return getattr(self, f"check_{check}")()
        except FaultError as error:
            return Verdict(FAILED, str(error))

    def check_interpreter(self):
        return self.judge(self.run(self.model, "--reference"))

    def check_engine(self):
        # `compile` says so when it rounds the float weights of a layer whose input is quantized. `run` compiles the
        # model in the same way, but for that.
        rounds_weights = "leaves their weights in float" in self.edgewise("compile", self.model, "-o", self.engine)
        return self.judge(self.run(self.model if rounds_weights else self.engine, "--threads", 1))

    def check_same_bits(self):
        self.edgewise("compile", self.model, "-o", self.engine)
        fastest_runs = self.run(self.engine, "--threads", 1)
        portable_runs = self.run(self.engine, "--threads", 3, "--isa", "portable")
        for fastest, portable in zip(fastest_runs, portable_runs, strict=True):
            for name in fastest:
                if fastest[name].tobytes() != portable[name].tobytes():
                    raise FaultError(f"output {name} has other bits on the portable kernels and three threads")
        return Verdict(PASSED)

    def check_simplify(self):
        simplified = self.simplify()
        before, after = count_nodes(self.case.model.graph), count_nodes(simplified.graph)
        if after > before:
            raise FaultError(f"{before} nodes became {after}")
        return self.judge_model(simplified)

    def check_other_opset(self):
        try:
            moved = self.simplify("--opset", self.other_opset)
        except FaultError as error:
            if error.status == BAD_INPUT and "opset" in str(error):
                return Verdict(REFUSED, str(error))
            raise FaultError(f"to opset {self.other_opset}: {error}") from error
        written = opset_of(moved)
        if written != self.other_opset:
            raise FaultError(f"asked for opset {self.other_opset}, it wrote {written}")
        verdict = self.judge_model(moved, may_lack_kernels=True)
        return Verdict(verdict.outcome, verdict.detail and f"in opset {written}: {verdict.detail}")

    def judge(self, results):
        if first_difference(results, self.oracle.expected) is None:
            return Verdict(PASSED)
        difference = self.oracle.difference(results, self.oracle.expected)
        if difference is None:
            return Verdict(NOISY)
        return Verdict(DISPUTED if self.is_an_opinion(results) else FAILED, difference)

    def judge_model(self, model, may_lack_kernels=False):
        try:
            verdict = self.judge(results_of(model, self.case.feeds))
        except RUNTIME_ERRORS as error:
            verdict = Verdict(FAILED, f"ONNX Runtime cannot run the result: {error}")
            if not (may_lack_kernels and isinstance(error, runtime_errors.NotImplemented)):
                return verdict
        # ONNX Runtime may be wrong about either model.
        if verdict.outcome == FAILED and any(map(self.is_an_opinion, opinions_on(model, self.case.feeds))):
            return Verdict(DISPUTED, verdict.detail)
        return verdict

    def is_an_opinion(self, results):
        return any(self.oracle.difference(results, opinion) is None for opinion in self.oracle.opinions)

    def simplify(self, *flags):
        path = self.folder / "simplified.onnx"
        self.edgewise("simplify", self.model, *flags, "-o", path)
        simplified = onnx.load(path)
        try:
            onnx.checker.check_model(simplified, full_check=True)
        except CHECKER_ERRORS as error:
            raise FaultError(f"the result is not valid: {error}") from error
        if interface_of(simplified) != interface_of(self.case.model):
            raise FaultError(f"the inputs and outputs became {interface_of(simplified)}")
        return simplified

    def run(self, runnable, *flags):
        results = []
        for feed, path in zip(self.case.feeds, self.inputs, strict=True):
            data = ["--input", path] if feed else []
            self.edgewise("run", runnable, *data, *flags, "-o", self.folder / "outputs.npz")
            results.append(load_arrays(self.folder / "outputs.npz"))
        return results

    def edgewise(self, *arguments):
        """Returns its notices."""
        command = [str(word) for word in (PROGRAM, *arguments)]
        try:
            result = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False)
        except subprocess.TimeoutExpired as error:
            raise FaultError(f"`{arguments[0]}` hangs") from error
        if result.returncode != 0:
            message = result.stderr.strip().replace(f"{self.folder}/", "")
            raise FaultError(f"`{arguments[0]}` ends with status {result.returncode}: {message}", result.returncode)
        return result.stderr


def run_checks(case, seed, checks=None, trial_type=Trial):
    """The verdicts by check: of those named, or of those that the seed picks."""
    with tempfile.TemporaryDirectory() as folder:
        trial = trial_type(case, seed, Path(folder))
        return {check: trial.verdict(check) for check in checks or trial.checks}

"""Takes a seed from its graph to a report."""

from dataclasses import dataclass

from tests.e2e.random_graphs.case import Case, text_of
from tests.e2e.random_graphs.checks import DISPUTED, FAILED, Trial, Verdict, run_checks
from tests.e2e.random_graphs.generator import generate
from tests.e2e.random_graphs.shrinking import shrink


@dataclass
class Finding:
    seed: int
    check: str
    verdict: Verdict
    case: Case  # shrunk, if it failed

    def headline(self):
        return f"seed {self.seed}, {self.check}: {self.verdict.outcome}: {self.verdict.detail}"

    def report(self):
        return f"{self.headline()}\n{text_of(self.case)}\n"


def examine(seed, shrunk_outcomes=(FAILED,), trial_type=Trial):
    """The verdicts by check, and the first failure, or else the first dispute, or else None."""
    case = generate(seed)
    verdicts = run_checks(case, seed, trial_type=trial_type)
    notable = [check for outcome in (FAILED, DISPUTED) for check in verdicts if verdicts[check].outcome == outcome]
    if not notable:
        return verdicts, None
    check = notable[0]

    def verdict_on(candidate):
        return run_checks(candidate, seed, [check], trial_type)[check]

    verdict = verdicts[check]
    if verdict.outcome in shrunk_outcomes:
        case = shrink(case, lambda candidate: verdict_on(candidate).outcome == verdict.outcome)
        verdict = verdict_on(case)
    return verdicts, Finding(seed, check, verdict, case)

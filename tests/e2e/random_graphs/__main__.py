"""Checks one random graph after another, goes on after failures, and ends with counts."""

import argparse
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import onnx
from tests.e2e.random_graphs.checks import DISPUTED, FAILED
from tests.e2e.random_graphs.findings import examine
from tests.e2e.support import save_arrays


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.e2e.random_graphs", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long to go on; 0 checks one seed")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--shrink-disputes", action="store_true", help="show their graphs, as those of failures")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the graphs that are shown, with their inputs")
    return parser.parse_args()


def save(finding, folder):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(finding.case.model, folder / f"{finding.seed}.onnx")
    for run, feed in enumerate(finding.case.feeds):
        save_arrays(feed, folder / f"{finding.seed}-input{run}.npz")


def main():
    arguments = parse_arguments()
    shown = (FAILED, DISPUTED) if arguments.shrink_disputes else (FAILED,)
    deadline = time.monotonic() + arguments.seconds
    counts = Counter()
    failed_seeds = []
    # In a process of its own, since some odd nodes crash ONNX Runtime.
    worker = ProcessPoolExecutor(1)
    for seed in itertools.count(arguments.first_seed):
        try:
            verdicts, finding = worker.submit(examine, seed, shown).result()
        except BrokenProcessPool:
            print(f"seed {seed}: the oracle crashed", flush=True)
            counts["oracle", "crashed"] += 1
            worker = ProcessPoolExecutor(1)
            verdicts, finding = {}, None
        counts.update((check, verdict.outcome) for check, verdict in verdicts.items())
        if finding is not None:
            is_shown = finding.verdict.outcome in shown
            print(finding.report() if is_shown else finding.headline(), flush=True)
            if is_shown and arguments.keep:
                save(finding, arguments.keep)
            if finding.verdict.outcome == FAILED:
                failed_seeds.append(seed)
        if time.monotonic() >= deadline:
            break
    worker.shutdown()

    print(f"\n{seed + 1 - arguments.first_seed} graphs, seeds {arguments.first_seed} to {seed}")
    for (check, outcome), count in sorted(counts.items()):
        print(f"{count:8}  {check}: {outcome}")
    print(f"{len(failed_seeds)} graphs failed", *failed_seeds)
    return 1 if failed_seeds else 0


if __name__ == "__main__":
    sys.exit(main())

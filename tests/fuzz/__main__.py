"""Runs the fuzzer on each target, and fails if it finds anything. `make fuzz` builds it first."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz import seeds

INPUTS = Path(__file__).parent / "inputs"
TARGETS = sorted(folder.name for folder in INPUTS.iterdir())

# libFuzzer counts what the sanitizer holds back as the program's memory.
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "quarantine_size_mb=32:malloc_context_size=2",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}

# By default a few slow inputs take most of the time, and libFuzzer's list of rare features most of the rest.
SCHEDULE = ["-entropic_scale_per_exec_time=1", "-entropic_feature_frequency_threshold=4"]


def fuzz(target, build, seconds):
    """Whether it found nothing."""
    findings = build / "findings" / target
    findings.mkdir(parents=True, exist_ok=True)
    command = [build / "bin" / "fuzzer", build / "corpus" / target, INPUTS / target, f"-artifact_prefix={findings}/"]
    command += [f"-max_total_time={seconds}", f"-max_len={seeds.LARGEST}", "-timeout=20", "-print_final_stats=1"]
    command += SCHEDULE
    log = build / f"{target}.log"
    with log.open("w") as output:
        environment = os.environ | SANITIZER_OPTIONS | {"EDGEWISE_FUZZ_TARGET": target}
        status = subprocess.run(command, env=environment, stdout=output, stderr=output, check=False).returncode
    runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    verdict = "nothing found" if status == 0 else f"FOUND a fault; see {log}"
    print(f"{target}: {int(runs[-1]) if runs else 0:,} inputs, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--seconds", type=int, default=1200, help="for each target")
    parser.add_argument("--build", type=Path, default=Path("build-fuzz"))
    arguments = parser.parse_args()
    corpus = arguments.build / "corpus"
    if not all((corpus / target).is_dir() for target in TARGETS):
        seeds.gather(corpus)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda target: fuzz(target, arguments.build, arguments.seconds), arguments.targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs the edgewise program: $EDGEWISE_BIN, or the one that `make` builds."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("EDGEWISE_BIN", ROOT / "build" / "bin" / "edgewise")).absolute()


def edgewise(*arguments: object) -> str:
    """Returns the standard output. A failure ends the benchmark with the program's own message."""
    if not PROGRAM.is_file():
        sys.exit(f"{PROGRAM} does not exist: run `make`, or set EDGEWISE_BIN.")
    command = [str(word) for word in (PROGRAM, *arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{shlex.join(command)} ended with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def edgewise_json(*arguments: object) -> Any:
    return json.loads(edgewise(*arguments, "--json"))


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def measure(*command: object) -> Cost:
    """Runs any program, and raises CalledProcessError if it fails.

    GNU time starts it, because a child of this process would inherit this process's peak memory.
    """
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        words = ["time", "--format=%M", f"--output={report.name}", *map(str, command)]
        subprocess.run(words, capture_output=True, check=True)
        return Cost(time.perf_counter() - start, 1024 * int(report.read()))

"""Runs the edgewise program: $EDGEWISE_BIN, or the one that `make` builds."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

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

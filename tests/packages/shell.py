"""Runs commands as a user would."""

import os
import subprocess

from tests.e2e.support import ROOT

AS_ROOT = "" if os.geteuid() == 0 else "sudo"
HANG_SECONDS = 3600


def shell(line, folder, statuses=(0,), **variables):
    """Returns all that it printed."""
    # Under make, these would reach the makes within.
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MAKELEVEL", "PYTHONPATH")
    }
    result = subprocess.run(
        ["bash", "-ec", line],
        cwd=folder,
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    assert result.returncode in statuses, f"{line}\n{result.stdout}"
    return result.stdout


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)

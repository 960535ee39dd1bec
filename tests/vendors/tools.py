"""Runs a script of this folder in the environment of a vendor's tools, which `make test-vendors` installs."""

import json
import subprocess
import tempfile
from pathlib import Path

from tests.e2e.support import ROOT


def tools_of(vendor):
    folder = ROOT / f".venv-{vendor}" / "bin"
    assert folder.is_dir(), "run `make test-vendors`"
    return folder


def ask(vendor, jobs):
    """The tool's answer to each job. The tools print a good deal, so answers come in a file."""
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "jobs.json")
        exchange.write_text(json.dumps(jobs, default=str))
        script = Path(__file__).with_name(f"{vendor}_tool.py")
        result = subprocess.run(
            [tools_of(vendor) / "python", script, exchange], capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stderr
        return json.loads(exchange.read_text())

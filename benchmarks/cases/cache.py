"""Keeps written cases under build/cases, so that tests and benchmarks build each only once."""

import fcntl
import hashlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import onnx
from benchmarks.cases.catalogue import build_case
from benchmarks.cases.writer import write_case

PACKAGE = Path(__file__).resolve().parent
CACHE = PACKAGE.parents[1] / "build" / "cases"


def generator_hash() -> str:
    """Changes with anything that could change a case's files."""
    digest = hashlib.sha256()
    for source in sorted(PACKAGE.glob("*.py")):
        digest.update(source.read_bytes())
    digest.update(f"{np.__version__} {onnx.__version__} {onnxruntime.__version__}".encode())
    return digest.hexdigest()[:16]


def write_anew(name: str, folder: Path) -> None:
    for outdated in CACHE.glob(f"{name}-*"):
        shutil.rmtree(outdated)
    # Renamed into place, so that an interrupted run leaves no half-written case.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        written = Path(scratch, name)
        write_case(build_case(name), written)
        written.rename(folder)


def cached_case(name: str) -> Path:
    """The folder of the named case, written first if the cache lacks it."""
    folder = CACHE / f"{name}-{generator_hash()}"
    CACHE.mkdir(parents=True, exist_ok=True)
    # The tests run in several processes, which may ask for one case at once.
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            write_anew(name, folder)
    return folder

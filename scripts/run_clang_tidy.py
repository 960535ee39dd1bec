"""Runs clang-tidy on the translation units that changed since they last passed.

A pass is remembered under a hash of the file, the project headers it includes, its flags, the configuration and
clang-tidy's version. The hash holds no absolute path of the project, so all checkouts share the passes.

Most of a file's time goes to its headers, so a few files of one folder are first checked as one text. If that fails,
for a finding or because two of them use one name, each half is checked in the same way.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from scripts.includes import read_includes

# The compilation database may hold GCC's flags, and the compiler's warnings are the build's business.
# Leaving out the templates that a file never uses, most of them the standard library's, saves a fifth of the time.
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-Wno-error", "-fdelayed-template-parsing"]
TIDY_COMMAND = ["clang-tidy", "--quiet", *(f"--extra-arg={flag}" for flag in EXTRA_FLAGS)]
FILES_IN_A_BATCH = 8


class Unit(NamedTuple):
    source: Path
    flags: tuple[str, ...]


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgewise" / "clang-tidy"


def analysis_flags(command: str) -> tuple[str, ...]:
    """A compile command without its files, and without the precompiled header, which only GCC can read."""
    flags = []
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word in ("-o", "-c", "-include"):
            next(words)
        elif word not in ("-Werror", "-Winvalid-pch", "-fpch-preprocess"):
            flags.append(word)
    return tuple(flags)


def read_units(build: Path, root: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["directory"], entry["file"]).resolve()
        if source.is_relative_to(root) and not source.is_relative_to(build):
            units.append(Unit(source, analysis_flags(entry["command"])))
    return units


def project_files(unit: Unit, root: Path) -> set[Path]:
    """The unit's source and every project header that it includes, directly or not."""
    include_folders = [Path(flag.removeprefix("-I")) for flag in unit.flags if flag.startswith("-I")]
    found = {unit.source}
    pending = [unit.source]
    while pending:
        file = pending.pop()
        for include in read_includes(file):
            candidates = (folder / include.header for folder in [file.parent, *include_folders])
            header = next((candidate.resolve() for candidate in candidates if candidate.is_file()), None)
            if header is not None and header.is_relative_to(root) and header not in found:
                found.add(header)
                pending.append(header)
    return found


def configuration_files(unit: Unit, root: Path) -> set[Path]:
    candidates = (folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(root))
    return {candidate for candidate in candidates if candidate.is_file()}


def cache_key(unit: Unit, root: Path, tidy_version: str) -> str:
    files = project_files(unit, root) | configuration_files(unit, root)
    description = {
        "tool": [tidy_version, *TIDY_COMMAND],
        "flags": [flag.replace(str(root), ".") for flag in unit.flags],
        "files": {str(file.relative_to(root)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files},
    }
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def read_tidy_version() -> str:
    """Only the line with the version: another one names the host's processor."""
    banner = subprocess.run(["clang-tidy", "--version"], capture_output=True, text=True, check=True).stdout
    return next(line.strip() for line in banner.splitlines() if "version" in line)


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    alike = defaultdict(list)
    for unit in units:
        alike[unit.source.parent, unit.source.suffix, unit.flags].append(unit)
    return [
        group[start : start + FILES_IN_A_BATCH]
        for group in alike.values()
        for start in range(0, len(group), FILES_IN_A_BATCH)
    ]


def check_as_one(batch: list[Unit]) -> subprocess.CompletedProcess[str]:
    """The joined text stands in for the first file, as some checks look only at the file that clang-tidy is given."""
    first = batch[0]
    with tempfile.TemporaryDirectory() as scratch:
        joined = Path(scratch, "joined")
        joined.write_bytes(b"\n".join(unit.source.read_bytes() for unit in batch))
        stand_in = {"type": "file", "name": str(first.source), "external-contents": str(joined)}
        overlay = Path(scratch, "overlay.json")
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [stand_in]}))
        command = [*TIDY_COMMAND, f"--vfsoverlay={overlay}", str(first.source), "--", *first.flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def failures_in(batch: list[Unit], pass_markers: dict[Unit, Path]) -> list[Unit]:
    result = check_as_one(batch)
    if result.returncode == 0:
        for unit in batch:
            pass_markers[unit].touch()
        return []
    if len(batch) == 1:
        print(result.stdout + result.stderr, end="", flush=True)
        return batch
    half = len(batch) // 2
    return failures_in(batch[:half], pass_markers) + failures_in(batch[half:], pass_markers)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.run_clang_tidy", description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(), help="the project's folder (default: the current one)")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of compile_commands.json")
    parser.add_argument("--cache", type=Path, default=default_cache(), help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    root = arguments.root.resolve()
    build = arguments.build.resolve()

    units = read_units(build, root)
    if not units:
        parser.error(f"{build}/compile_commands.json lists no source under {root}")
    version = read_tidy_version()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    markers = {unit: arguments.cache / cache_key(unit, root, version) for unit in units}
    changed = [unit for unit in units if not markers[unit].exists()]
    print(f"clang-tidy: checking {len(changed)} of {len(units)} files; the others passed as they are", flush=True)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        checks = [pool.submit(failures_in, batch, markers) for batch in batches_of(changed)]
    failed = [unit for check in checks for unit in check.result()]
    for unit in failed:
        print(f"clang-tidy: {unit.source.relative_to(root)} failed", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks that each folder of src/ includes only the folders below it, as docs/architecture.md lays them out."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from scripts.includes import Include, read_includes

# A folder may include what its row names, and whatever those may include.
USES: dict[str, list[str]] = {
    "base": [],
    "tensor": ["base"],
    "ops": ["tensor"],
    "kernels": ["base"],
    "engine": ["ops"],
    "devices": ["tensor"],
    "runtime": ["engine", "kernels", "devices"],
    "api": ["runtime"],
    "ir": ["ops"],
    "onnx": ["ir"],
    "data": ["onnx"],
    "rewrite": ["ir"],
    "quant": ["rewrite"],
    "targets": ["quant", "engine", "devices", "kernels"],
    "driver": ["targets", "runtime", "onnx", "data"],
    "cli": ["driver"],
}

# The runtime builds alone for a board, so neither it nor anything below it may need these.
HOST_ONLY_LIBRARIES = {
    "JSON": ("nlohmann/",),
    "image": ("png.h", "pngconf.h", "jpeglib.h", "jerror.h", "turbojpeg.h"),
    "zip": ("zip.h", "zipconf.h"),
    "command-line": ("CLI/",),
}

SOURCE_SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".inc"}


def usable_folders(folder: str) -> set[str]:
    usable = {folder}
    for used in USES[folder]:
        usable |= usable_folders(used)
    return usable


def subfolder(path: PurePosixPath) -> str | None:
    """The 'cpu' of targets/cpu/lower.hpp; None for a file directly in its folder."""
    return path.parts[1] if len(path.parts) > 2 else None


def library_problem(source: PurePosixPath, header: str) -> str | None:
    if PurePosixPath(header).parts[0] in USES:
        return "a project header is included with quotes"
    if source.parts[0] in usable_folders("runtime"):
        for kind, prefixes in HOST_ONLY_LIBRARIES.items():
            if header.startswith(prefixes):
                return f"the runtime and the folders below it use no {kind} library"
    return None


def target_problem(source: PurePosixPath, header: PurePosixPath) -> str | None:
    if header.parts[0] == "kernels" and subfolder(header) is not None:
        return "targets see only the kernels' descriptors, which lie directly in kernels/"
    # Files directly in targets/ list the back ends, and so may include them all.
    back_end = subfolder(source)
    if header.parts[0] == "targets" and back_end is not None and subfolder(header) not in (back_end, "common"):
        return "back ends share only targets/common"
    return None


def project_problem(source: PurePosixPath, header: PurePosixPath) -> str | None:
    if len(header.parts) < 2 or header.parts[0] not in USES or ".." in header.parts:
        return 'a project header is included as "folder/file.hpp", relative to src/'
    folder = source.parts[0]
    usable = usable_folders(folder)
    if header.parts[0] not in usable:
        return f"{folder} may use only {', '.join(sorted(usable))}"
    return target_problem(source, header) if folder == "targets" else None


def include_problem(source: PurePosixPath, include: Include) -> str | None:
    if include.is_quoted:
        return project_problem(source, PurePosixPath(include.header))
    return library_problem(source, include.header)


def find_problems(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*")):
        if path.suffix not in SOURCE_SUFFIXES:
            continue
        source = PurePosixPath(path.relative_to(root).as_posix())
        if source.parts[0] not in USES:
            yield f"{path}: lies in no known folder; add its folder to USES in scripts/check_includes.py"
            continue
        for include in read_includes(path):
            if problem := include_problem(source, include):
                yield f"{path}:{include.line}: {include.header}: {problem}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.check_includes", description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path("src"), help="default: src")
    root = parser.parse_args().root
    if not root.is_dir():
        parser.error(f"{root} is not a folder")
    problems = list(find_problems(root))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

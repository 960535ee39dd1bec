"""Finds the #include lines of a C++ file."""

import re
from pathlib import Path
from typing import NamedTuple

INCLUDE_PATTERN = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


class Include(NamedTuple):
    line: int
    header: str
    is_quoted: bool


def read_includes(path: Path) -> list[Include]:
    """Conditional includes count too: the rules hold on every platform."""
    includes = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if match := INCLUDE_PATTERN.match(line):
            includes.append(Include(number, header=match[2], is_quoted=match[1] == '"'))
    return includes

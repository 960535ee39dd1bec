"""Writes docs/operators.md from the operator definitions of the built program."""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx.defs

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "operators.md"

STANDARD_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.preview.training")

# These need no definition of their own.
READ_AS = {"Constant": "a constant", "Upsample": "Resize"}

INTRODUCTION = """\
# Operators

`python -m scripts.document_operators` writes this page from `edgewise operators --json`.

Each operator is read from every opset that defines it. *Since* is the oldest opset in which it is written as itself.
The attributes are those that the definition stores. Any other that the operator has, or once had, is converted on
import or refused by name. A *composite* runs as the simpler operators that define it, on their kernels.
"""

Operator = dict[str, Any]


def list_operators(program: Path) -> list[Operator]:
    result = subprocess.run([program, "operators", "--json"], capture_output=True, text=True, check=True)
    operators: list[Operator] = json.loads(result.stdout)["operators"]
    return operators


def find_missing(operators: list[Operator]) -> dict[str, list[str]]:
    """What the standard has and Edgewise lacks, by domain."""
    known = {(operator["domain"], operator["name"]) for operator in operators} | {("", name) for name in READ_AS}
    standard = {(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas_with_history()}
    missing = defaultdict(list)
    for domain, name in sorted(standard - known):
        if domain in STANDARD_DOMAINS:
            missing[domain].append(name)
    return missing


def title_of(domain: str) -> str:
    return domain or "ai.onnx"


def operator_table(domain: str, operators: list[Operator]) -> str:
    lines = [f"## {title_of(domain)}", "", "| Operator | Since | Composite | Attributes |", "|---|---|---|---|"]
    for operator in operators:
        attributes = ", ".join(f"`{name}`" for name in operator["attributes"])
        composite = "yes" if operator["composite"] else ""
        lines.append(f"| {operator['name']} | {operator['since_opset']} | {composite} | {attributes} |")
    if not domain:
        lines += ["", " ".join(f"{name} is read as {meaning}." for name, meaning in READ_AS.items())]
    return "\n".join(lines) + "\n"


def missing_table(missing: dict[str, list[str]]) -> str:
    lines = ["## Not supported", "", f"Of those in ONNX {onnx.__version__}:", "", "| Domain | Operators |", "|---|---|"]
    lines += [f"| {title_of(domain)} | {', '.join(names)} |" for domain, names in missing.items()]
    return "\n".join(lines) + "\n"


def render(operators: list[Operator]) -> str:
    by_domain = defaultdict(list)
    for operator in operators:
        by_domain[operator["domain"]].append(operator)
    tables = [operator_table(domain, members) for domain, members in by_domain.items()]
    return "\n".join([INTRODUCTION, *tables, missing_table(find_missing(operators))])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.document_operators", description=__doc__)
    parser.add_argument("program", nargs="?", type=Path, default=ROOT / "build" / "bin" / "edgewise")
    PAGE.write_text(render(list_operators(parser.parse_args().program)))


if __name__ == "__main__":
    main()

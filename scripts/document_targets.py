"""Rewrites the table of rules in each vendor's page of docs/, from those of the built program."""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "docs" / f"{family}.md" for family in ("tensorrt", "hailo", "akida")]

START = "<!-- `python -m scripts.document_targets` writes this table. -->\n"
END = "<!-- The table ends here. -->\n"

Json = dict[str, Any]


def list_targets(program: Path, *flags: str) -> list[Json]:
    result = subprocess.run([program, "targets", "--json", *flags], capture_output=True, text=True, check=True)
    targets: list[Json] = json.loads(result.stdout)["targets"]
    return targets


def cells_of(rule: Json) -> tuple[str, ...]:
    repair = rule["repair"]
    remedy = f"{repair['sentence']} *{'Exact' if repair['exact'] else 'Lossy'}.*" if repair else "None."
    # Each release of TensorRT cites the same file of its own branch.
    source = re.sub(r"github\.com/onnx/onnx-tensorrt at [^,]+, \w+\.cpp", "the parser's source", rule["source"])
    source = re.sub(r"github\.com/onnx/onnx-tensorrt at [^,]+, ", "the parser's ", source)
    return f"`{rule['rule']}`", rule["severity"], rule["sentence"], remedy, f"{rule['evidence']}: {source}"


def span_of(versions: list[str]) -> str:
    return versions[0] if len(versions) == 1 else f"{versions[0]} to {versions[-1]}"


def markdown_table(header: list[str], rows: list[tuple[str, ...]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tensorrt_table(targets: list[Json], program: Path) -> str:
    versions: dict[tuple[str, ...], list[str]] = {}
    for target in targets:
        with_dla = list_targets(program, "--target", target["name"], "--dla")[0]["rules"]
        for rule in target["rules"] + [rule for rule in with_dla if rule["rule"].startswith("dla-")]:
            versions.setdefault(cells_of(rule), []).append(target["name"].partition("-")[2])
    rule_order = list(dict.fromkeys(cells[0] for cells in versions))
    rows = [(cells[0], span_of(each), *cells[1:]) for cells, each in versions.items()]
    rows.sort(key=lambda row: rule_order.index(row[0]))
    return markdown_table(["Rule", "Versions", "Is", "What must hold", "Repair", "Rests on"], rows)


def updated(page: Path, program: Path) -> str:
    targets = [target for target in list_targets(program) if target["name"].startswith(page.stem)]
    if len(targets) > 1:
        table = tensorrt_table(targets, program)
    else:
        rows = [cells_of(rule) for rule in targets[0]["rules"]]
        table = markdown_table(["Rule", "Is", "What must hold", "Repair", "Rests on"], rows)
    before, rest = page.read_text().split(START)
    return f"{before}{START}\n{table}\n{END}{rest.split(END)[1]}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.document_targets", description=__doc__)
    parser.add_argument("program", nargs="?", type=Path, default=ROOT / "build" / "bin" / "edgewise")
    program = parser.parse_args().program
    for page in PAGES:
        page.write_text(updated(page, program))


if __name__ == "__main__":
    main()

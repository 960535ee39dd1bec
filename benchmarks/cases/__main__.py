"""Writes the five cases: each a model with calibration samples, an input and its expected outputs."""

import argparse
from collections import Counter
from pathlib import Path

from benchmarks.cases.catalogue import CASE_NAMES, build_case
from benchmarks.cases.writer import write_case


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cases", description=__doc__)
    parser.add_argument("output", type=Path, metavar="OUT_DIR", help="gets one folder for each case")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(CASE_NAMES)} (default: all)")
    arguments = parser.parse_args()
    unknown = [name for name in arguments.names if name not in CASE_NAMES]
    if unknown:
        parser.error(f"no case is named {', '.join(unknown)}; choose from {', '.join(CASE_NAMES)}")

    for name in arguments.names or CASE_NAMES:
        case = build_case(name)
        write_case(case, arguments.output / name)
        operators = Counter(node.op_type for node in case.model.graph.node)
        print(f"{name}: {operators.total()} nodes, {case.macs:,} MACs")
        print(f"  {dict(operators.most_common())}")


if __name__ == "__main__":
    main()

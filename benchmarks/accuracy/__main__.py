"""Prints what int8 costs in accuracy, beside ONNX Runtime's quantizer and NNCF. The corpus is $EDGEWISE_CORPUS."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.accuracy import classifiers, corpus, embeddings, vta

TABLES = {
    "sqnr": corpus.print_sqnr,
    "cosine": embeddings.print_cosines,
    "top1": classifiers.print_top1,
    "cost": classifiers.print_cost,
    "methods": corpus.print_methods,
    "vta": vta.print_vta_top1,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    if not (folder := os.environ.get("EDGEWISE_CORPUS")):
        sys.exit("Set EDGEWISE_CORPUS to a folder that holds models/ and photos/.")
    for table in arguments.tables:
        TABLES[table](Path(folder))
        print(flush=True)


if __name__ == "__main__":
    main()

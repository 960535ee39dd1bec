"""Measures Edgewise beside ONNX Runtime and OpenVINO at batch 1, and prints Markdown tables."""

import argparse
import contextlib
import platform
import sys
from pathlib import Path

from benchmarks.peers import batching, loading, report
from benchmarks.peers.catalogue import NAMES, workloads
from benchmarks.peers.race import RUNTIMES, race
from benchmarks.peers.workload import Workload
from benchmarks.program import edgewise_json

TABLES = ("speed", "loading", "batch")


def measure_model(workload: Workload, arguments: argparse.Namespace) -> report.Measurements:
    print(f"{workload.name}: preparing")
    for runtime in RUNTIMES:
        runtime.prepare(workload)

    model = report.Measurements(workload.name)
    for threads in arguments.threads:
        contestants = [contestant for runtime in RUNTIMES for contestant in runtime.contestants(workload, threads)]
        model.races[threads] = race(contestants, arguments.rounds, arguments.seconds)
        print(f"{workload.name}: with --threads {threads}, the int8 lead is {model.speedup(threads, 'int8'):.2f}")
    if "loading" in arguments.tables:
        model.loading = loading.loading_costs(workload, model.races[arguments.threads[0]])
    if "batch" in arguments.tables and workload.name in batching.BATCHED_MODELS:
        model.ms_per_sample = batching.milliseconds_per_sample(workload, arguments.rounds, arguments.seconds)
    return model


def processor_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def print_report(models: list[report.Measurements], arguments: argparse.Namespace) -> None:
    for threads in arguments.threads:
        report.print_speed(models, threads)
    for threads in arguments.threads:
        if threads > 1 and 1 in arguments.threads:
            report.print_thread_gain(models, threads)
    if "loading" in arguments.tables:
        report.print_loading(models)
        print(f"The stripped runtime has {loading.stripped_runtime_bytes() / 1e6:.2f} MB.\n")
    if "batch" in arguments.tables:
        report.print_batching(models)

    engine = report.our_engine(models[0])
    hardware = f"{processor_name()}, {edgewise_json('bench', engine, '--seconds', 0.01)['isa']}"
    versions = ", ".join(f"{runtime.NAME} {runtime.version()}" for runtime in RUNTIMES)
    print(f"{hardware}; {versions}; the fastest third of {arguments.rounds} interleaved rounds.")
    if arguments.chart:
        report.draw_chart(models, hardware, arguments.chart)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare_peers", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help="speed is always measured")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.1, help="per contestant and round")
    parser.add_argument("--chart", type=Path, help="an .svg or .png file to draw")
    arguments = parser.parse_args()

    # Only the tables go to standard output; NNCF draws its progress bars there.
    with contextlib.redirect_stdout(sys.stderr):
        models = [measure_model(workload, arguments) for workload in workloads(arguments.models)]
    if not models:
        sys.exit("None of these models can be had.")
    print_report(models, arguments)


if __name__ == "__main__":
    main()

"""The results as Markdown tables, and as a chart."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.peers import edgewise_engines
from benchmarks.peers.batching import BATCH
from benchmarks.peers.contestant import Entry
from benchmarks.peers.race import ENTRIES, RUNTIMES, Result, fastest_peer
from benchmarks.program import Cost


@dataclass
class Measurements:
    """Of one model."""

    name: str
    races: dict[int, dict[Entry, Result]] = field(default_factory=dict)  # by threads
    loading: dict[str, Cost] = field(default_factory=dict)  # by runtime
    ms_per_sample: dict[int, float] = field(default_factory=dict)  # by batch size

    def our_ms(self, threads: int, precision: str) -> float:
        return self.races[threads][Entry(edgewise_engines.NAME, precision)].latency_ms

    def speedup(self, threads: int, precision: str) -> float:
        """Our int8 meets the peers' best at any precision, and our float their best float."""
        rivals = ("float", "int8") if precision == "int8" else ("float",)
        return fastest_peer(self.races[threads], rivals).latency_ms / self.our_ms(threads, precision)


def our_engine(model: Measurements) -> Path:
    return next(iter(model.races.values()))[Entry(edgewise_engines.NAME, "int8")].contestant.file


def figure(number: float) -> str:
    return f"{number:.0f}" if number >= 99.95 else f"{number:#.3g}"


def print_table(caption: str, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"{caption}\n")
    print(f"| {' | '.join(titles)} |")
    print("|---|" + "---:|" * (len(titles) - 1))
    for cells in rows:
        print(f"| {' | '.join(cells)} |")
    print()


def print_speed(models: Sequence[Measurements], threads: int) -> None:
    precisions = ("int8", "float")
    rows = []
    for model in models:
        latencies = [figure(model.races[threads][entry].latency_ms) for entry in ENTRIES]
        rows.append([f"`{model.name}`", *latencies, *(f"{model.speedup(threads, each):.2f}" for each in precisions)])
    means = [statistics.geometric_mean(model.speedup(threads, each) for model in models) for each in precisions]
    rows.append(["Geometric mean", *[""] * len(ENTRIES), *(f"**{mean:.2f}**" for mean in means)])
    titles = ["Model", *(f"{entry.runtime} {entry.precision}" for entry in ENTRIES), "Int8 lead", "Float lead"]
    print_table(f"Milliseconds with `--threads {threads}`:", titles, rows)


def print_thread_gain(models: Sequence[Measurements], threads: int) -> None:
    rows = []
    for entry in ENTRIES:
        gains = [model.races[1][entry].latency_ms / model.races[threads][entry].latency_ms for model in models]
        summary = (statistics.geometric_mean(gains), min(gains), max(gains))
        rows.append([f"{entry.runtime} {entry.precision}", *(f"{gain:.2f}" for gain in summary)])
    print_table(f"The gain of {threads} threads over one:", ["Runtime", "Geometric mean", "Least", "Most"], rows)


def print_loading(models: Sequence[Measurements]) -> None:
    names = [runtime.NAME for runtime in RUNTIMES]
    rows = []
    for model in models:
        times = [figure(1000 * model.loading[name].seconds) for name in names]
        peaks = [figure(model.loading[name].peak_bytes / 1e6) for name in names]
        rows.append([f"`{model.name}`", *times, *peaks])
    titles = ["Model", *(f"{name} ms" for name in names), *(f"{name} MB" for name in names)]
    print_table("From loading an int8 model to its first result, and peak memory:", titles, rows)


def print_batching(models: Sequence[Measurements]) -> None:
    rows = [[f"`{model.name}`", *map(figure, model.ms_per_sample.values())] for model in models if model.ms_per_sample]
    print_table("Milliseconds for each sample, in int8 on one thread:", ["Model", "Batch 1", f"Batch {BATCH}"], rows)


def draw_chart(models: Sequence[Measurements], title: str, destination: Path) -> None:
    thread_counts = list(models[0].races)
    ordered = sorted(models, key=lambda model: model.speedup(thread_counts[0], "int8"))
    chart = Figure(figsize=(8, 1.2 + 0.28 * len(models)), layout="constrained")
    axes = chart.subplots()
    height = 0.8 / len(thread_counts)
    for index, threads in enumerate(thread_counts):
        places = [row + 0.4 - height * (index + 0.5) for row in range(len(ordered))]
        leads = [model.speedup(threads, "int8") for model in ordered]
        bars = axes.barh(places, leads, height, label=f"{threads} thread{'s' if threads > 1 else ''}")
        axes.bar_label(bars, fmt="%.2f", fontsize=7, padding=2)
    axes.set_yticks(range(len(ordered)), [model.name for model in ordered])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="Speed of Edgewise int8, where the fastest peer is 1", title=title)
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "edgewise"}):
        chart.savefig(destination, metadata={"Date": None} if destination.suffix == ".svg" else None)

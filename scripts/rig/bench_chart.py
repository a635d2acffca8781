# SPDX-License-Identifier: GPL-2.0
"""Draws the manual's charts: python3 -m rig.bench_chart DIRECTORY TIMES.JSON COUNTS.JSON..."""

import sys
from pathlib import Path

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from . import bench_results, bench_rows, bench_tables
from .bench_results import BYTES, INSTRUCTIONS, WALL, Results

SHOWN = ("one", "reserve", "limit", "heap", "heap-limit", "held-1024", "held-100000",
         "random-100000", "bulk-16", "classic", "dropin", "unzeroed-one")
OURS, THEIRS = "#0b6bcb", "#a8afb8"


def times(results: Results) -> Figure:
    rows = [row for row in bench_rows.ROWS if row.name in bench_rows.MAIN]
    size = bench_rows.USUAL_SIZE
    figure = Figure(figsize=(9.8, 1 + 0.3 * len(rows)), layout="constrained")
    panel = figure.subplots()
    ratios = [results.ratio(WALL, row, row.slab, size) for row in rows]
    bars = panel.barh([row.title for row in rows], ratios, 0.6, color=OURS)
    panel.bar_label(bars, [f"{ratio:.1f}×   " + " against ".join(
        bench_tables.quote(results, WALL, row, name, size) for name in (row.ours, row.slab))
        for row, ratio in zip(rows, ratios)], padding=4, fontsize=8.5)
    panel.axvline(1, color=THEIRS)
    panel.invert_yaxis()
    panel.spines[["top", "right"]].set_visible(False)
    panel.tick_params(left=False)
    panel.margins(x=0.4, y=0.02)
    figure.supxlabel(f"Times faster than kmem_cache, and the nanoseconds of each, for {size} bytes "
                     f"on {results.cpus} CPUs of user-mode Linux {results.release}.", fontsize=9)
    return figure


def counts(results: Results, row: bench_rows.Row) -> list[float]:
    size = row.size or bench_rows.USUAL_SIZE
    return [results.value(INSTRUCTIONS, row, name, size)
            for name in (row.ours, results.rival(INSTRUCTIONS, row, size))]


def instructions(runs: list[Results]) -> Figure:
    rows = [row for row in bench_rows.ROWS if row.name in SHOWN]
    figure = Figure(figsize=(2.6 + 3.6 * len(runs), 5.6), layout="constrained")
    [panels] = figure.subplots(1, len(runs), sharex=True, sharey=True, squeeze=False)
    for panel, results in zip(panels, runs):
        ours, theirs = zip(*(counts(results, row) for row in rows))
        bars = panel.barh([at - 0.2 for at in range(len(rows))], ours, 0.4, color=OURS)
        panel.bar_label(bars, [f"{a:.0f}  ({b / a:.1f}× fewer)" for a, b in zip(ours, theirs)],
                        padding=3, color=OURS, fontsize=8.5, fontweight="bold")
        peers = panel.barh([at + 0.2 for at in range(len(rows))], theirs, 0.4, color=THEIRS)
        panel.bar_label(peers, fmt="%.0f", padding=3, color="#555", fontsize=8.5)
        panel.set_title(f"Linux {results.kernel}")
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(left=False)
        panel.margins(x=0.1, y=0.02)
    panels[0].set_yticks(range(len(rows)), [
        row.title + (f" (vs {row.peer})" if row.peer != "kmem_cache" else "") for row in rows])
    panels[0].invert_yaxis()
    panels[-1].legend([bars, peers], ["objpool", "kmem_cache"], loc="upper right", frameon=False)
    figure.supxlabel(f"Guest instructions for one allocation and free of {bench_rows.USUAL_SIZE} "
                     "bytes (classic test: 1 byte), on Debian's default boot. Fewer is better.",
                     fontsize=9)
    return figure


def compaction(runs: list[Results]) -> Figure:
    figure = Figure(figsize=(2.6 + 3.6 * len(runs), 3.4), layout="constrained")
    [panels] = figure.subplots(1, len(runs), sharey=True, squeeze=False)
    seconds = range(bench_results.LAST_SECOND + 1)
    for panel, results in zip(panels, runs):
        row, size, _ = [*results.bursts()][1]
        for name, colour, width in ((row.peer, THEIRS, 4), (row.ours, OURS, 2)):
            pages = [results.value(BYTES, row, name, size, str(at)) / 4096 for at in seconds]
            panel.step(seconds, pages, where="post", color=colour, linewidth=width, label=name)
            panel.annotate(f"{pages[-1]:,.0f}", (seconds[-1], pages[-1]), xytext=(4, -3),
                           textcoords="offset points", color=OURS if name == row.ours else "#555")
        panel.set_xticks([bench_results.FILL_AT, bench_results.THIN_AT, bench_results.PASSES_AT[0]],
                         ["burst", "19 in 20 freed", "three passes"])
        panel.set_title(f"Linux {results.kernel}")
        panel.spines[["top", "right"]].set_visible(False)
        panel.margins(x=0.1)
    panels[0].set_ylabel("pages held")
    panels[0].legend(loc="lower center", frameon=False)
    figure.supxlabel(f"{row.count:,} objects of {size} bytes, over {seconds[-1]} seconds. "
                     "Slab is shrunk at each pass.", fontsize=9)
    return figure


def draw(directory: Path, timed: Results, *counted: Results) -> None:
    # The same figures give the same file.
    matplotlib.rcParams.update({"svg.hashsalt": "objpool", "svg.fonttype": "none"})
    for name, chart in (("times", times(timed)), ("performance", instructions([*counted])),
                        ("compaction", compaction([*counted]))):
        chart.savefig(directory / f"{name}.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1]), *(bench_results.load(Path(name)) for name in sys.argv[2:]))

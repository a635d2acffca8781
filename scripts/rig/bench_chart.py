# SPDX-License-Identifier: GPL-2.0
"""Draws instruction counts as a chart: python3 -m rig.bench_chart CHART BENCH.JSON..."""

import sys
from pathlib import Path

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]

from . import bench_results, bench_rows
from .bench_results import INSTRUCTIONS, Results

SHOWN = ("one", "reserve", "limit", "heap", "heap-limit", "held-1024", "held-100000",
         "random-100000", "bulk-16", "classic", "dropin", "unzeroed-one")
OURS, THEIRS = "#0b6bcb", "#a8afb8"


def counts(results: Results, row: bench_rows.Row) -> list[float]:
    size = row.size or bench_rows.USUAL_SIZE
    return [results.value(INSTRUCTIONS, row, name, size)
            for name in (row.ours, results.rival(INSTRUCTIONS, row, size))]


def draw(path: Path, runs: list[Results]) -> None:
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
    # The same figures give the same file.
    matplotlib.rcParams.update({"svg.hashsalt": "objpool", "svg.fonttype": "none"})
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(Path(sys.argv[1]), [bench_results.load(Path(name)) for name in sys.argv[2:]])

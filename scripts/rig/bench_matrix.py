# SPDX-License-Identifier: GPL-2.0
"""The tables and the verdicts of the matrix."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from . import bench_cells, host
from .bench_cells import AXES, BOUND, EXCUSES, NOTABLE, Cell
from .bench_counts import Counts
from .bench_tables import Table
from .verdict import Tally

FEW = 60    # a choice of so few cells is shown in full


def grouped(cells: list[Cell], key: Callable[[Cell], str]) -> dict[str, list[Cell]]:
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def by_kind(cells: list[Cell]) -> dict[str, list[Cell]]:
    return grouped(cells, lambda cell: cell.kind.name)


def figure(value: float, digits: int = 0) -> str:
    return f"{value:.{digits}f}" if value < math.inf else "failed"


def failing(counts: Counts, cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if counts.ratio(cell) > bench_cells.bound(cell)]


def every_cell(counts: Counts, cells: list[Cell]) -> Table:
    return Table("The matrix, in guest instructions for each object",
                 ["cell", "objpool", "peer's", "ratio", "peer"],
                 [[str(cell), *map(figure, counts.pair(cell)), figure(counts.ratio(cell), 2),
                   cell.peer.request] for cell in cells], (0, 4))


def summary(counts: Counts, cells: list[Cell]) -> Table:
    lines = []
    for name, group in by_kind(cells).items():
        ratios = [counts.ratio(cell) for cell in group]
        lines.append([name, group[0].kind.peer, str(len(group)), figure(median(ratios), 2),
                      figure(max(ratios), 2), str(sum(ratio > NOTABLE for ratio in ratios)),
                      str(sum(ratio > BOUND for ratio in ratios)),
                      str(len(failing(counts, group)))])
    return Table("The matrix: objpool's instructions over its peer's",
                 ["kind", "peer", "cells", "median", "worst", f"over {NOTABLE}", f"over {BOUND}",
                  "failed"],
                 lines, (0, 1))


def in_common(some: list[Cell], among: list[Cell]) -> str:
    """The words of @some, on each axis where they lack a word that @among has."""
    parts = []
    for axis in AXES:
        own, every = ([word for word in AXES[axis]
                       if any(word in cell.words(axis) for cell in cells)]
                      for cells in (some, among))
        if own != every:
            parts.append(",".join(own))
    return " ".join(parts) or "any"


def notable(counts: Counts, cells: list[Cell]) -> Table:
    """One line for each kind and call that has such cells."""
    lines = []
    for name, group in grouped(cells, lambda cell: f"{cell.kind.name}: {cell.call}").items():
        if over := sorted((cell for cell in group if counts.ratio(cell) > NOTABLE),
                          key=counts.ratio):
            worst = over[-1]
            lines.append([name, f"{len(over)}/{len(group)}", str(len(failing(counts, over))),
                          figure(counts.ratio(worst), 2), "/".join(map(figure, counts.pair(worst))),
                          " ".join(worst[2:]), in_common(over, group)])
    return Table(f"Cells over {NOTABLE} times their peer",
                 ["kind and call", "cells", "failed", "worst", "counts", "the worst is",
                  "all are among"], lines, (0, 5, 6))


def excused(cells: list[Cell]) -> Table:
    used = set(map(bench_cells.excuse, cells))
    return Table(f"Cells that may cost over {BOUND} times their peer", ["cells", "bound", "reason"],
                 [[each.cells, f"{each.bound:g}", each.reason] for each in EXCUSES if each in used],
                 (0, 2))


def tables(counts: Counts, cells: list[Cell]) -> Iterator[Table]:
    yield every_cell(counts, cells) if len(cells) <= FEW else notable(counts, cells)
    yield excused(cells)
    yield summary(counts, cells)


def report(tally: Tally, kernel: str, counts: Counts, cells: list[Cell], path: Path) -> None:
    """Print the tables, write every cell to @path, and count one result for each kind."""
    print("", *(table.text() for table in tables(counts, cells) if table.lines), sep="\n\n")
    path.write_text(every_cell(counts, cells).text() + "\n")
    host.say(f"Wrote {path.relative_to(host.TOP)}")
    for name, group in by_kind(cells).items():
        missed = len(failing(counts, group))
        tally.count(f"{kernel}: matrix, {name}: {missed} of {len(group)} cells", not missed)

# SPDX-License-Identifier: GPL-2.0
"""The corners: paths that are easily made slow, each with a bound of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from . import bench_cells
from .bench_cells import Cell
from .bench_counts import Counts
from .bench_matrix import figure
from .bench_tables import Table
from .verdict import Tally

CROWDS = (1400, 10_000)     # caches that are made through the header
DEAREST_BOUND = 1


class Corner(NamedTuple):
    title: str
    kind: str
    words: str              # those that the cell has besides "task" and "one"
    bound: float            # times the peer
    known: float = 0        # if the bound is out of reach: how far the miss may go before it fails

    @property
    def cell(self) -> Cell:
        [cell] = (cell for cell in bench_cells.pick(f"{self.kind} {self.words} task one")
                  if cell.kind.name == self.kind)
        return cell


def in_both_cgroups(title: str, kind: str, mask: str, bound: float,
                    known: tuple[float, float] = (0, 0)) -> list[Corner]:
    return [Corner(f"{title}, {cgroup} cgroup", kind, f"{mask} alloc 1-node {cgroup}", bound, most)
            for cgroup, most in zip(("root", "child"), known)]


CORNERS = [
    Corner("alloc_node on two nodes, for the local one", "own plain", "local kernel 2-nodes", 0.6),
    Corner("alloc_node for the other one", "own plain", "remote kernel", 1.25),
    Corner("the same through the header", "header plain", "remote kernel", 1.25),
    *in_both_cgroups("slab store over SLAB_ACCOUNT with a reserve",
                     "slab-store account reserve", "kernel", 1.25),
    *in_both_cgroups("slab store over SLAB_ACCOUNT with a limit",
                     "slab-store account limit", "kernel", 1.25),
    # A put without atomic_put may sleep, so each object goes through a list and a worker. With it,
    # the store's own get and put and the inline path's misses already take most of a quarter more.
    *in_both_cgroups("a client's store with __GFP_ACCOUNT", "client-store plain", "charged", 1.25,
                     known=(3, 2)),
    *in_both_cgroups("the same with atomic_put", "client-store atomic-put", "charged", 1.25,
                     known=(1.95, 1.5)),
    *in_both_cgroups("the header with GFP_KERNEL_ACCOUNT", "header plain", "charged", 1.15),
]


class Line(NamedTuple):
    title: str
    ours: float
    peer: float
    ratio: float
    bound: float
    known: float = 0


def cells() -> list[Cell]:
    return [corner.cell for corner in CORNERS]


def lines(counts: Counts) -> Iterator[Line]:
    for corner in CORNERS:
        cell = corner.cell
        yield Line(corner.title, *counts.pair(cell), counts.ratio(cell), corner.bound, corner.known)
    for caches in sorted({caches for _, caches in counts.crowds}):
        ours, slab = counts.crowds["header", caches], counts.crowds["slab", caches]
        ratios = {what: ours[what] / slab[what] for what in ours}
        yield Line(f"the header, the dearest of {caches:,} caches",
                   ours["dearest"], slab["dearest"], ratios.pop("dearest"), DEAREST_BOUND)
        worst = max(ratios, key=ratios.__getitem__)
        yield Line(f"kmalloc() and kfree() beside {caches:,} caches, at the worst size",
                   ours[worst], slab[worst], ratios[worst], bench_cells.BOUND)


def report(tally: Tally, kernel: str, counts: Counts) -> None:
    rows = []
    for line in lines(counts):
        met = line.ratio <= line.bound
        tally.count(f"{kernel}: {line.title}: {figure(line.ratio, 2)} times its peer",
                    met or line.ratio <= line.known)
        verdict = "met" if met else "MISSED"
        if line.known and not met:
            verdict += f"; known, and fails above {line.known:g}"
        rows.append([line.title, figure(line.ours), figure(line.peer), figure(line.ratio, 2),
                     f"{line.bound:g} {verdict}"])
    print("", Table("Corners: one allocation and free, in guest instructions",
                    ["", "objpool", "peer's", "ratio", "at most"], rows).text(), sep="\n")

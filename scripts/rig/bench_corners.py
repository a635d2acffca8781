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

    @property
    def cell(self) -> Cell:
        [cell] = (cell for cell in bench_cells.pick(f"{self.kind} {self.words} task one")
                  if cell.kind.name == self.kind)
        return cell


def in_both_cgroups(title: str, kind: str, mask: str, bound: float) -> list[Corner]:
    return [Corner(f"{title}, {cgroup} cgroup", kind, f"{mask} alloc 1-node {cgroup}", bound)
            for cgroup in ("root", "child")]


CORNERS = [
    Corner("alloc_node on two nodes, for the local one", "own plain", "local kernel 2-nodes", 0.6),
    Corner("alloc_node for the other one", "own plain", "remote kernel", 1.25),
    Corner("the same through the header", "header plain", "remote kernel", 1.25),
    *in_both_cgroups("slab store over SLAB_ACCOUNT with a reserve",
                     "slab-store account reserve", "kernel", 1.25),
    *in_both_cgroups("slab store over SLAB_ACCOUNT with a limit",
                     "slab-store account limit", "kernel", 1.25),
    # These four do not reach 1.25, and their bounds only keep them from getting worse. A put
    # without atomic_put may sleep, so each object goes through a list and a worker. With it, the
    # store's own get and put and the inline path's misses take nearly all of a quarter more.
    Corner("a client's store with __GFP_ACCOUNT, root cgroup", "client-store plain",
           "charged alloc 1-node root", 3),
    Corner("a client's store with __GFP_ACCOUNT, child cgroup", "client-store plain",
           "charged alloc 1-node child", 2),
    Corner("the same with atomic_put, root cgroup", "client-store atomic-put",
           "charged alloc 1-node root", 1.95),
    Corner("the same with atomic_put, child cgroup", "client-store atomic-put",
           "charged alloc 1-node child", 1.5),
    *in_both_cgroups("the header with GFP_KERNEL_ACCOUNT", "header plain", "charged", 1.15),
]


class Line(NamedTuple):
    title: str
    ours: float
    peer: float
    ratio: float
    bound: float


def cells() -> list[Cell]:
    return [corner.cell for corner in CORNERS]


def lines(counts: Counts) -> Iterator[Line]:
    for corner in CORNERS:
        cell = corner.cell
        yield Line(corner.title, *counts.pair(cell), counts.ratio(cell), corner.bound)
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
        tally.count(f"{kernel}: {line.title}: {figure(line.ratio, 2)} times its peer", met)
        rows.append([line.title, figure(line.ours), figure(line.peer), figure(line.ratio, 2),
                     f"{line.bound:g} {'met' if met else 'MISSED'}"])
    print("", Table("Corners: one allocation and free, in guest instructions",
                    ["", "objpool", "peer's", "ratio", "at most"], rows).text(), sep="\n")

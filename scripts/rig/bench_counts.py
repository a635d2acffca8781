# SPDX-License-Identifier: GPL-2.0
"""Boots the guests that count sides of the matrix's cells, and crowds of caches."""

import math
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import host, verdict
from .bench_cells import AXES, Cell, Side
from .guest import Guest
from .kernels import Kernel

ANSWER = re.compile(r"^objpool_matrix: = (-?\d+)$", re.M)
CROWD_ANSWER = re.compile(r"^objpool_matrix: (\w+) (\d+) (\S+) = (\d+)$", re.M)


@dataclass
class Counts:
    """Instructions for each object. A side whose allocation failed has infinity."""

    sides: dict[Side, float] = field(default_factory=dict)
    # By "slab" or "header" and the number of caches, and then by "dearest" or "kmalloc-SIZE".
    crowds: dict[tuple[str, int], dict[str, float]] = field(default_factory=dict)

    def pair(self, cell: Cell) -> tuple[float, float]:
        return self.sides[cell.ours], self.sides[cell.peer]

    def ratio(self, cell: Cell) -> float:
        """Ours over the peer's. A cell fails also if it is the peer that could not be counted."""
        ours, peer = self.pair(cell)
        return ours / peer if 0 < peer < math.inf else math.inf


def boot(kernel: Kernel, files: list[Path], nodes: str, requests: dict[str, list[str]]) -> str:
    """Run one guest, with a file of requests for each name. Return its console."""
    with tempfile.TemporaryDirectory(prefix="objpool-matrix-") as scratch:
        for name, lines in requests.items():
            Path(scratch, name).write_text("".join(f"{line}\n" for line in lines))
        guest = Guest(kernel, "bench/matrix/matrix.sh", [*files, *Path(scratch).iterdir()],
                      cpus=1, nodes=int(nodes[0]), memory=2048, cmdline="init_on_alloc=1",
                      icount=0, timeout=3600, label=nodes)
        console = guest.run(echo=r"\| (  .*)")
    verdict.require_clean(guest, console)
    return console


def count_on(kernel: Kernel, files: list[Path], nodes: str, wanted: list[Side],
             crowds: list[int]) -> Counts:
    """Count those of the @wanted sides that need this number of @nodes."""
    # In the order in which the guest's script takes them.
    groups = {cgroup: [side for side in wanted if (side.nodes, side.cgroup) == (nodes, cgroup)]
              for cgroup in AXES["cgroup"]}
    requests = {cgroup: [side.request for side in sides] for cgroup, sides in groups.items()}
    requests["crowds"] = [f"{allocator} {caches}" for caches in crowds
                          for allocator in ("slab", "header")]
    console = boot(kernel, files, nodes, requests) if any(requests.values()) else ""

    asked = [side for sides in groups.values() for side in sides]
    answers = [int(answer) for answer in ANSWER.findall(console)]
    if len(answers) != len(asked):
        raise host.Failure(f"the guest gave {len(answers)} counts for {len(asked)} requests")
    counts = Counts({side: answer / 100 if answer >= 0 else math.inf
                     for side, answer in zip(asked, answers)})
    for allocator, caches, what, answer in CROWD_ANSWER.findall(console):
        counts.crowds.setdefault((allocator, int(caches)), {})[what] = int(answer) / 100
    return counts


def count(kernel: Kernel, files: list[Path], cells: list[Cell], crowds: list[int]) -> Counts:
    """Cells that have the same peer share its count. Load changes no count, so guests overlap."""
    wanted = list(dict.fromkeys(side for cell in cells for side in (cell.ours, cell.peer)))
    with ThreadPoolExecutor(host.CORES) as pool:
        one = pool.submit(count_on, kernel, files, "1-node", wanted, crowds)
        two = pool.submit(count_on, kernel, files, "2-nodes", wanted, [])
    return Counts(one.result().sides | two.result().sides, one.result().crowds)

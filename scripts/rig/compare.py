# SPDX-License-Identifier: GPL-2.0
"""make compare: the same loads on slab, on objpool and through the drop-in header, side by side."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from . import host, kernels, modules
from .compare_rows import LOADS, Figures, Line, Row, Sides
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally

FIGURE = re.compile(r"^\| figure (\w+) (\S+) (-?\d+)$", re.M)
# What is held to slab: its name in compare.sh, its heading, and the side that it is held to.
SUBJECTS = {"objpool": ("objpool", "slab"), "dropin": ("drop-in", "slab"),
            "dropin_kmalloc": ("drop-in kmalloc()", "kmalloc")}
# The loads about memory that need no call on a cache, and so can run on kmalloc() too
KMALLOC_LOADS = ("blocks", "linger", "flood", "atomic", "emergency", "offline", "free")


@dataclass
class Boot:
    label: str
    loads: tuple[str, ...]          # of compare.sh, in the order in which they run
    cpus: int = 2
    memory: int = 384               # MiB
    nodes: int = 1
    bare_nodes: int = 0
    cmdline: str = ""
    # With a clock that counts instructions, a busy host moves no figure and waiting is free.
    # QEMU cannot run 64 CPUs so.
    icount: int | None = 0
    rest: int = 12                  # seconds for earlier frees to finish, before a weighing
    cx16: bool = False              # see Guest; slab needs it where instructions are compared

    def fitted_to(self, kernel: Kernel) -> "Boot":
        """Before 6.5, x86 cannot start a second CPU under -icount."""
        if kernel.has("HOTPLUG_CORE_SYNC") or self.icount is None:
            return self
        return replace(self, icount=None, rest=3) if self.nodes > 1 else replace(self, cpus=1)


# Zeroing takes the emulator long, so it is off where only memory is weighed.
BOOTS = [
    Boot("weight", ("blocks", "fixed", "survivors", "linger", "meminfo", "shrink", "lives"),
         cmdline="init_on_alloc=0"),
    Boot("pressure", ("flood", "atomic", "emergency", "refill", "shrinker", "oom")),
    Boot("nodes", ("policy", "memoryless", "offline"), cpus=3, memory=1024, nodes=2, bare_nodes=1,
         cmdline="movablecore=640M"),
    Boot("cpus", ("unused",), cpus=64, memory=1024, cmdline="maxcpus=2 init_on_alloc=0",
         icount=None, rest=1),
    Boot("cost", ("free", "waiters", "reserve", "crowd"), cpus=1, memory=512, cx16=True),
    Boot("neighbours", ("slow", "blocked", "realtime", "full"), cpus=1, memory=288,
         cmdline="init_on_alloc=0"),
    Boot("cgroups", ("tenants",), cpus=1, memory=1024, cmdline="init_on_alloc=0"),
    Boot("isolation", ("isolated",), memory=512, cmdline="isolcpus=1", icount=None, rest=1),
]


def rows_of(load: str, subject: str) -> list[Row]:
    if subject.endswith("kmalloc") and load not in KMALLOC_LOADS:
        return []
    return [row for row in LOADS[load] if row.dropin or subject in ("slab", "objpool")]


def build_process(kernel: Kernel) -> Path:
    host.need("gcc", "libc6-dev")
    program = host.BUILD / kernel.name / "process"
    host.output(["gcc", "-static", "-O2", "-Wall", "-Wextra", "-Werror", "-o", program,
                 host.TOP / "tests/compare/process.c"])
    return program


def measure(kernel: Kernel, loads: list[str], tally: Tally) -> dict[str, Figures]:
    files = [*modules.build(kernel, "tests/compare"), build_process(kernel)]
    figures = {side: Figures() for side in ("slab", "kmalloc", *SUBJECTS)}
    for boot in (each.fitted_to(kernel) for each in BOOTS):
        if not (wanted := [name for name in boot.loads if name in loads]):
            continue
        runs = [f"{name}:{side}" for name in wanted for side in figures if rows_of(name, side)]
        env = {"RUNS": " ".join(runs), "REST": str(boot.rest)}
        guest = Guest(kernel, "tests/compare/compare.sh", files, env, cpus=boot.cpus,
                      nodes=boot.nodes, bare_nodes=boot.bare_nodes, memory=boot.memory,
                      cmdline=boot.cmdline, icount=boot.icount, cx16=boot.cx16,
                      label=boot.label, timeout=1500)
        console = guest.run(echo=r"\| (?!figure |Killed)(.*)")
        tally.judge(guest, console)
        for side, name, value in FIGURE.findall(console):
            figures[side].setdefault(name, []).append(int(value))
    return figures


def print_table(heading: str, lines: list[Line]) -> None:
    rows = [("Load", "slab", heading, "Must be", ""),
            *((line.title, line.slab, line.ours, line.must, line.word) for line in lines)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print()
    for row in rows:
        print("  ".join(f"{cell:{align}{width}}"
                        for cell, align, width in zip(row, "<>><<", widths)).rstrip())
    print()


def run(kernel: Kernel, tally: Tally) -> None:
    loads = host.picks("ONLY", "load", LOADS)
    if kernel.arch != "amd64" or not all(map(kernel.has, ("NUMA", "MEMORY_HOTREMOVE"))):
        raise host.Failure("this needs a full x86-64 kernel: try KERNEL=6.12 or KERNEL=7.3")

    figures = measure(kernel, loads, tally)
    for subject, (heading, peer) in SUBJECTS.items():
        sides = Sides(figures[peer], figures[subject])
        lines = [(name, row.judge(sides, subject))
                 for name in loads for row in rows_of(name, subject)]
        for name, line in lines:
            if line.must:
                tally.add(f"{kernel.name}: {heading}: {name}: {line.title}", line.passes)
        if lines:
            print_table(heading, [line for _, line in lines])


def compare(tally: Tally) -> None:
    run(kernels.chosen("6.12"), tally)

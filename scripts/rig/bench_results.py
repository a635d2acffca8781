# SPDX-License-Identifier: GPL-2.0
"""The figures of one run of the benchmark, their verdicts, and their JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import bench_rows
from .bench_rows import Row

INSTRUCTIONS, WALL, BYTES = "instructions", "ns", "bytes"
STAGES = ("full", "churned", "idle")
# The seconds of a burst, as in bench/memory.c. One object in SURVIVAL outlasts it.
FILL_AT, THIN_AT, PASSES_AT, LAST_SECOND, SURVIVAL = 1, 5, (11, 12, 13), 15, 20

# Cores' worth of other work on the host above which wall times mean little.
BUSY = 0.25


class Key(NamedTuple):
    unit: str
    zeroing: bool
    pattern: str
    allocator: str
    size: int


class Figure(NamedTuple):
    median: float
    least: float
    most: float
    spread: float                   # half of what lies between the quartiles of the loads


@dataclass
class Site:
    """One call, as compiled into its caller."""

    name: str
    bytes: int
    locked: list[str]
    masking: list[str]


@dataclass
class Check:
    what: str
    got: float
    bound: float
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.got <= self.bound if self.at_most else self.got >= self.bound


@dataclass
class Results:
    kernel: str
    row_names: list[str]
    sizes: list[int]
    processor: str
    clock: str                  # emulated, KVM or native
    cpus: int                   # of the guest that gives wall times
    release: str = ""
    other_load: float = 0       # the most that the host's other work took during those
    sites: list[Site] = field(default_factory=list)
    figures: dict[Key, Figure] = field(default_factory=dict)

    def cases(self) -> Iterator[tuple[Row, int]]:
        for row in bench_rows.pick(self.row_names):
            if row.name in self.row_names:
                yield from ((row, size) for size in row.sizes(self.sizes))

    def has(self, unit: str) -> bool:
        return any(key.unit == unit for key in self.figures)

    def figure(self, unit: str, row: Row, allocator: str, size: int,
               stage: str = "") -> Figure | None:
        pattern = row.pattern_at(size) + (stage and f":{stage}")
        return self.figures.get(Key(unit, row.zeroing, pattern, allocator, size))

    def value(self, unit: str, row: Row, allocator: str, size: int, stage: str = "") -> float:
        """The figure to quote, or 0. Whatever else a guest runs can only add instructions."""
        figure = self.figure(unit, row, allocator, size, stage)
        if not figure:
            return 0
        return figure.least if unit == INSTRUCTIONS else figure.median

    def ratio(self, unit: str, row: Row, peer: str, size: int, stage: str = "") -> float:
        """The peer's figure over ours, or 0."""
        ours = self.value(unit, row, row.ours, size, stage)
        return ours and self.value(unit, row, peer, size, stage) / ours

    def rival(self, unit: str, row: Row, size: int) -> str:
        """Whom a row is judged against. A merged cache is a kmem_cache too, so the cheaper counts.

        Times are too noisy for that: the lesser of two would be chosen by luck.
        """
        if unit == WALL:
            return row.slab
        if row.peer == "kmem_cache" and 0 < self.value(unit, row, "merged", size) < (
                0.99 * self.value(unit, row, row.peer, size)):
            return "merged"
        return row.peer

    def check(self, unit: str, row: Row, size: int) -> Check | None:
        """The target of a row at a size, if it has one and was measured."""
        what = f"{row.name}, {size} B"
        peer = self.rival(unit, row, size)
        ratio = self.ratio(unit, row, peer, size, "full" if unit == BYTES else "")
        if not ratio:
            return None
        if unit == WALL:
            return Check(f"{what}: times faster than {peer}", ratio,
                         row.wall_target(size, self.clock == "emulated"))
        if unit == BYTES:
            return Check(f"{what}: % more than {peer} when full", 100 / ratio - 100, 2, True)
        if target := row.target_at(self.kernel, size):
            return Check(f"{what}: times fewer instructions than {peer}", ratio, target)
        return None

    def scaling(self) -> Iterator[Check]:
        deep, deeper = bench_rows.pick(["held-100000", "held-1000000"])
        for size in self.sizes:
            before = self.value(INSTRUCTIONS, deep, deep.ours, size)
            after = self.value(INSTRUCTIONS, deeper, deeper.ours, size)
            if before and after:
                yield Check(f"{size} B: % change in instructions from 100,000 to 1,000,000 held",
                            abs(after / before - 1) * 100, 10, True)

    def bursts(self) -> Iterator[tuple[Row, int, int]]:
        """The bursts that were measured, with the size of their objects and their live bytes."""
        for row, size in self.cases():
            if row.kind == "burst" and self.figure(BYTES, row, row.ours, size, "0"):
                yield row, size, row.count // SURVIVAL * size

    def compaction(self) -> Iterator[Check]:
        for row, size, live in self.bursts():
            held = self.value(BYTES, row, row.ours, size, str(PASSES_AT[-1]))
            yield Check(f"{row.name}: times the live bytes after compaction",
                        held / live, 1.25, True)

    def checks(self, units: tuple[str, ...] = (INSTRUCTIONS, WALL, BYTES)) -> list[Check]:
        found = (self.check(unit, row, size) for unit in units for row, size in self.cases())
        return [*filter(None, found), *self.scaling(), *self.compaction()]

    def save(self, path: Path) -> None:
        data = {**vars(self), "sites": [asdict(site) for site in self.sites],
                "figures": [key._asdict() | value._asdict() for key, value in self.figures.items()],
                "targets": [asdict(check) | {"met": check.met} for check in self.checks()]}
        path.write_text(json.dumps(data, indent=1) + "\n")


def load(path: Path) -> Results:
    data = json.loads(path.read_text())
    del data["targets"]
    data["sites"] = [Site(**site) for site in data["sites"]]
    data["figures"] = {Key(*map(entry.get, Key._fields)): Figure(*map(entry.get, Figure._fields))
                       for entry in data["figures"]}
    return Results(**data)

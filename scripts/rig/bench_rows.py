# SPDX-License-Identifier: GPL-2.0
"""What the benchmark compares, and the target of each comparison."""

import re
from dataclasses import dataclass

from . import host

SIZES = (8, 64, 256, 1024, 4096)
USUAL_SIZE = 64
TARGET_SIZE = 256           # instruction targets hold up to this size,
TARGET_KERNELS = ("6.12", "7.3")    # on these kernels
DEEP = 100_000              # holding this many objects takes long
MOST_BYTES = 512 << 20      # that a row may hold
WEIGHED_BYTES = 16 << 20    # that the memory row holds

SLABS = ("merged", "sheaves")
PEERS = (*SLABS, "kmalloc", "mempool", "lib_objpool", "list")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    pattern: str                    # as bench/main.c names them, like the allocators
    target: float | None = None     # times fewer instructions than the peer
    ours: str = "objpool"
    peer: str = "kmem_cache"
    others: tuple[str, ...] = ()
    size: int | None = None         # the only one that it runs at
    zeroing: bool = False           # init_on_alloc

    @property
    def kind(self) -> str:
        return self.pattern.partition("-")[0]

    @property
    def count(self) -> int:
        return int(self.pattern.partition("-")[2] or 1)

    @property
    def label(self) -> str:
        return f"{self.title} ({self.size} B)" if self.size else self.title

    @property
    def smp(self) -> bool:
        return self.kind in ("remote", "parallel")

    @property
    def slab(self) -> str:
        """The peer in wall time."""
        return self.peer if self.peer.startswith("kmem_cache") else "kmem_cache"

    @property
    def wall_target(self) -> float:
        return 2 if self.smp else 1

    def target_at(self, kernel: str, size: int) -> float | None:
        if kernel not in TARGET_KERNELS or size > TARGET_SIZE:
            return None
        if self.zeroing and size != USUAL_SIZE:
            return None
        return 4 if (self.name, kernel) == ("one", "7.3") else self.target

    def pattern_at(self, size: int) -> str:
        if self.kind == "memory":
            return f"memory-{min(WEIGHED_BYTES // size, 1 << 19)}"
        return self.pattern

    def sizes(self, wanted: list[int]) -> list[int]:
        if self.size:
            return [self.size]
        return [size for size in wanted if size * self.count <= MOST_BYTES]

    def allocators(self, size: int, with_others: bool = True) -> list[str]:
        names = [self.ours, self.peer, self.slab]
        if self.peer == "kmem_cache" and self.count < DEEP and self.kind != "memory":
            names.append("merged")
        if with_others and (self.count < DEEP or size in (USUAL_SIZE, self.size)):
            names += self.others
        return list(dict.fromkeys(names))


def counted(kind: str, count: int) -> Row:
    title = {"held": f"{count:,} held", "random": f"{count:,} held, freed at random",
             "bulk": f"bulk of {count:,}"}[kind]
    return Row(f"{kind}-{count}", title, f"{kind}-{count}", 3,
               others=SLABS if kind == "bulk" else PEERS)


def feature(name: str, title: str, target: float, peer: str = "kmem_cache",
            others: tuple[str, ...] = ()) -> list[Row]:
    return [Row(name, title, "one", target, name, peer, others),
            Row(f"{name}-1024", f"{title}, 1,024 held", "held-1024", target, name, peer, others)]


ROWS = [
    Row("one", "one at a time", "one", 4.5, others=PEERS),
    *(counted("held", count) for count in (64, 256, 1024, 4096, 100_000, 1_000_000)),
    *(counted("random", count) for count in (1024, 100_000)),
    *(counted("bulk", count) for count in (16, 256)),
    Row("softirq", "one at a time, in softirq", "softirq", others=PEERS),
    Row("classic", "classic pool test", "classic-100000", 3, others=PEERS, size=1),
    Row("classic-kmalloc", "classic pool test", "classic-100000", 3, peer="kmalloc", size=1),
    *feature("reserve", "with a reserve", 4, "mempool"),
    *feature("limit", "with a limit", 1.5),
    *feature("fixed", "fixed pool", 1.5, others=("lib_objpool",)),
    *feature("heap", "heap", 3, "kmalloc"),
    Row("dropin", "through the drop-in header", "one", 2.5, "dropin"),
    Row("zalloc", "zalloc", "one", ours="zalloc", peer="kmem_cache_zalloc"),
    Row("zeroing", "one at a time, zeroing on", "one", 2, others=("kmalloc",), zeroing=True),
    Row("remote", "freed on another CPU", "remote-256", others=PEERS),
    Row("parallel", "all CPUs, one at a time", "parallel-1", others=PEERS),
    Row("parallel-1024", "all CPUs, 1,024 held each", "parallel-1024", others=PEERS),
    Row("memory", "memory", "memory", others=("sheaves",)),
]


def pick(words: list[str]) -> list[Row]:
    """The rows of these names. A name also picks the rows that add -SOMETHING to it."""
    rows: list[Row] = []
    for word in words:
        found = [row for row in ROWS if f"{row.name}-".startswith(f"{word}-")]
        if not found and (custom := re.fullmatch(r"(held|random|bulk)-([1-9]\d*)", word)):
            found = [counted(custom[1], int(custom[2]))]
        if not found:
            raise host.Failure(f"no row '{word}': there are {', '.join(r.name for r in ROWS)}, "
                               "and held-N, random-N and bulk-N for any N")
        rows += found
    return list(dict.fromkeys(rows))

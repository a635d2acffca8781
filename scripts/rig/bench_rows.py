# SPDX-License-Identifier: GPL-2.0
"""What the benchmark compares, and the target of each comparison."""

import re
from dataclasses import dataclass, replace

from . import host

SIZES = (16, 64, 256, 1024, 4096)
USUAL_SIZE = 64
TYPED_SIZES = (16, 32, 64, 128, 256)    # of the types in bench/typed.c
CONSTANT_SIZES = (16, 64, 256)          # of the calls in bench/kmalloc.h
TARGET_SIZES = range(16, 257)       # targets hold for these sizes,
TARGET_KERNELS = ("6.12", "7.3")    # those for instructions on these kernels
MANY = 1024                 # objects held, which no CPU keeps to itself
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
    zeroing: bool = True            # init_on_alloc, which Debian boots with
    speedup: float | None = None    # times faster than slab, on real CPUs
    goal: float | None = None       # like the target, but only shown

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
    def typed(self) -> bool:
        return self.ours.startswith("typed")

    @property
    def smp(self) -> bool:
        return self.kind in ("remote", "handed", "parallel")

    @property
    def slab(self) -> str:
        """The peer in wall time. The header's is always the same code without it."""
        same_calls = self.peer.startswith("kmem_cache") or self.ours.startswith("dropin")
        return self.peer if same_calls else "kmem_cache"

    def wall_target(self, size: int, emulated: bool) -> float:
        if self.speedup and size in TARGET_SIZES and not emulated:
            # A larger type gains nothing from its size being known.
            return ZEROED["one"].wall_target(size, emulated) if (
                self.typed and size > 128) else self.speedup
        return 2 if self.smp else min(self.target or 1, 1)

    def target_at(self, kernel: str, size: int) -> float | None:
        if kernel not in TARGET_KERNELS or not (self.size or size in TARGET_SIZES):
            return None
        if self.name == "typed":
            if size != USUAL_SIZE:
                return ZEROED["one"].target_at(kernel, size)
            return 4.2 if kernel == "7.3" else self.target
        if self.name in ("one", "zalloc") and size > USUAL_SIZE:
            return 3.1      # both sides spend the same on zeroing, which here is more
        return 3.8 if (self.name, kernel) == ("unzeroed-one", "7.3") else self.target

    def pattern_at(self, size: int) -> str:
        if self.kind == "memory":
            return f"memory-{min(WEIGHED_BYTES // size, 1 << 19)}"
        return self.pattern

    def sizes(self, wanted: list[int]) -> list[int]:
        if self.size:
            return [self.size]
        if self.typed:
            return [size for size in TYPED_SIZES if size in wanted or wanted == [*SIZES]]
        if self.ours.endswith("_constant"):
            return [size for size in CONSTANT_SIZES if size in wanted]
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
    speedup = {"held": 3, "random": 2 if count >= DEEP else 3}.get(kind) if count >= MANY else None
    return Row(f"{kind}-{count}", title, f"{kind}-{count}", 2 if kind == "bulk" else 2.5,
               others=SLABS, speedup=speedup)


def feature(name: str, title: str, target: float, peer: str = "kmem_cache",
            ours: str = "", speedup: float | None = None) -> list[Row]:
    return [Row(name, title, "one", target, ours or name, peer, speedup=speedup),
            Row(f"{name}-1024", f"{title}, 1,024 held", "held-1024", min(target, 2.5),
                ours or name, peer)]


def dropin(name: str, title: str, target: float | None, ours: str, peer: str,
           pattern: str = "one") -> Row:
    return Row(f"dropin-{name}", f"drop-in, {title}", pattern, target, ours, peer)


def dropin_form(name: str, title: str, target: float, peer: str = "") -> list[Row]:
    """Another of slab's calls through the header, with one object held and with many."""
    suffix = name.replace("-", "_")
    sides = f"dropin_{suffix}", peer or f"kmem_cache_{suffix}"
    return [dropin(name, title, target, *sides),
            dropin(f"{name}-1000", f"{title}, 1,000 held", target, *sides, "held-1000")]


def dropin_kmalloc(name: str, title: str, target: float, counts: tuple[int, ...]) -> list[Row]:
    """Calls of the kmalloc() family through the header, with one object held and with more."""
    peer = name.replace("-", "_")
    return [dropin(name, title, target, f"dropin_{peer}", peer),
            *(dropin(f"{name}-{count}", f"{title}, {count:,} held", target, f"dropin_{peer}", peer,
                     f"held-{count}") for count in counts)]


def over_slab_speedup(count: int) -> float:
    """The time target of the header and the slab store, whose objects are slab's."""
    return 2 if count <= MANY else 1.1


def dropin_counted(kind: str, count: int) -> Row:
    row = counted(kind, count)
    target = 1 if count >= DEEP else 1.9 if count == 256 else 2
    return replace(dropin(row.name, row.title, target, "dropin", row.peer, row.pattern),
                   speedup=over_slab_speedup(count))


def store_counted(kind: str, count: int) -> Row:
    row = counted(kind, count)
    return Row(f"store-{row.name}", f"slab store, {row.title}", row.pattern, ours="slab_store",
               speedup=over_slab_speedup(count))


def unzeroed(row: Row, target: float | None, others: tuple[str, ...] = ()) -> Row:
    """@row with init_on_alloc=0. Only there is it fair to run the peers that never zero."""
    return replace(row, name=f"unzeroed-{row.name}", title=f"unzeroed, {row.title}",
                   target=target, others=others, zeroing=False, speedup=None)


ZEROED = {row.name: row for row in (
    Row("one", "one at a time", "one", 3.3, others=SLABS, speedup=3),
    Row("typed", "typed", "one", 4.5, "typed", speedup=4),
    Row("typed-init", "typed, with an init that fills it", "one", None, "typed_init",
        "kmem_cache_init", goal=6),
    Row("zalloc", "zalloc", "one", 3.3, "zalloc", "kmem_cache_zalloc"),
    *feature("reserve", "with a reserve", 4.2, "mempool"),
    *feature("limit", "with a limit", 2.8, speedup=2.5),
    *feature("fixed", "fixed pool", 1.5),
    *feature("heap", "heap", 2.7, "kmalloc"),
    *feature("heap-limit", "heap with a limit", 2.2, "kmalloc", "heap_limit"),
    *(counted("held", count) for count in (64, 256, 1024, 4096, 100_000, 1_000_000)),
    *(counted("random", count) for count in (1024, 100_000)),
    *(counted("bulk", count) for count in (16, 256)),
    Row("rcu", "freed by RCU", "retired-100000", None, "rcu", "kmem_cache_kfree_rcu", speedup=2),
    Row("softirq", "one at a time, in softirq", "softirq", others=SLABS),
    Row("classic", "classic pool test", "classic-100000", 2.4, others=SLABS, size=1),
    Row("classic-kmalloc", "classic pool test", "classic-100000", 2.5, peer="kmalloc", size=1),
    Row("dropin", "through the drop-in", "one", 2, "dropin", speedup=2),
    *(dropin_counted("held", count) for count in (16, 64, 256, 1000, 100_000)),
    *(dropin_counted("random", count) for count in (1000, 100_000)),
    *dropin_form("zalloc", "zalloc", 2),
    *dropin_form("atomic", "GFP_ATOMIC", 2),
    *dropin_form("zalloc-atomic", "zalloc with GFP_ATOMIC", 2),
    *dropin_form("mempool", "a mempool over the cache", 2.5, "mempool"),
    *dropin_form("kfree", "freed with kfree()", 1.8),
    replace(dropin("rcu", "freed with kfree_rcu()", 1.4, "dropin_kfree_rcu",
                   "kmem_cache_kfree_rcu", "retired-1000000"), speedup=1),
    dropin("rcu-burst", "freed with kfree_rcu(), a first burst of 100,000", None,
           "dropin_kfree_rcu", "kmem_cache_kfree_rcu", "retired-100000"),
    *dropin_kmalloc("kmalloc", "kmalloc()", 2, (64, 256, 1000, 10_000)),
    *dropin_kmalloc("kzalloc", "kzalloc()", 2, (1000, 10_000)),
    *dropin_kmalloc("kmalloc-constant", "kmalloc() of a constant size", 2, (1000, 10_000)),
    *dropin_kmalloc("kzalloc-constant", "kzalloc() of a constant size", 2, (1000, 10_000)),
    *dropin_kmalloc("to-core", "kmalloc(), and the core kernel frees", 0.8, (1000,)),
    *dropin_kmalloc("from-core", "kfree() of what the core kernel allocated", 0.8, (1000,)),
    Row("store", "over the slab store", "one", ours="slab_store", speedup=2),
    *(store_counted(kind, count) for kind in ("held", "random") for count in (1000, 100_000)),
    Row("remote", "freed on another CPU", "remote-256", others=SLABS, speedup=2),
    Row("remote-used", "used and freed on another CPU", "handed-256", others=SLABS, speedup=2),
    Row("parallel", "all CPUs, one at a time", "parallel-1", others=SLABS),
    Row("parallel-1024", "all CPUs, 1,024 held each", "parallel-1024", others=SLABS),
    Row("memory", "memory", "memory", others=("sheaves",)),
    *(Row(f"burst-{size}", "a burst, and compaction", "burst-300000", size=size)
      for size in (100, 200, 300)),
)}

ROWS = [
    *ZEROED.values(),
    unzeroed(ZEROED["one"], 4, PEERS),
    *(unzeroed(ZEROED[name], 2.5, PEERS)
      for name in ("held-64", "held-1024", "held-100000", "random-1024", "random-100000")),
    unzeroed(ZEROED["bulk-16"], 2, SLABS),
    unzeroed(ZEROED["bulk-256"], 2.1, SLABS),
    *(unzeroed(ZEROED[name], 2.5) for name in ("reserve", "limit", "heap", "heap-limit")),
    unzeroed(ZEROED["dropin"], 2.35),
    unzeroed(ZEROED["fixed"], 1.45, ("lib_objpool",)),
    *(unzeroed(ZEROED[name], None, PEERS) for name in ("remote", "parallel")),
]

# The ways in, one at a time on the default boot.
HEADLINE = ("one", "typed", "typed-init", "zalloc", "reserve", "limit", "heap", "heap-limit")
# What the manual shows.
MAIN = ("one", "typed", "reserve", "limit", "fixed", "heap", "held-1024", "held-100000",
        "random-100000", "rcu", "dropin", "dropin-held-1000", "dropin-held-100000",
        "dropin-random-100000", "dropin-kmalloc", "dropin-kmalloc-10000", "dropin-mempool",
        "dropin-rcu", "store", "store-held-1000", "store-held-100000", "store-random-100000",
        "remote", "remote-used")
SECOND_NAMES = {"zeroing": "one"}
# What else ROWS= can name.
TABLES = ("matrix", "corners")


def pick(words: list[str]) -> list[Row]:
    """The rows of these names. A name also picks the rows that add -SOMETHING to it."""
    rows: list[Row] = []
    for word in (SECOND_NAMES.get(word, word) for word in words):
        found = [row for row in ROWS if word == "all" or f"{row.name}-".startswith(f"{word}-")
                 or word == "main" and row.name in MAIN]
        if not found and (custom := re.fullmatch(r"(held|random|bulk)-([1-9]\d*)", word)):
            found = [counted(custom[1], int(custom[2]))]
        if not found:
            raise host.Failure(f"no row '{word}': there are {', '.join(r.name for r in ROWS)}, "
                               f"{', '.join(TABLES)}, main, all, "
                               "and held-N, random-N and bulk-N for any N")
        rows += found
    return list(dict.fromkeys(rows))

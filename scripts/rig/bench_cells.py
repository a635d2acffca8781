# SPDX-License-Identifier: GPL-2.0
"""The cells of the matrix: each way to use objpool, and what a user would otherwise call.

A side of a cell is a request to the module in bench/matrix/, whose main.c has the words.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from . import host

BOUND = 1.25        # times its peer, above which a cell fails
NOTABLE = 1.1       # and above which it is listed


class Excuse(NamedTuple):
    cells: str      # words that pick them, as for CELLS=
    bound: float
    reason: str


DIRECT = "a direct cache adds about 170 instructions to its store's calls"
LATER = "the free cannot call the store, so the object goes through a list and a worker"
TWICE = "each object passes through both allocators"

# The cells that are known to miss BOUND, with a bound that only keeps them from getting worse. The
# first entry that picks a cell counts.
EXCUSES = [
    Excuse("client-store charged bulk", 8, LATER + "; and slab has a bulk call"),
    Excuse("client-store charged", 5, LATER),
    Excuse("slab-store page-store charged irqs-off", 3.4, LATER),
    Excuse("slab-store account irqs-off", 3, LATER),
    Excuse("slab-store account bulk nofail", 2.3, "such a bulk call takes the general path"),
    Excuse("slab-store page-store charged", 1.95, DIRECT),
    Excuse("slab-store account", 1.85, DIRECT),
    Excuse("page-store growing", 3.1, TWICE + ", and both zero it"),
    Excuse("page-store rcu", 1.8, "the same, if the cache must grow while it waits for RCU"),
    Excuse("client-store growing", 2.8, TWICE),
    Excuse("slab-store growing", 2.6, TWICE),
    Excuse("client-store rcu", 1.7, TWICE),
    Excuse("header charged growing", 1.95, "calls take the slow path until the cache is direct"),
    Excuse("header growing", 1.5, "each call misses the magazine, and is then slab's"),
    Excuse("header rcu", 1.5, "without a batch, the call is checked and is then the kernel's"),
    Excuse("header kfree charged", 1.4, "the free must find the object's cache twice"),
    Excuse("page-store remote", 1.45, "a page of another node is looked up in full"),
    Excuse("own remote growing", 1.45, "a refill for another node takes only 8 objects"),
    Excuse("own near-limit local remote bulk", 1.7, "a loan takes the lock for every 12 objects"),
    Excuse("heap large account softirq", 1.9, "the heap charges a cgroup, and kvmalloc() none"),
    Excuse("heap large limit", 1.45, "a large object takes the limit's lock twice"),
]


@dataclass(frozen=True)
class Kind:
    """A kind of pool, and its peer. Each is the name of an allocator, and then its traits."""

    name: str
    peer: str

    @property
    def way(self) -> str:
        return self.name.split()[0]

    @property
    def traits(self) -> list[str]:
        return self.name.split()[1:]


KINDS = [
    Kind("own plain", "slab"),
    Kind("own ctor", "slab ctor"),
    Kind("own typesafe", "slab typesafe"),
    Kind("own account", "slab account"),
    Kind("own reserve", "slab mempool"),
    Kind("own limit", "slab mempool"),
    Kind("own near-limit", "slab mempool"),
    Kind("own fixed", "slab mempool"),
    Kind("heap plain", "kmalloc"),
    Kind("heap limit", "kmalloc"),
    Kind("heap account", "kmalloc"),
    Kind("heap large", "kmalloc large"),
    Kind("heap large limit", "kmalloc large"),
    Kind("heap large account", "kmalloc large"),
    Kind("slab-store plain", "slab"),
    Kind("slab-store reserve", "slab mempool"),
    Kind("slab-store limit", "slab mempool"),
    Kind("slab-store account", "slab account"),
    Kind("slab-store account reserve", "slab account mempool"),
    Kind("slab-store account limit", "slab account mempool"),
    Kind("page-store plain", "page"),
    Kind("page-store reserve", "page mempool"),
    Kind("client-store plain", "slab mempool client"),
    Kind("client-store reserve", "slab mempool client"),
    Kind("client-store atomic-put", "slab mempool client"),
    Kind("client-store opaque", "slab mempool client"),
    Kind("header plain", "slab"),
    Kind("header ctor", "slab ctor"),
    Kind("header account", "slab account"),
    Kind("header mempool", "slab mempool"),
]

CACHE_CALLS = ("alloc", "typed", "local", "remote", "interruptible", "bulk", "rcu")
HEADER_CALLS = ("alloc", "local", "remote", "bulk", "rcu", "kfree", "lru")
SLEEPING_MASKS = ("kernel", "noio", "nofail")
# These are added to GFP_KERNEL in a task, and elsewhere to GFP_ATOMIC.
ADDED_MASKS = ("zeroed", "charged", "highmem", "nofail")

# The words of each of a cell's fields, after its kind.
AXES = {
    "call": tuple(dict.fromkeys(CACHE_CALLS + HEADER_CALLS)),
    "mask": ("kernel", "atomic", "noio", "nowait", *ADDED_MASKS),
    "context": ("task", "softirq", "irqs-off"),
    "pattern": ("one", "many", "growing"),
    "nodes": ("1-node", "2-nodes"),
    "cgroup": ("child", "root"),
}
WORDS = {"way": tuple(dict.fromkeys(kind.way for kind in KINDS)),
         "trait": tuple(dict.fromkeys(trait for kind in KINDS for trait in kind.traits)), **AXES}


class Side(NamedTuple):
    nodes: str
    cgroup: str
    request: str


class Cell(NamedTuple):
    kind: Kind
    call: str
    mask: str
    context: str
    pattern: str
    nodes: str
    cgroup: str

    def __str__(self) -> str:
        return " ".join([self.kind.name, *self[1:]])

    def words(self, axis: str) -> list[str]:
        if axis == "trait":
            return self.kind.traits
        return [self.kind.way if axis == "way" else getattr(self, axis)]

    def has_call(self) -> bool:
        way = self.kind.way
        if way == "heap" or "mempool" in self.kind.traits:
            return self.call == "alloc"
        if self.call == "remote":       # a client's store has no nodes
            return self.nodes == "2-nodes" and way != "client-store"
        return self.call in (HEADER_CALLS if way == "header" else CACHE_CALLS)

    def has_mask(self) -> bool:
        way, traits = self.kind.way, self.kind.traits
        if self.mask == "zeroed":
            return "ctor" not in traits and "opaque" not in traits
        if self.mask == "charged":      # own pages are charged by a flag, not by the mask
            return way not in ("own", "heap") or "account" in traits
        if self.mask == "highmem":
            return way in ("page-store", "client-store")
        return self.context == "task" or self.mask not in SLEEPING_MASKS

    def exists(self) -> bool:
        """False if either side would be an error, or the cell would only repeat another."""
        traits = self.kind.traits
        if self.context == "irqs-off" and (
                "large" in traits or (self.kind.way, self.call) == ("header", "bulk")):
            return False                # kvfree() and slab's bulk calls need interrupts on
        if self.pattern == "growing" and self.call in ("rcu", "kfree"):
            return False                # it counts no frees
        charges = self.mask == "charged" or "account" in traits
        if self.cgroup == "root" and (not charges or self.context == "softirq"):
            return False                # a softirq is in no cgroup
        return self.has_call() and self.has_mask()

    def side(self, pool: str, call: str, added: list[str]) -> Side:
        allocator, *traits = pool.split()
        base = self.mask
        if base in ADDED_MASKS:
            base = "kernel" if self.context == "task" else "atomic"
        if "mempool" in traits:
            call = "pooled-memset" if "zeroed" in added else "pooled"
            added = [word for word in added if word != "zeroed"]
        elif call in ("local", "remote"):
            call, added = "node", [*added, call]
        return Side(self.nodes, self.cgroup, " ".join(
            [allocator, call, self.context, self.pattern, base, *added, *traits]))

    @property
    def added(self) -> list[str]:
        return [self.mask] if self.mask in ADDED_MASKS else []

    @property
    def ours(self) -> Side:
        return self.side(self.kind.name, self.call, self.added)

    @property
    def peer(self) -> Side:
        pool, added = self.kind.peer.split(), self.added
        call = "alloc" if self.call in ("typed", "interruptible") else self.call
        if call != "alloc":             # a mempool has no such call, but what is under it has
            pool = [word for word in pool if word not in ("mempool", "client")]
        if pool[0] == "slab" and "client" not in pool and added == ["highmem"]:
            added = []                  # slab would warn
        if pool[0] == "slab" and (call, self.context) == ("bulk", "irqs-off"):
            call = "singly"
        if pool[0] == "kmalloc":
            call = "kvmalloc" if "large" in pool else call
            if "account" in self.kind.traits and added != ["charged"]:
                added = [*added, "charged"]
        return self.side(" ".join(pool), call, added)


class Choice:
    """The cells that some words pick. Words of one axis add cells, and another axis narrows."""

    def __init__(self, text: str) -> None:
        self.wanted: dict[str, set[str]] = {}
        for word in text.lower().replace("_", "-").replace(",", " ").split():
            axis = next((axis for axis, known in WORDS.items() if word in known), None)
            if not axis:
                raise host.Failure("\n".join([f"no cell has the word '{word}'. There are:", *(
                    f"  {axis + ':':9}{', '.join(known)}" for axis, known in WORDS.items())]))
            self.wanted.setdefault(axis, set()).add(word)

    def __contains__(self, cell: Cell) -> bool:
        return all(not words.isdisjoint(cell.words(axis)) for axis, words in self.wanted.items())


@cache
def choice(text: str) -> Choice:
    return Choice(text)


@cache
def all_cells() -> list[Cell]:
    cells = (Cell(kind, *fields) for kind in KINDS for fields in product(*AXES.values()))
    return [cell for cell in cells if cell.exists()]


def pick(text: str) -> list[Cell]:
    cells = [cell for cell in all_cells() if cell in choice(text)]
    if not cells:
        raise host.Failure(f"no cell has all of '{text}': it would be an error on one side, "
                           "or the same as another cell")
    return cells


def excuse(cell: Cell) -> Excuse | None:
    return next((each for each in EXCUSES if cell in choice(each.cells)), None)


def bound(cell: Cell) -> float:
    known = excuse(cell)
    return known.bound if known else BOUND

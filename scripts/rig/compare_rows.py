# SPDX-License-Identifier: GPL-2.0
"""The rows of make compare: which figures of tests/compare/compare.sh, and what they must be."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

KIB = 1024


class Figures(dict[str, list[int]]):
    """One side's figures by name, with a value for each run."""


class Sides(NamedTuple):
    slab: Figures
    ours: Figures


class Unit(NamedTuple):
    suffix: str = ""
    divisor: int = 1
    decimals: int = 0

    def show(self, value: float) -> str:
        return f"{value / self.divisor:,.{self.decimals}f}{self.suffix}"


COUNT = Unit()
PERCENT = Unit("%")
MILLIONS = Unit("M", 10**6, 1)
IN_MS = Unit(" ms")
NS_AS_MS = Unit(" ms", 10**6, 3)
BYTES_AS_KIB = Unit(" KiB", KIB, 1)
IN_KIB = Unit(" KiB")
KIB_AS_MIB = Unit(" MiB", KIB, 1)


class Rule(NamedTuple):
    text: str
    holds: Callable[[float, float, Sides], bool]    # of slab's figure, ours, and all the others


def at_most(bound: float, text: str) -> Rule:
    return Rule(text, lambda slab, ours, _: ours <= bound)


def at_most_slab(factor: float, plus: float = 0, plus_text: str = "") -> Rule:
    text = "at most slab" if factor == 1 else f"at most {factor:g} x slab"
    return Rule(f"{text} + {plus_text or plus}" if plus else text,
                lambda slab, ours, _: ours <= factor * slab + plus)


def at_least_slab(factor: float) -> Rule:
    """If slab got nothing, the load has not done what it is for."""
    return Rule(f"at least {factor:g} x slab", lambda slab, ours, _: ours >= factor * slab > 0)


NONE = at_most(0, "none")
# Slab can be late with a TYPESAFE cache's pages, and its client then keeps nothing.
KEEPS_AS_MUCH = Rule("0.75 x slab, 0.5 x its plain cache", lambda slab, ours, sides:
                     ours >= max(0.75 * slab, 0.5 * mean(sides.slab["shrinker-kept-plain"])))
AS_SLAB = Rule("slab's, within 10%", lambda slab, ours, _: abs(ours - slab) < slab / 10)


class Line(NamedTuple):
    title: str
    slab: str
    ours: str
    must: str
    word: str
    passes: bool


@dataclass
class Row:
    title: str
    figure: str                     # with a "*" at the end: the worst beside slab's of all those
    unit: Unit
    rule: Rule | None               # None: shown, and not judged
    over_runs: Callable[[list[int]], float] = max
    dropin: bool = True             # it applies to the header too
    # The header is known to miss the rule: that is shown, and fails only if it breaks this too.
    dropin_ceiling: Rule | None = None
    kmalloc_ceiling: Rule | None = None     # the same for kmalloc() through the header

    def values(self, sides: Sides, name: str) -> tuple[float, float]:
        return self.over_runs(sides.slab[name]), self.over_runs(sides.ours[name])

    def pick(self, sides: Sides) -> str:
        def ratio(name: str) -> float:
            slab, ours = self.values(sides, name)
            return ours / max(slab, 1)

        if not self.figure.endswith("*"):
            return self.figure
        return max((name for name in sides.slab if name.startswith(self.figure[:-1])),
                   key=ratio, default=self.figure)

    def judge(self, sides: Sides, subject: str) -> Line:
        ceiling = {"dropin": self.dropin_ceiling,
                   "dropin_kmalloc": self.kmalloc_ceiling}.get(subject)
        must = self.rule.text if self.rule else ""
        try:
            name = self.pick(sides)
            slab, ours = self.values(sides, name)
            met = not self.rule or self.rule.holds(slab, ours, sides)
            excused = bool(ceiling and ceiling.holds(slab, ours, sides))
        except KeyError:
            return Line(self.title.format("?"), "?", "?", must, "NO FIGURE", False)

        word = "" if not self.rule else "met" if met else "MISSED"
        if ceiling and not met:
            word += f" (known; {'held to' if excused else 'but not even'} {ceiling.text})"
        return Line(self.title.format(name.rpartition("-")[2]), self.unit.show(slab),
                    self.unit.show(ours), must, word, met or excused)


def one_cache_more(slab: float, ours: float, sides: Sides) -> bool:
    heap, cache = sides.ours["unused-heap"][0], sides.ours["used-plain"][0]
    return ours <= min(heap, 32 * KIB) + 1.25 * cache + 2 * KIB


KINDS = {"plain": "plain", "dtor": "dtor", "typesafe": "TYPESAFE"}
# The most MiB that an RCU flood may take, by its gfp mask: about twice the measured peaks.
FLOOD_MIB = {"kernel": 12, "atomic": 16}

LOADS: dict[str, list[Row]] = {
    "refill": [
        Row(f"Fill a {KINDS[kind]} cache, free it, start a process: kills in 4",
            f"refill-{kind}", COUNT, NONE, sum)
        for kind in ("dtor", "typesafe")],
    "shrinker": [row for kind, name in KINDS.items() for row in (
        Row(f"A client's shrinker frees a {name} cache: kills in 3",
            f"shrinker-kills-{kind}", COUNT, NONE, sum),
        Row(f"... objects that the {name} client keeps",
            f"shrinker-kept-{kind}", PERCENT, KEEPS_AS_MUCH, mean))],
    "flood": [
        *(Row(title, f"flood-{gfp}-{kind}", KIB_AS_MIB, at_most(mib * KIB, f"at most {mib} MiB"),
              dropin=kind == "plain")
          for gfp, mib in FLOOD_MIB.items() for kind, title in (
              ("plain", f"4 threads allocate with GFP_{gfp.upper()} and free by RCU: peak of 4"),
              ("skipping", "... under a limit that skips retired objects"))),
        Row("... allocations that fail", "flood-failures", COUNT, at_most_slab(1), sum)],
    "atomic": [
        Row("Free 100 MiB, and ask for it with GFP_ATOMIC", "atomic-0", KIB_AS_MIB,
            at_least_slab(0.9)),
        Row("... after 6 such bursts", "atomic-6", KIB_AS_MIB, at_least_slab(0.9))],
    "survivors": [
        Row("1 in 500 survives, shrink: {} bytes", "survivors-192", IN_KIB, at_most_slab(1.25)),
        Row("... the worst of 18 sizes: {} bytes", "survivors-*", IN_KIB, at_most_slab(1.25))],
    "linger": [
        Row("A burst freed at random, 10 s of light use: {} bytes", f"linger-{size}", IN_KIB,
            at_most(2 * KIB, "at most 2 MiB")) for size in (192, 2048, 16384)],
    "blocks": [
        Row("A cache grows to most of memory: blocks of order {} left", f"blocks-{order}", COUNT,
            at_least_slab(0.75)) for order in (3, 9)],
    "emergency": [
        Row("Memory exhausted: reserves that PF_MEMALLOC gets as objects", "memalloc", PERCENT,
            at_least_slab(0.8)),
        Row("... objects for __GFP_NOFAIL, of 200", "nofail", COUNT, at_least_slab(1))],
    "policy": [
        Row("A task is bound to the other node: objects there", "policy", PERCENT,
            Rule("at least 95%", lambda slab, ours, _: ours >= 95),
            dropin_ceiling=Rule("slab's", lambda slab, ours, _: ours >= slab))],
    "memoryless": [
        Row("A CPU on a node without memory: held", "memoryless", IN_KIB, at_most_slab(1.25))],
    "offline": [
        Row("A memory block goes offline: an empty cache still holds", "offline", IN_KIB,
            at_most_slab(1, 64, "64 KiB"))],
    "unused": [
        Row("64 possible CPUs: an unused cache", "unused-plain", BYTES_AS_KIB,
            at_most(16 * KIB, "at most 16 KiB"),
            dropin_ceiling=at_most_slab(1, 11 * KIB, "11 KiB")),
        Row("... with a limit", "unused-limit", BYTES_AS_KIB, at_most(16 * KIB, "at most 16 KiB"),
            dropin=False),
        Row("... a cache with one object", "used-plain", BYTES_AS_KIB, None),
        Row("... an unused heap (kmalloc)", "unused-heap", BYTES_AS_KIB,
            at_most(32 * KIB, "at most 32 KiB"), dropin=False),
        Row("... a heap with one object", "used-heap", BYTES_AS_KIB,
            Rule("about those two together", one_cache_more), dropin=False)],
    # A small pool costs a page, so a mempool wins. The bound keeps that cost from growing.
    "fixed": [
        Row("500 fixed pools of 16 x 64 bytes (mempool): each", "fixed", BYTES_AS_KIB,
            at_most(13 * KIB, "at most 13 KiB"), dropin=False),
        Row("... if each mempool has its own kmem_cache", "fixed,private", BYTES_AS_KIB, None,
            dropin=False)],
    "shrink": [
        Row("Shrink 300 used caches: each", "shrink", NS_AS_MS, at_most(10**6 - 1, "under 1 ms"))],
    # The header's destroy always calls rcu_barrier(), which here means a grace period each.
    "lives": [
        Row("Create, use and destroy 300 caches in a row", "lives", NS_AS_MS, at_most_slab(3),
            min, dropin_ceiling=at_most(300 * 30 * 10**6, "30 ms each"))],
    "crowd": [
        Row("10,000 caches in light use: interrupts a second", "crowd-interrupts", COUNT,
            at_most_slab(1.25, 10)),
        Row("... instructions to stream 256 MiB through reclaim", "crowd-reclaim", MILLIONS,
            at_most_slab(1.1))],
    # A kfree() that is passed on to slab costs what slab's does.
    "free": [
        Row(f"The dearest free, {how}{', with a limit' * (kind == 'limit')}: instructions",
            f"free-{kind}-{order}", COUNT, at_most(12_000, "at most 12,000"),
            dropin=kind == "plain", kmalloc_ceiling=at_most_slab(1))
        for kind in ("plain", "limit")
        for order, how in (("ordered", "in order"), ("random", "at random"))],
    "waiters": [
        Row("1,000 waiters on one reserve (mempool): instructions", "waiters", MILLIONS,
            at_most_slab(1), min, dropin=False)],
    # The kernel's own vmalloc() and vfree() of an array that large take about 330,000.
    "reserve": [
        Row("Resize a reserve of 10^7 (mempool: 500,000): instructions with interrupts off",
            "reserve", COUNT, at_most(500_000, "at most 500,000"), dropin=False)],
    "slow": [
        Row("64 MiB are freed whose {} sleeps 1 ms: stream 600 MiB through reclaim",
            f"slow-{kind}", IN_MS, at_most_slab(2), dropin=False) for kind in ("dtor", "put")],
    "blocked": [
        Row("One dtor blocks, another cache frees 146 MiB, a process needs 120: kills", "blocked",
            COUNT, NONE, dropin=False)],
    "realtime": [
        Row("SCHED_FIFO frees with interrupts off to a direct cache: GFP_ATOMIC failures",
            "realtime-direct", COUNT, NONE, dropin=False),
        Row("... over a client's store", "realtime-put", COUNT, NONE, dropin=False),
        *(Row("... frees 140 MiB, {} at a time, and asks the page allocator for them",
              f"realtime-burst-{section}", KIB_AS_MIB, at_least_slab(0.9))
          for section in (1, 10000))],
    "full": [
        Row("GFP_ATOMIC grows a charged cache in a cgroup full of clean pages: failures", "full",
            COUNT, at_most_slab(1), dropin=False)],
    "tenants": [
        Row("A charged cache in each of 4,000 cgroups", "tenants", KIB_AS_MIB, at_most_slab(1.5),
            dropin=False),
        Row("... cgroups that stay dying when they are removed", "tenants-dying", COUNT,
            at_most_slab(1), dropin=False)],
    "isolated": [
        Row("100,000 RCU frees: IPIs to an isolated CPU", "isolated", COUNT, NONE)],
    "meminfo": [
        Row("32 MiB of objects in /proc/meminfo: {}", f"meminfo-{line}", KIB_AS_MIB, AS_SLAB)
        for line in ("Slab", "SUnreclaim", "SReclaimable")],
    "oom": [
        Row("The OOM killer runs: lines that name the largest cache", "oom-named", COUNT,
            Rule("at least 1", lambda slab, ours, _: ours >= 1))],
}

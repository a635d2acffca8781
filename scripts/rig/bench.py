# SPDX-License-Identifier: GPL-2.0
"""make bench: boots the guests that the chosen rows need, and reports what they measure."""

import os
import re
import resource
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple

from . import (bench_cells, bench_corners, bench_counts, bench_matrix, bench_rows, bench_sites,
               bench_tables, host, kernels, modules, verdict)
from .bench_cells import Cell
from .bench_results import BYTES, INSTRUCTIONS, WALL, Figure, Key, Results
from .bench_rows import DEEP, Row
from .guest import Guest
from .host import enabled, words
from .verdict import Tally

FIGURE = re.compile(
    r"^objpool_bench: (\S+) (\w+) (\d+): ([\d.]+) (ns|bytes) \(([\d.]+) to ([\d.]+)\)$", re.M)
FILTERS = ("ROWS", "SIZES")
MOST_CPUS = {"emulated": 4, "native": 64, "KVM": 255}


def chosen_sizes(usual: Sequence[int]) -> list[int]:
    for word in words("SIZES"):
        if not word.isdecimal() or not 1 <= int(word) <= 65536:
            raise host.Failure(f"SIZES: '{word}' is not a number of bytes from 1 to 65536")
    return sorted({int(word) for word in words("SIZES")} or usual)


class Sampling(NamedTuple):
    loads: int
    parameters: str


def sampling(unit: str, row: Row) -> Sampling:
    """Counts repeat, so a few short samples do. Times need more, and longer.

    A host's speed drifts, so each load gives one time and the allocators take turns.
    """
    if unit == INSTRUCTIONS and row.ours.endswith("from_core"):
        # Objects flow one way here, and it takes up to 25,000 until the cache passes them by.
        return Sampling(1, "runs=3 sample_us=10000")
    if unit == INSTRUCTIONS:
        return Sampling(1, f"runs={2 if row.count >= DEEP else 3} sample_us=1000")
    if row.kind == "retired":       # the grace periods at its end must be a small part
        return Sampling(5, "runs=1 sample_us=1000000")
    return Sampling(5 if row.count > DEEP else 21,
                    f"runs=1 sample_us={20_000 if row.smp else 5000}")


def plan(unit: str, cases: list[tuple[Row, int]]) -> str:
    """Lines of a number of loads and their parameters. Rows share what they have in common."""
    wanted: dict[tuple[str, Sampling], dict[int, dict[str, None]]] = {}
    for row, size in cases:
        sizes = wanted.setdefault((row.pattern_at(size), sampling(unit, row)), {})
        sizes.setdefault(size, {}).update(dict.fromkeys(row.allocators(size, enabled("PEERS"))))
    loads: dict[tuple[str, str, Sampling], list[str]] = {}
    for (pattern, how), sizes in wanted.items():
        for size, names in sizes.items():
            loads.setdefault((pattern, ",".join(names), how), []).append(str(size))
    return "\n".join(f"{how.loads} patterns={pattern} sizes={','.join(sizes)} "
                     f"allocators={names} {how.parameters}"
                     for (pattern, names, how), sizes in loads.items())


def together(loads: list[list[float]]) -> Figure:
    medians, leasts, mosts = zip(*loads)
    # quantiles() needs two values, and a count has one load.
    low, middle, high = quantiles(medians * 2, method="inclusive")
    return Figure(middle, min(leasts), max(mosts), (high - low) / 2)


def figures(console: str, unit: str, zeroing: bool) -> dict[Key, Figure]:
    """What the module logged, with the loads of each case taken together."""
    loads: dict[Key, list[list[float]]] = {}
    for pattern, allocator, size, middle, what, least, most in FIGURE.findall(console):
        key = Key(BYTES if what == BYTES else unit, zeroing, pattern, allocator, int(size))
        loads.setdefault(key, []).append([float(middle), float(least), float(most)])
    return {key: together(each) for key, each in loads.items()}


def others_cpu_seconds() -> float:
    """The CPU time that this machine has spent on anything but our children."""
    user, nice, system, _, _, irq, softirq, steal = map(
        int, Path("/proc/stat").read_text().split()[1:9])
    ours = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ((user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK")
            - ours.ru_utime - ours.ru_stime)


def measure(results: Results, kernel: kernels.Kernel, files: list[Path], unit: str,
            zeroing: bool) -> None:
    """One boot. Memory is weighed where instructions are counted, as waiting is free there."""
    counting = unit == INSTRUCTIONS
    cpus = 1 if counting else results.cpus
    cases = [(row, size) for row, size in results.cases()
             if row.zeroing == zeroing and (cpus > 1 or not row.smp)
             and (counting or row.kind not in ("memory", "burst"))]
    if not cases:
        return
    guest = Guest(kernel, "bench/bench.sh", files,
                  {"PLAN": plan(unit, cases), "SETTLE": "15" if counting else "2"},
                  cpus=cpus, nodes=1, memory=2048 + 16 * (cpus - 1),
                  cmdline=f"init_on_alloc={zeroing:d}", icount=0 if counting else None,
                  timeout=3600,
                  label=("count" if counting else "wall") + "-unzeroed" * (not zeroing))
    guest.cmdline += " huge_pages" * (kernel.arch == "um")
    start, others = time.monotonic(), others_cpu_seconds()
    console = guest.run(echo=r"\| (  .*)")
    if not counting:
        load = (others_cpu_seconds() - others) / (time.monotonic() - start)
        results.other_load = max(results.other_load, round(load, 2))
    verdict.require_clean(guest, console)
    if small := re.search(r"the host gave no huge pages.*", console):
        host.say(f"Rows with many objects held include extra TLB misses, as {small[0]}")
    if f"init_on_alloc={zeroing:d}" not in re.findall(r"CPUs and (\S+)", console):
        raise host.Failure(f"the kernel did not take init_on_alloc={zeroing:d}: see {guest.log}")
    [results.release] = re.findall(r"^\| release (.*)", console, re.M)
    results.figures |= figures(console, unit, zeroing)


def processor() -> str:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{name[1] if name else os.uname().machine}, {os.cpu_count()} cores"


def wall_cpus(kernel: kernels.Kernel, clock: str) -> int:
    """A guest CPU without a core of its own would measure the host's scheduler."""
    return min(host.CORES, MOST_CPUS[clock]) if kernel.has("SMP") else 1


def run(tally: Tally, kernel: kernels.Kernel, units: list[str], rows: list[Row],
        sizes: list[int]) -> bool:
    """Measure and report. Return whether there was anything to measure."""
    # To time every row takes half an hour.
    rows = rows or [row for row in bench_rows.ROWS
                    if INSTRUCTIONS in units or row.name in bench_rows.MAIN]
    clock = ("native" if kernel.arch == "um" else
             "KVM" if Guest(kernel, "bench/bench.sh", []).kvm else "emulated")
    results = Results(kernel.name, [row.name for row in rows], sizes, processor(), clock,
                      wall_cpus(kernel, clock))

    files = modules.build(kernel, "bench")
    directory = host.BUILD / kernel.name
    if kernel.arch in ("amd64", "i386"):
        results.sites = bench_sites.read(directory / "bench")
        bench_sites.verify(results.sites, kernel.has("SMP"))
    for unit in units:
        for zeroing in (True, False):
            measure(results, kernel, files, unit, zeroing)
    if not results.figures:
        return False

    partial = any(map(words, FILTERS)) or not enabled("PEERS") or not enabled("COUNT")
    path = directory / ("bench-part.json" if partial else "bench.json")
    results.save(path)
    print("", *bench_tables.report(results), sep="\n\n")
    host.say(f"Wrote {path.relative_to(host.TOP)}")
    # Times vary with the host, so one that misses its target is only marked.
    tally.count(f"{kernel.name}: the benchmark ran to its end", True)
    for check in results.checks((INSTRUCTIONS, BYTES)):
        tally.count(f"{kernel.name}: {check.what}: {check.got:.2f}, and the target is "
                    f"{check.bound:g}", check.met)
    return True


def run_matrix(tally: Tally, kernel: kernels.Kernel, cells: list[Cell], crowds: list[int]) -> None:
    """Count and report @cells and, if there are @crowds, the corners."""
    files = modules.build(kernel, "bench/matrix")
    corners = bench_corners.cells() if crowds else []
    counts = bench_counts.count(kernel, files, cells + corners, crowds)
    if cells:
        name = "matrix-part.txt" if words("CELLS") else "matrix.txt"
        bench_matrix.report(tally, kernel.name, counts, cells, host.BUILD / kernel.name / name)
    if crowds:
        bench_corners.report(tally, kernel.name, counts)


def run_rows(tally: Tally, name: str, rows: list[Row], sizes: list[int]) -> bool:
    """Emulated time means little, so without KERNEL= or KVM= user-mode Linux gives the times."""
    emulated = not host.setting("KERNEL") and not enabled("KVM", "0")
    units: dict[str, list[str]] = {}
    if enabled("COUNT") and name.lower() != "uml":
        units[name] = [INSTRUCTIONS]
    if enabled("WALL"):
        units.setdefault("uml" if emulated else name, []).append(WALL)
    return any([run(tally, kernels.get(name), wanted, rows, sizes)
                for name, wanted in units.items()])


def bench(tally: Tally) -> None:
    """ROWS= names rows of the benchmark, and also the matrix and the corners."""
    name = host.setting("KERNEL", "6.12")
    asked = words("ROWS") + ["matrix"] * bool(words("CELLS"))
    row_words = [word for word in asked if word not in bench_rows.TABLES]
    rows = bench_rows.pick(row_words)
    sizes = chosen_sizes([bench_rows.USUAL_SIZE] if "main" in asked else bench_rows.SIZES)

    everything = not asked or "all" in asked
    cells = bench_cells.pick(host.setting("CELLS")) if everything or "matrix" in asked else []
    crowds = [*bench_corners.CROWDS] if everything or "corners" in asked else []
    if "main" in asked and not crowds:
        crowds = [bench_corners.CROWDS[0]]
    if not enabled("COUNT") or name not in bench_rows.TARGET_KERNELS:
        if row_words != asked:
            raise host.Failure("the matrix and the corners need COUNT=1, and one of the kernels "
                               + " and ".join(bench_rows.TARGET_KERNELS))
        cells, crowds = [], []

    measured = (everything or bool(rows)) and run_rows(tally, name, rows, sizes)
    if cells or crowds:
        run_matrix(tally, kernels.get(name), cells, crowds)
    elif not measured:
        raise host.Failure("nothing to measure: the rows on several CPUs need wall time and two "
                           "CPUs, and memory and instructions need COUNT=1 and QEMU")

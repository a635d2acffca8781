# SPDX-License-Identifier: GPL-2.0
"""make bench-docs: rewrites the tables of docs/performance.md and its charts from the JSON."""

import re
from pathlib import Path

from . import bench_results, bench_rows, bench_tables, host
from .bench_results import BUSY, INSTRUCTIONS, WALL, Results

PAGE = host.TOP / "docs/performance.md"
# What lies between <!-- SECTION KERNEL --> and <!-- end --> is ours to write.
SLOT = re.compile(r"^(<!-- (\w+) (\S+) -->\n).*?^(?=<!-- end -->)", re.M | re.S)


def json_of(kernel: str) -> Path:
    path = host.BUILD / kernel / "bench.json"
    if not path.exists():
        raise host.Failure(f"there is no {path}: run make bench KERNEL={kernel}")
    return path


def publishable(kernel: str) -> Results:
    results = bench_results.load(json_of(kernel))
    if results.clock != "emulated" and results.other_load > BUSY:
        raise host.Failure(f"the machine was busy with other work: run make bench KERNEL={kernel}")
    return results


def summary(results: Results) -> str:
    return (f"`make bench KERNEL={results.kernel}` ran Linux {results.release} "
            f"on {results.processor}.")


def section(name: str, results: Results) -> str:
    if name == "summary":
        return summary(results) + "\n"
    units = {"instructions": INSTRUCTIONS, "wall": WALL}
    others = {"memory": bench_tables.memory, "compaction": bench_tables.compaction}
    table = bench_tables.by_size(results, units[name]) if name in units else others[name](results)
    return f"\n{table.markdown()}\n\n"


def refresh() -> None:
    page = PAGE.read_text()
    runs = {kernel: publishable(kernel) for kernel in {slot[3] for slot in SLOT.finditer(page)}}
    host.need("python3-matplotlib")
    # Debian's modules are for its own Python, which need not be the first in PATH.
    host.output(["/usr/bin/python3", "-B", "-m", "rig.bench_chart", PAGE.parent,
                 *map(json_of, ("uml", *bench_rows.TARGET_KERNELS))], cwd=host.TOP / "scripts")
    PAGE.write_text(SLOT.sub(lambda slot: slot[1] + section(slot[2], runs[slot[3]]), page))
    host.say(f"Wrote {PAGE.relative_to(host.TOP)} and its charts")

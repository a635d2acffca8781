# SPDX-License-Identifier: GPL-2.0
"""The benchmark's tables, for the terminal and as Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass

from .bench_results import BUSY, BYTES, INSTRUCTIONS, PASSES_AT, STAGES, WALL, Check, Results
from .bench_rows import HEADLINE, MAIN, PEERS, TARGET_SIZES, USUAL_SIZE, Row


@dataclass
class Table:
    title: str
    head: list[str]
    lines: list[list[str]]
    left: tuple[int, ...] = (0,)    # the columns of words

    def text(self) -> str:
        lines = [self.head, *self.lines]
        widths = [max(map(len, column)) for column in zip(*lines)]
        return "\n".join([self.title, *("  ".join(
            cell.ljust(width) if index in self.left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(line, widths))).rstrip() for line in lines)])

    def markdown(self) -> str:
        rule = ["---" if index in self.left else "--:" for index in range(len(self.head))]
        return "\n".join([f"{self.title}:", "", *(
            f"| {' | '.join(line)} |" for line in (self.head, rule, *self.lines))])


def number(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1}f}" if value else "-"


def times(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio else "-"


def quote(results: Results, unit: str, row: Row, allocator: str, size: int) -> str:
    text = number(results.value(unit, row, allocator, size))
    figure = results.figure(unit, row, allocator, size)
    if figure and unit == WALL:
        text += f" ±{figure.spread / figure.median:.0%}"
    return text


def verdict(check: Check | None) -> str:
    return f"{check.bound:g} {'met' if check.met else 'MISSED'}" if check else ""


def aim(results: Results, unit: str, row: Row, size: int) -> str:
    """The verdict on a row's target. A row that has only a goal shows that."""
    if row.goal and (unit, size) == (INSTRUCTIONS, USUAL_SIZE):
        return f"goal {row.goal:g}"
    return verdict(results.check(unit, row, size))


def legend(results: Results, unit: str) -> str:
    if unit == INSTRUCTIONS:
        return "guest instructions"
    return f"{results.clock} ns, median ± half the interquartile range"


def comparison(results: Results) -> Table:
    """Each row against its peer, with wall time beside the instructions."""
    units = [unit for unit in (INSTRUCTIONS, WALL) if results.has(unit)]
    heads = {INSTRUCTIONS: ["peer", "objpool", "peer's", "ratio", "target"],
             WALL: [f"objpool, {results.clock} ns", "slab", "ratio", "target"]}
    lines = []
    for row, size in results.cases():
        if not any(results.value(unit, row, row.ours, size) for unit in units):
            continue
        line = [row.name, str(size)]
        if INSTRUCTIONS in units:
            line.append(results.rival(INSTRUCTIONS, row, size))
        for unit in units:
            peer = results.rival(unit, row, size)
            line += [quote(results, unit, row, row.ours, size),
                     quote(results, unit, row, peer, size),
                     times(results.ratio(unit, row, peer, size)),
                     aim(results, unit, row, size)]
        lines.append(line)
    return Table("One allocation and free, in " +
                 " and in ".join(legend(results, unit) for unit in units),
                 ["row", "size", *(head for unit in units for head in heads[unit])], lines,
                 (0, 2) if INSTRUCTIONS in units else (0,))


def headline(results: Results) -> Table:
    """Each way in at the usual size, and at the size where it does worst."""
    lines = []
    for row in dict.fromkeys(row for row, _ in results.cases() if row.name in HEADLINE):
        peers = {size: results.rival(INSTRUCTIONS, row, size) for size in results.sizes}
        ratios = {size: results.ratio(INSTRUCTIONS, row, peer, size)
                  for size, peer in peers.items() if size in TARGET_SIZES}
        if any(ratios.values()):
            worst = min(ratios, key=ratios.__getitem__)
            peer = results.rival(INSTRUCTIONS, row, USUAL_SIZE)
            lines.append([row.title, row.peer,
                          *(quote(results, INSTRUCTIONS, row, name, USUAL_SIZE)
                            for name in (row.ours, peer)),
                          times(ratios.get(USUAL_SIZE, 0)), f"{times(ratios[worst])} at {worst} B",
                          verdict(results.check(INSTRUCTIONS, row, worst))])
    return Table("One at a time on the default boot, in guest instructions",
                 ["", "peer", f"objpool, {USUAL_SIZE} B", "peer's", "ratio", "worst ratio",
                  "target"], lines, (0, 1))


def field(results: Results, unit: str) -> Table:
    """Every allocator side by side, at the usual size."""
    names = [name for name in ("objpool", "kmem_cache", *PEERS)
             if any((key.unit, key.allocator) == (unit, name) for key in results.figures)]
    lines = [[row.label, *(quote(results, unit, row, name, size) for name in names)]
             for row, size in results.cases()
             if size in (USUAL_SIZE, row.size) and row.ours == "objpool" and not row.zeroing
             and any(results.value(unit, row, name, size) for name in row.others)]
    return Table(f"All allocators at {USUAL_SIZE} bytes, in {legend(results, unit)}",
                 ["", *names], lines)


def by_size(results: Results, unit: str) -> Table:
    """The ratios of the main rows, with a column for each size."""
    lines = []
    for row in dict.fromkeys(row for row, _ in results.cases() if row.name in MAIN):
        ratios = [results.ratio(unit, row, results.rival(unit, row, size), size)
                  for size in results.sizes]
        if any(ratios):
            lines.append([row.title, *map(times, ratios)])
    return Table(f"The peer's {'time' if unit == WALL else 'instructions'} divided by objpool's, "
                 "so that more is better",
                 ["", *(f"{size:,} B" for size in results.sizes)], lines)


def memory(results: Results) -> Table:
    lines = []
    for row, size in results.cases():
        if ratio := results.ratio(BYTES, row, row.peer, size, "full"):
            pairs = [" / ".join(f"{results.value(BYTES, row, name, size, stage):.2f}"
                                for name in (row.ours, row.peer)) for stage in STAGES]
            lines.append([str(size), pairs[0], f"{1 / ratio - 1:+.1%}", *pairs[1:]])
    return Table("Bytes held for each live object, objpool / kmem_cache",
                 ["size", "full", "difference", "90% freed, in use", "then idle"], lines, ())


def compaction(results: Results) -> Table:
    seconds = (PASSES_AT[0] - 1, *PASSES_AT)
    lines = []
    for (row, size, live), check in zip(results.bursts(), results.compaction()):
        held = [results.value(BYTES, row, row.ours, size, str(second)) for second in seconds]
        held.append(results.value(BYTES, row, row.peer, size, str(seconds[-1])))
        lines.append([str(size), *(f"{figure / 1024:,.0f}" for figure in (live, *held)),
                      times(check.got)])
    return Table("KiB held for the survivors of a burst",
                 ["size", "live", "before", "pass 1", "pass 2", "pass 3", "kmem_cache",
                  "pass 3 / live"], lines, ())


def losses(results: Results) -> Table:
    """Wherever a peer does better. The bare list is a floor, not a peer."""
    found: dict[tuple[str, str, str], list[str]] = {}
    measures = [(INSTRUCTIONS, ""), (WALL, ""), *((BYTES, stage) for stage in STAGES)]
    for unit, stage in measures:
        for row, size in results.cases():
            for peer in row.allocators(size):
                ratio = results.ratio(unit, row, peer, size, stage)
                if peer != "list" and 0 < ratio < 1:
                    measure = f"{results.clock} time" if unit == WALL else unit
                    key = (", ".join(filter(None, [row.title, stage])), measure, peer)
                    found.setdefault(key, []).append(f"{size} B: {1 / ratio - 1:+.1%}")
    return Table("Where a peer wins", ["row", "in", "peer", "objpool takes"],
                 [[*key, ", ".join(dict.fromkeys(sizes))] for key, sizes in found.items()],
                 (0, 1, 2, 3))


def call_sites(results: Results) -> Table:
    return Table("Code at one call site", ["call", "bytes", "locked", "masks interrupts"],
                 [[site.name, str(site.bytes), "yes" if site.locked else "no",
                   "yes" if site.masking else "no"] for site in results.sites])


def checklist(title: str, checks: list[Check]) -> Table:
    return Table(title, ["", "measured", "target"],
                 [[check.what, f"{check.got:.2f}", verdict(check)] for check in checks])


def report(results: Results) -> Iterator[str]:
    """The paragraphs that make bench prints."""
    yield f"Linux {results.release}, on {results.processor}"
    checks = results.checks()
    missed = [check for check in checks if not check.met]
    for table in (field(results, INSTRUCTIONS), field(results, WALL), comparison(results),
                  memory(results), compaction(results),
                  checklist("Scaling", list(results.scaling())),
                  call_sites(results), losses(results), headline(results),
                  checklist("Missed targets", missed)):
        if table.lines:
            yield table.text()
    if results.other_load > BUSY:
        yield (f"Other work took {results.other_load:.1f} of this machine's cores: "
               "do not trust the wall times.")
    yield f"{len(checks) - len(missed)} targets met, {len(missed)} missed"

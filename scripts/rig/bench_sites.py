# SPDX-License-Identifier: GPL-2.0
"""Disassembles bench/sites.c: the size of each inline call, and what must not be in it."""

import re
from pathlib import Path

from . import host
from .bench_results import Site

# An exchange with memory is locked without saying so.
LOCKED = re.compile(r"\block\b|\bxchg\w*\s.*[(:]")
# A paravirtual kernel masks interrupts through pv_ops.
MASKING = re.compile(r"\b(cli|sti|pushf|popf)[lq]?\b|\bpv_ops\b")
CONTROL = "lib_objpool_push"


def read(module_dir: Path) -> list[Site]:
    """The call sites of an x86 build. The listing is left in sites.txt."""
    host.need("binutils")
    code = module_dir / "sites.o"
    listing = host.output(["objdump", "-drw", "--no-show-raw-insn", code])
    (module_dir / "sites.txt").write_text(listing)
    symbols = re.findall(r"^\w+ (\w+) t site_(\w+)", host.output(["nm", "-S", code]), re.M)
    bodies = re.findall(r"^\w+ <site_(\w+)[.\w]*>:\n((?:.+\n)+)", listing, re.M)

    def size(name: str) -> int:     # with the part that the compiler moved to .cold
        return sum(int(length, 16) for length, symbol in symbols if symbol == name)

    def matching(name: str, pattern: re.Pattern[str]) -> list[str]:
        return [" ".join(line.split()) for symbol, body in bodies if symbol == name
                for line in body.splitlines() if pattern.search(line)]

    return [Site(name, size(name) - size("empty"), matching(name, LOCKED), matching(name, MASKING))
            for name in sorted({name for name, _ in bodies} - {"empty"})]


def verify(sites: list[Site], smp: bool) -> None:
    ours = [site for site in sites if site.name.startswith("objpool_")]
    if not ours:
        raise host.Failure("the disassembly has none of objpool's call sites")
    for site in ours:
        if site.locked or site.masking:
            raise host.Failure("\n".join([f"{site.name}() locks or masks interrupts inline:",
                                          *site.locked, *site.masking]))
    for site in sites:
        if site.name == CONTROL and not (site.masking and (site.locked or not smp)):
            raise host.Failure(f"the check misses the lock or the masking in {CONTROL}")

# SPDX-License-Identifier: GPL-2.0
"""Decides from a guest's console what passed, and keeps the count."""

import re

from . import host, ktap
from .guest import Guest

SPLAT = re.compile(
    r"^(?!\| ).*(\bBUG:|\bWARNING:|\bOops|UBSAN:|Kernel panic|general protection fault"
    r"|detected stalls?|blocked for more than|Call [Tt]race:|possible .* locking"
    r"|suspected memory leaks|kmemleak: (Cannot|Trying)).*", re.M)
# What a guest's script prints between these is a report that it provokes, and checks itself.
EXPECTED = re.compile(r"^rig: expect reports$.*?^rig: expect none$", re.M | re.S)


class Tally:
    def __init__(self) -> None:
        self.passed = 0
        self.failed: list[str] = []

    def count(self, name: str, good: bool) -> None:
        """For a result that a table has shown already."""
        if good:
            self.passed += 1
        else:
            self.failed.append(name)

    def add(self, name: str, good: bool, detail: str = "") -> None:
        print(f"{'PASS' if good else 'FAIL'}  {name}", flush=True)
        self.count(name, good)
        if detail and not good:
            print("      " + detail.strip().replace("\n", "\n      "), flush=True)

    def judge(self, guest: Guest, console: str) -> None:
        """Count each result that the guest printed, and one for a clean run to its end."""
        prefix = f"{guest.kernel.name}: {guest.name}"
        for name, status, detail in ktap.cases(console):
            if status == "SKIP":
                print(f"SKIP  {prefix}: {name}")
            else:
                self.add(f"{prefix}: {name}", status == "PASS", f"{detail}\nsee {guest.log}")
        self.add(f"{prefix}: ran to its end with no splat", not (why := trouble(console)),
                 f"{why}\nsee {guest.log}")

    def run(self, guest: Guest) -> str:
        console = guest.run()
        self.judge(guest, console)
        return console

    def finish(self) -> int:
        """Print the last line, and return the exit status."""
        for name in self.failed:
            print(f"failed: {name}")
        print(f"{self.passed} passed, {len(self.failed)} failed")
        return 1 if self.failed or not self.passed else 0


def trouble(console: str) -> str:
    """The first splat, or the last words of a guest that did not finish, or nothing."""
    console = EXPECTED.sub("", console)
    if splat := SPLAT.search(console):
        return "\n".join(console[splat.start():].splitlines()[:30])
    if "rig: finished" not in console.splitlines():
        return "\n".join(["the guest did not finish:", *console.splitlines()[-15:]])
    return ""


def require_clean(guest: Guest, console: str) -> None:
    """For a command that keeps no count: stop unless the guest ran to its end with no splat."""
    if why := trouble(console):
        raise host.Failure(f"{why}\nsee {guest.log}")

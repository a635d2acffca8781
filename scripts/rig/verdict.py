# SPDX-License-Identifier: GPL-2.0
"""Decides from a guest's console what passed, and keeps the count."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import host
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

    def add(self, name: str, good: bool, detail: str = "") -> None:
        print(f"{'PASS' if good else 'FAIL'}  {name}", flush=True)
        if good:
            self.passed += 1
            return
        self.failed.append(name)
        if detail:
            print("      " + detail.strip().replace("\n", "\n      "), flush=True)

    def judge(self, guest: Guest, console: str) -> None:
        """Count the checks of the guest's script, and one for a clean run to its end."""
        prefix = f"{guest.kernel.name}: {guest.name}"
        for word, name in re.findall(r"^rig: (ok|not ok) (.*)", console, re.M):
            self.add(f"{prefix}: {name}", word == "ok", f"see {guest.log}")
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


def leaves(group: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for case in group["test_cases"]:
        yield f"{prefix}{case['name']}", case["status"]
    for child in group["sub_groups"]:
        yield from leaves(child, f"{prefix}{child['name']}.")


def ktap(console: str, source: Path) -> Iterator[tuple[str, str]]:
    """Each case and its status, as the parser in the kernel @source reads them.

    That parser stops after one KTAP document, so it is given them one at a time.
    """
    for document in re.split(r"^(?=KTAP version)", console, flags=re.M)[1:]:
        with tempfile.NamedTemporaryFile("r") as result:
            parser = subprocess.run(
                [sys.executable, source / "tools/testing/kunit/kunit.py", "parse",
                 f"--json={result.name}"], input=document, capture_output=True, text=True)
            cases = list(leaves(json.loads(result.read() or '{"test_cases":[],"sub_groups":[]}')))
        yield from cases
        if parser.returncode and all(status in ("PASS", "SKIP") for _, status in cases):
            yield f"kunit.py parse: {(parser.stdout + parser.stderr)[-200:]}", "ERROR"

# SPDX-License-Identifier: GPL-2.0
"""Reads the results in a guest's console, which KUnit, the scripts and the modules print as KTAP.

The kernel's own kunit.py needs the kernel's source, and stops after one document.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# A subtest is indented, and the result that follows it has its name.
VERSION = re.compile(r"( *)KTAP version \d+")
PLAN = re.compile(r"( *)1\.\.(\d+)")
RESULT = re.compile(r"( *)(ok|not ok) (\d+) (.*?)( # SKIP\b.*)?")
DIAGNOSTIC = re.compile(r" *# (?!Subtest: |module: )")


class Case(NamedTuple):
    name: str                       # such as suite.case.parameter
    status: str                     # PASS, FAIL or SKIP
    detail: str = ""


@dataclass
class Group:
    """A document or a subtest, as far as it has been read."""
    indent: int
    planned: int | None = None
    results: int = 0
    cases: list[Case] = field(default_factory=list)

    def fail(self, why: str) -> None:
        self.cases.append(Case(f"({why})", "FAIL"))

    def end(self) -> list[Case]:
        if self.planned not in (None, self.results):
            self.fail(f"{self.results} results of {self.planned} planned")
        elif self.planned == 0 and self.indent:
            self.cases.append(Case("(none for this kernel)", "SKIP"))
        return self.cases

    def add(self, number: int, result: Case, subtest: list[Case] | None) -> None:
        """Count @result. If it sums up a @subtest, the cases of that stand for it."""
        if number != self.results + 1:
            self.fail(f"result {number} follows result {self.results}")
        self.results = number
        if subtest == [] and result.status == "PASS":
            self.fail(f"{result.name} has no cases")
        self.cases += [case._replace(name=f"{result.name}.{case.name}") for case in subtest or ()]
        explained = any(case.status == "FAIL" for case in subtest or ())
        if not subtest or (result.status == "FAIL" and not explained):
            self.cases.append(result)


def cases(console: str) -> list[Case]:
    """Every case of every document. A result that is missing or out of place is a failed case."""
    everything = Group(-1)
    groups = [everything]           # those that are open, from the outermost
    said: list[str] = []            # the lines from the first diagnostic since the last result

    def close(indent: int) -> None:
        """End the groups from @indent inwards. Only a whole document needs no result line."""
        while groups[-1].indent >= indent:
            group = groups.pop()
            if group.indent:
                group.fail("a subtest did not end")
            groups[-1].cases += group.end()

    for line in console.splitlines():
        if found := VERSION.fullmatch(line):
            close(len(found[1]))
            groups.append(Group(len(found[1])))
            said = []
        elif (found := PLAN.fullmatch(line)) and len(found[1]) == groups[-1].indent:
            groups[-1].planned = int(found[2])
        elif found := RESULT.fullmatch(line):
            indent = len(found[1])
            close(indent + 5)       # deeper than this result's own subtest, at four more spaces
            subtest = groups.pop().end() if groups[-1].indent > indent else None
            if groups[-1].indent != indent:
                groups[-1].fail(f"no KTAP header before '{line.strip()}'")
            status = "FAIL" if found[2] == "not ok" else "SKIP" if found[5] else "PASS"
            groups[-1].add(int(found[3]), Case(found[4], status, "\n".join(said[:16])), subtest)
            said = []
        elif said or DIAGNOSTIC.match(line):
            said.append(line)
    close(0)
    return everything.cases

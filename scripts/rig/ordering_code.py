# SPDX-License-Identifier: GPL-2.0
"""Compares the barriers in the C code with those that the litmus tests mark.

A barrier names its tests in a comment, as NAME.litmus, directly before its statement.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import ordering_primitives as primitives
from .ordering_litmus import marks

SOURCES = ("core/**/*.[ch]", "dropin/**/*.[ch]", "objpool.[ch]")
NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
TEST_NAME = re.compile(r"[\w-]+\.litmus\b")

# For the check of this check: what must be noticed without a test, and what must not.
NEED_A_TEST = """smp_mb smp_rmb smp_wmb smp_mb__before_atomic smp_mb__after_spinlock smp_store_mb
    smp_load_acquire smp_store_release smp_cond_load_acquire smp_cond_load_relaxed mb rmb wmb
    smp_acquire__after_ctrl_dep dma_mb dma_rmb dma_wmb atomic_long_read_acquire xchg_relaxed
    try_cmpxchg_release test_bit_acquire test_and_set_bit_lock clear_bit_unlock""".split()
NEED_NONE = """raw_spin_lock bit_spin_unlock mutex_unlock rcu_read_lock xa_lock kcsan_release
    lock_map_acquire objpool_atomic_release dropin_table_release cmpxchg atomic_inc""".split()


@dataclass
class Barrier:
    call: re.Match[str]
    tests: set[str]


def sources(top: Path) -> dict[Path, str]:
    return {path.relative_to(top): path.read_text()
            for pattern in SOURCES for path in sorted(top.glob(pattern))}


def statement_end(code: str, start: int) -> int:
    """A do loop counts whole, with its condition. Any other block is not part of its head."""
    takes_block = re.match(r"\s*do\b", code[start:])
    depth = 0
    for at in range(start, len(code)):
        if depth == 0 and (code[at] == ";" or (code[at] == "{" and not takes_block)):
            return at
        # The statement may begin with the brace that ends a do loop's block.
        depth = max(0, depth + (code[at] in "({") - (code[at] in ")}"))
    return len(code)


@cache
def scan(text: str) -> tuple[list[Barrier], list[int]]:
    """A file's barriers, and the places of comments that name a test but have no barrier."""
    code = NOT_CODE.sub(lambda found: " " * len(found[0]), text)
    barriers = [Barrier(call, set()) for call in primitives.calls(code)]
    stale = []
    for comment in NOT_CODE.finditer(text):
        if comment[0].startswith("/") and (tests := TEST_NAME.findall(comment[0])):
            statement = range(comment.end(), statement_end(code, comment.end()))
            held = [barrier for barrier in barriers if barrier.call.start() in statement]
            for barrier in held:
                barrier.tests.update(tests)
            if not held:
                stale.append(comment.end())
    return barriers, stale


def place(path: Path, text: str, at: int) -> str:
    line = text.count("\n", 0, at) + 1
    return f"{path}:{line}"


def mismatches(code: dict[Path, str], tests: dict[str, str]) -> Iterator[str]:
    marked = {name: Counter((mark.file, mark.primitive) for mark in marks(name, litmus))
              for name, litmus in tests.items()}
    named: dict[str, Counter[tuple[str, str]]] = {name: Counter() for name in tests}

    for path, text in code.items():
        barriers, stale = scan(text)
        for at in stale:
            yield f"{place(path, text, at)}: a comment names a test, but no barrier follows"
        for barrier in barriers:
            where, primitive = place(path, text, barrier.call.start()), barrier.call[1]
            key = (path.name, primitive)
            if not barrier.tests and primitives.needs_test(primitive):
                yield f"{where}: {primitive} names no test"
            for name in sorted(barrier.tests - tests.keys()):
                yield f"{where}: there is no {name}"
            # Of several tests that need a barrier, only one has to mark it.
            known = barrier.tests & tests.keys()
            for name in [name for name in known if key in marked[name]] or known:
                named[name][key] += 1

    for name in tests:
        for file, primitive in (marked[name] - named[name]).elements():
            yield f"{name} marks {primitive} in {file}, but no such barrier names it"
        for file, primitive in (named[name] - marked[name]).elements():
            yield f"{primitive} in {file} names {name}, which does not mark it"


def too_strong(tests: dict[str, str]) -> Iterator[str]:
    """A test that has more ordering than the code proves nothing about the code."""
    for name, litmus in tests.items():
        for mark in marks(name, litmus):
            in_test, in_code = primitives.gives(mark.call[1]), primitives.gives(mark.primitive)
            if in_test and not in_test <= (in_code or set()):
                yield f"{name}: {mark.call[1]} is stronger than {mark.primitive} in {mark.file}"


def self_checks(code: dict[Path, str], tests: dict[str, str]) -> dict[str, list[str]]:
    """Spoil copies of the text. For each kind of change, list those that were judged wrongly."""
    before = set(mismatches(code, tests))

    def noticed(path: Path, text: str, complaint: str) -> bool:
        after = set(mismatches(code | {path: text}, tests))
        return any(complaint in line for line in after - before)

    removed, weakened = [], []
    for path, text in code.items():
        for barrier in scan(text)[0]:
            call = barrier.call
            if not any(f"// {path.name}: {call[1]}\n" in tests.get(name, "")
                       for name in barrier.tests):
                continue
            where, missed = place(path, text, call.start()), f"marks {call[1]} in {path.name}"
            if not noticed(path, text[:call.start()] + text[call.end(1):], missed):
                removed.append(where)
            weaker = primitives.weakened(text, call)
            if weaker != text and not noticed(path, weaker, missed):
                weakened.append(where)

    def asks_for_test(name: str) -> bool:
        return noticed(Path("new.c"), f"/* Not smp_mb(). */\n{name}(x);\n", "names no test")

    return {
        "a barrier that is removed": removed,
        "a barrier that is weakened": weakened,
        "a barrier that is added": [name for name in NEED_A_TEST if not asks_for_test(name)],
        "nothing in a call that needs no test": list(filter(asks_for_test, NEED_NONE)),
        "a test that is stronger than the code": [
            line for line in ("smp_mb(); // a.c: smp_wmb", "xchg(x, 1); // a.c: xchg_release",
                              "smp_load_acquire(x); // a.c: READ_ONCE")
            if not any(too_strong({"new.litmus": line}))],
    }

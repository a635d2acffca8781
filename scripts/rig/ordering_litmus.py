# SPDX-License-Identifier: GPL-2.0
"""Litmus tests, run by herd7 under the kernel's own memory model.

A line that stands for a barrier of ours ends in a mark, such as "// gate.c: smp_mb". The bad
outcome must be impossible in the whole test, and possible without any one marked barrier.
"""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import debian, host, kernels, ordering_primitives as primitives

MARK = re.compile(r"^(.*)// (\w+\.[ch]): (\w+)[ \t]*$", re.M)


@dataclass
class Mark:
    file: str
    primitive: str          # in the C code
    call: re.Match[str]     # what stands for it in the test


def marks(name: str, litmus: str) -> list[Mark]:
    found = []
    for line in MARK.finditer(litmus):
        calls = [call for call in primitives.calls(litmus)
                 if line.start() <= call.start() < line.end(1)]
        if len(calls) != 1:
            raise host.Failure(f"{name}: this line must have one barrier: {line[0].strip()}")
        found.append(Mark(line[2], line[3], calls[0]))
    if not found:
        raise host.Failure(f"{name} marks no barrier")
    return found


def herd() -> list[str | Path]:
    """The command that runs herd7. Only Debian's testing suite has it, so it brings its libc."""
    def fetch(root: Path) -> None:
        with debian.archive("testing") as apt:
            apt.unpack(root, "herdtools7", "libc6", "libgmp10")

    root = host.cached("herdtools7", fetch)
    libraries = root / "usr/lib/x86_64-linux-gnu"
    [definitions] = root.glob("**/herd/stdlib.cat")
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, root / "usr/bin/herd7",
            "-set-libdir", definitions.parent, "-I", kernels.source("6.12") / "tools/memory-model",
            "-conf", "linux-kernel.cfg"]


def check(command: list[str | Path], title: str, litmus: str, wanted: str) -> tuple[str, str]:
    with tempfile.NamedTemporaryFile("w", suffix=".litmus") as file:
        file.write(litmus)
        file.flush()
        # herd7 tries every order of the stores to a variable, so a few too many take hours.
        said = subprocess.run(["timeout", "--verbose", "60", *command, file.name], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    # A flag, as for a data race, makes the observation worthless.
    good = re.search(rf"^Observation \S+ {wanted} ", said, re.M) and "\nFlag " not in said
    return title, "" if good else said or "herd7 gave no result"


def checks(tests: dict[str, str]) -> Iterator[Callable[[], tuple[str, str]]]:
    """Each returns its title, and what is wrong, if anything."""
    run = partial(check, herd())
    for name, litmus in tests.items():
        yield partial(run, f"{name}: the bad outcome cannot happen", litmus, "Never")
        for mark in marks(name, litmus):
            # A relaxed primitive has nothing to take away.
            if primitives.gives(mark.call[1]):
                yield partial(run, f"{name}: it can without {mark.primitive} in {mark.file}",
                              primitives.weakened(litmus, mark.call), "Sometimes")

# SPDX-License-Identifier: GPL-2.0
"""Models of the protocols that CPUs and interrupts interleave, searched in full by Spin.

A model has each key step under a test of a macro WITHOUT_NAME. It must have no error as it is,
and must have one with any of those macros defined.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import host

KEY_STEP = re.compile(r"\bWITHOUT_(\w+)")
VIOLATION = re.compile(r"^pan:\d+: (assertion violated(?! *-? *invalid array)|invalid end state)",
                       re.M)
INCOMPLETE = re.compile(r"Search not completed|max search depth too small|out of memory")


def search(model: Path, without: str = "") -> str:
    with tempfile.TemporaryDirectory(prefix="objpool-spin-") as name:
        scratch = Path(name)
        shutil.copy(model, scratch)
        defines = [f"-DWITHOUT_{without}"] if without else []
        host.output(["spin", *defines, "-a", model.name], cwd=scratch)
        # Partial order reduction is not valid with "provided", by which interrupts nest. A search
        # that ends at an error takes less time than the optimizer would.
        host.output(["gcc", "-w", "-O0" if without else "-O1", "-DSAFETY", "-DNOREDUCE",
                     "-DMEMLIM=2048", "-o", "pan", "pan.c"], cwd=scratch)
        return host.output([scratch / "pan", "-n", "-m1000000", "-w20" if without else "-w23"],
                           cwd=scratch)


def check_whole(model: Path) -> tuple[str, str]:
    said = search(model)
    states = re.search(r"(\S+) states, stored", said)
    good = states and ", errors: 0\n" in said and not INCOMPLETE.search(said)
    return (f"{model.name}: no error in {states[1] if states else 'any'} states",
            "" if good else said)


def check_without(model: Path, step: str) -> tuple[str, str]:
    said = search(model, step)
    return f"{model.name}: an error without {step}", "" if VIOLATION.search(said) else said


def checks(models: list[Path]) -> Iterator[Callable[[], tuple[str, str]]]:
    """Each returns its title, and what is wrong, if anything."""
    host.need("spin", "gcc", "libc6-dev")
    for model in models:
        steps = dict.fromkeys(KEY_STEP.findall(model.read_text()))
        if not steps:
            raise host.Failure(f"{model.name} has no key step")
        yield partial(check_whole, model)
        for step in steps:
            yield partial(check_without, model, step)

# SPDX-License-Identifier: GPL-2.0
"""make test-all: every test, on every kernel that it is meant for. It goes on where it stopped."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from . import (advise, builds, clients, compare, debian, dropin, faults, host, install, kernels,
               ordering, porting, samples, suites, top, torture, tree)
from .kernels import Kernel
from .verdict import Tally

STOCK = ("6.1", "6.12", "6.12-rt", "7.2", "7.3", "arm64", "i386")

# The clang kernel is built by that compiler, and tiny has no SMP, NUMA or debugfs.
PLAN: list[tuple[str, Callable[[Kernel, Tally], None], tuple[str, ...]]] = [
    ("KUnit", suites.run, ("plain", "debug", "debug-rt", "clang", "kcsan")),
    ("ordering", lambda kernel, tally: ordering.test(tally), ("6.12",)),
    ("builds", lambda kernel, tally: builds.test(tally), ("clang",)),
    ("porting", lambda kernel, tally: porting.test(tally), ("plain",)),
    ("samples", samples.run, (*STOCK, "6.18")),
    ("install", install.run, ("6.12",)),
    ("objpool-top", top.run, ("6.12",)),
    ("objpool-advise", advise.run, ("6.1", "6.12", "7.3")),
    ("faults", faults.run, ("6.12", "plain", "debug", "kmsan", "arm64")),
    ("drop-in", dropin.run_forms,
     ("plain", "debug", "debug-rt", "tiny", "random", "partitioned", "6.1", "6.12", "6.18",
      "7.2", "7.3")),
    ("clients", clients.run, ("6.1", "6.12", "7.3")),
    ("compare", compare.run, ("6.12", "7.3")),
    ("torture", torture.run,
     ("debug", "debug-rt", "clang", "kcsan", "tiny", "uml", "6.18", *STOCK)),
]

# These change what a part runs.
SETTINGS = ("CLIENT", "CMDLINE", "IRQS", "KVM", "MODE", "ONLY", "OPS", "ROUNDS", "SEED", "STORES",
            "ZEROING")


def record() -> Path:
    """Where the parts that have passed are noted. A commit's files name it, so an edit counts."""
    digest = hashlib.sha256(repr([*map(host.setting, SETTINGS)]).encode())
    for path in sorted(tree.files()):
        digest.update(bytes(path) + (host.TOP / path).read_bytes())
    directory = host.BUILD / "test-all" / digest.hexdigest()[:12]
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def test(tally: Tally) -> None:
    """A part that cannot be built or started is one failure, and the rest still runs."""
    wanted = host.picks("KERNEL", "kernel", kernels.CATALOGUE)
    directory = record()
    parts = [(directory / f"{name}: {title}", run, name)
             for title, run, names in PLAN for name in names]
    for note, run, name in parts:
        if note.exists():
            host.say(f"{note.name} has passed already")
            tally.passed += int(note.read_text())
        elif name in wanted:
            passed, failed = tally.passed, len(tally.failed)
            try:
                run(kernels.get(name), tally)
            except debian.Gone as gone:
                print(f"SKIP  {note.name}: {gone}")
            except host.Failure as failure:
                tally.add(note.name, False, str(failure))
            if len(tally.failed) == failed and record() == directory:
                note.write_text(f"{tally.passed - passed}\n")
    host.say(f"{sum(note.exists() for note, _, _ in parts)} of {len(parts)} parts have passed; "
             f"see {directory.relative_to(host.TOP)}")

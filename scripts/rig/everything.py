# SPDX-License-Identifier: GPL-2.0
"""make test-all: every test, on every kernel that it is meant for."""

from collections.abc import Callable

from . import clients, compare, dropin, faults, host, kernels, samples, suites, torture
from .kernels import Kernel
from .verdict import Tally

STOCK = ("6.1", "6.12", "6.12-rt", "7.3", "arm64", "i386")

# The clang kernel is built by that compiler, and tiny has no SMP, NUMA or debugfs.
PLAN: list[tuple[str, Callable[[Kernel, Tally], None], tuple[str, ...]]] = [
    ("KUnit", suites.run, ("plain", "debug", "debug-rt", "clang")),
    ("samples", samples.run, STOCK),
    ("faults", faults.run, ("6.12", "plain", "debug", "kmsan")),
    ("drop-in", dropin.run_forms, ("debug", "debug-rt", "tiny", "6.1", "6.12", "7.3")),
    ("clients", clients.run, ("6.1", "6.12", "7.3")),
    ("compare", compare.run, ("6.12", "7.3")),
    ("torture", torture.run, ("debug", "debug-rt", "clang", "tiny", *STOCK)),
]


def test(tally: Tally) -> None:
    """A part that cannot be built or started is one failure, and the rest still runs."""
    for title, run, names in PLAN:
        for name in names:
            try:
                run(kernels.get(name), tally)
            except host.Failure as failure:
                tally.add(f"{name}: {title}", False, str(failure))

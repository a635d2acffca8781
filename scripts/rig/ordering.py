# SPDX-License-Identifier: GPL-2.0
"""make test-ordering: litmus tests of the barriers, and Spin models of the protocols."""

from concurrent.futures import ThreadPoolExecutor

from . import host, ordering_code, ordering_litmus, ordering_spin
from .verdict import Tally

TESTS = host.TOP / "tests/ordering"


def test(tally: Tally) -> None:
    def add(title: str, wrong: str) -> None:
        tally.add(title, not wrong, wrong)

    tests = {path.name: path.read_text() for path in sorted(TESTS.glob("*.litmus"))}
    code = ordering_code.sources(host.TOP)
    add("the code and the litmus tests have the same barriers",
        "\n".join(ordering_code.mismatches(code, tests)))
    add("no litmus test is stronger than the code", "\n".join(ordering_code.too_strong(tests)))
    for change, misjudged in ordering_code.self_checks(code, tests).items():
        add(f"the comparison notices {change}", "\n".join(misjudged))

    checks = [*ordering_litmus.checks(tests), *ordering_spin.checks(sorted(TESTS.glob("*.pml")))]
    with ThreadPoolExecutor(host.CORES) as pool:
        for outcome in [pool.submit(check) for check in checks]:
            add(*outcome.result())

# SPDX-License-Identifier: GPL-2.0
"""make test-top: the tests of objpool-top."""

import os
import re
import unittest

from . import host, kernels, samples
from .verdict import Tally


def table(console: str) -> str:
    """The debugfs table that a guest's script printed. Other lines may fall between its rows."""
    printed = "".join(re.findall(r"^\| (.*\n)", console, re.M))
    found = re.search(r"^name .*\n(\S+( +\d+)+\n)*", printed, re.M)
    return found[0] if found else ""


def run_all(tests: unittest.TestSuite | unittest.TestCase, tally: Tally) -> None:
    if isinstance(tests, unittest.TestSuite):
        for test in tests:
            run_all(test, tally)
        return
    result = unittest.TestResult()
    tests.run(result)
    trouble = [text for _, text in (*result.errors, *result.failures, *result.skipped)]
    tally.add(tests.id(), not trouble, "\n".join(trouble))


def run(kernel: kernels.Kernel, tally: Tally) -> None:
    host.need("python3-prometheus-client")
    os.environ["GUEST_TABLE"] = table(tally.run(samples.demo_guest(kernel)))
    run_all(unittest.TestLoader().discover(str(host.TOP / "tests/top"), "test_top.py"), tally)


def test(tally: Tally) -> None:
    run(kernels.chosen("6.12"), tally)

# SPDX-License-Identifier: GPL-2.0
"""Runs one of the Makefile's targets. Settings such as KERNEL come in the environment."""

import argparse
import os
import sys
from collections.abc import Callable

from . import (advise, apidoc, bench, bench_docs, builds, client_bench, clients, compare, dropin,
               everything, faults, host, install, lint, ordering, package, porting, samples,
               suites, top, torture)
from .verdict import Tally

COMMANDS: dict[str, Callable[[], None]] = {
    "bench-clients": client_bench.bench,
    "bench-docs": bench_docs.refresh,
    "deb": package.deb,
    "demo": samples.demo,
    "docs": apidoc.write,
    "shell": samples.shell,
}

# These end with "N passed, N failed".
TESTS: dict[str, Callable[[Tally], None]] = {
    "bench": bench.bench,
    "clients": clients.test,
    "compare": compare.compare,
    "lint": lint.lint,
    "test": suites.test,
    "test-advise": advise.test,
    "test-all": everything.test,
    "test-builds": builds.test,
    "test-dropin": dropin.test_forms,
    "test-faults": faults.test,
    "test-install": install.test,
    "test-ordering": ordering.test,
    "test-porting": porting.test,
    "test-samples": samples.test,
    "test-top": top.test,
    "torture": torture.torture,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="rig", description=__doc__)
    parser.add_argument("target", choices=[*COMMANDS, *TESTS])
    target = parser.parse_args().target
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):   # ours are not for kbuild
        os.environ.pop(name, None)
    try:
        if target in COMMANDS:
            COMMANDS[target]()
            return 0
        tally = Tally()
        TESTS[target](tally)
        return tally.finish()
    except host.Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


sys.exit(main())

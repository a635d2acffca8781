# SPDX-License-Identifier: GPL-2.0
"""make test-ordering: litmus tests of barriers, under the kernel's own memory model.

A test marks one barrier as "under test". Its bad outcome must be impossible with that barrier
and possible without, and the C code must have the same barrier after a comment that names the test.
"""

import re
import tempfile
from pathlib import Path

from . import debian, host, kernels
from .verdict import Tally

UNDER_TEST = re.compile(r"^\t(\S+)\t// under test\n", re.M)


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


def outcome(command: list[str | Path], litmus: str) -> str:
    """How often the bad outcome can happen: Never, Sometimes or Always."""
    with tempfile.NamedTemporaryFile("w", suffix=".litmus") as file:
        file.write(litmus)
        file.flush()
        said = host.output([*command, file.name])
    found = re.search(r"^Observation \S+ (\w+)", said, re.M)
    return found[1] if found else said


def test(tally: Tally) -> None:
    command = herd()
    code = "".join(path.read_text() for path in (host.TOP / "core").rglob("*.[ch]"))
    for path in sorted((host.TOP / "tests/ordering").glob("*.litmus")):
        litmus = path.read_text()
        [barrier] = UNDER_TEST.findall(litmus)
        for how, text, wanted in (("with", litmus, "Never"),
                                  ("without", UNDER_TEST.sub("", litmus), "Sometimes")):
            got = outcome(command, text)
            tally.add(f"{path.stem}: {wanted} {how} its barrier", got == wanted, got)
        in_code = re.findall(rf"{re.escape(path.name)}[^/]*/\s*(\S+)", code)
        tally.add(f"{path.stem}: the code has that barrier", in_code == [barrier],
                  f"after the test's name it has {in_code}, not {barrier}")

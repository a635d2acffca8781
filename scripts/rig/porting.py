# SPDX-License-Identifier: GPL-2.0
"""make test-porting: the Coccinelle rule, and the port that docs/porting.md walks through."""

import re
import shutil
from pathlib import Path

from . import host, kernels
from .verdict import Tally

RULE = host.TOP / "scripts/objpool.cocci"
BEFORE, AFTER = (host.TOP / f"samples/journal_{side}.c" for side in ("before", "after"))


def reports(directory: Path) -> list[tuple[str, int, str]]:
    """The file, line and words of each, by the kernel's own "make coccicheck"."""
    kernel = kernels.get("plain")
    said = host.output([*kernel.make, "-s", "-C", kernel.kdir, f"M={directory}", "coccicheck",
                        f"COCCI={RULE}", "MODE=report"])
    return [(name, int(line), words)
            for name, line, words in re.findall(r"([^/\s]+):(\d+):[\d-]+: ERROR: (.*)", said)]


def try_leftovers(tally: Tally) -> None:
    source = host.TOP / "tests/porting/leftovers.c"
    found = reports(source.parent)
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if wanted := re.search(r";\t+/\* (.*) \*/$", line):
            here = [each for each in found if each[:2] == (source.name, number)]
            tally.add(f"the rule finds {line.partition(';')[0].strip()}",
                      len(here) == 1 and wanted[1] in here[0][2], str(here))
            found = [each for each in found if each not in here]
    tally.add("the rule reports nothing else", not found, str(found))


def try_journal(tally: Tally) -> None:
    directory = host.BUILD / "porting"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    (directory / AFTER.name).write_text(AFTER.read_text())
    tally.add("the rule finds nothing in the finished port", not (found := reports(directory)),
              str(found))

    # A porter who has changed everything but the frees
    frees = re.compile(r"^static void free_record.*?^}", re.M | re.S)
    [old_frees] = frees.findall(BEFORE.read_text())
    (directory / AFTER.name).write_text(frees.sub(old_frees, AFTER.read_text()))
    tally.add("... and all four frees in a port that forgot them",
              len(found := reports(directory)) == 4, str(found))


def try_page(tally: Tally) -> None:
    """The page's diffs must be those of the two samples, and leave out no change to the code."""
    page = (host.TOP / "docs/porting.md").read_text()
    shown = "".join(re.findall(r"^```diff\n(.*?)^```$", page, re.M | re.S)).splitlines()
    before, after = ({line.strip() for line in path.read_text().splitlines()
                      if not line.startswith((" *", "MODULE_"))} for path in (BEFORE, AFTER))
    for sign, changed in (("-", before - after), ("+", after - before)):
        # A line that both samples have somewhere, such as a brace, cannot be told to have changed.
        ours = {line[1:].strip() for line in shown if line.startswith(sign)} - (before & after)
        tally.add(f"docs/porting.md shows the port's {sign} lines", ours == changed,
                  "\n".join(sorted(ours ^ changed)))


def test(tally: Tally) -> None:
    host.need("coccinelle")
    for part in (try_leftovers, try_journal, try_page):
        part(tally)

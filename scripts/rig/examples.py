# SPDX-License-Identifier: GPL-2.0
"""The examples in the README and the manual, each as a module that can be built."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import apidoc, host

CLIENT = host.TOP / "tests/install"


class Example(NamedTuple):
    place: str
    kbuild: str
    source: str                     # client.c


def find() -> Iterator[Example]:
    """C gets the test client's Kbuild, and a Kbuild its C. The API's reference is no example."""
    kbuild, source = ((CLIENT / name).read_text() for name in ("Kbuild", "client.c"))
    for page in (host.TOP / "README.md", *sorted(host.TOP.glob("docs/*.md"))):
        text = page.read_text().partition(apidoc.MARK)[0]
        for block in re.finditer(r"^```(c|make)\n(.*?)^```$", text, re.M | re.S):
            line = text.count("\n", 0, block.start()) + 1
            place = f"{page.relative_to(host.TOP)}:{line}"
            yield Example(place, *((kbuild, block[2]) if block[1] == "c" else (block[2], source)))

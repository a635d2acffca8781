# SPDX-License-Identifier: GPL-2.0
"""The check that calls in objpool.ko go one way: down the list of objects in Kbuild."""

from collections.abc import Iterator
from pathlib import Path

from . import host

# These layers know a store only by core/store/store.h.
ABOVE_THE_STORE = ("caching", "guarantee", "calls")


def symbols(path: Path, which: str) -> list[str]:
    return host.output(["nm", "--format=just-symbols", "--extern-only", which, path]).split()


def breaches(directory: Path) -> Iterator[str]:
    """Those of the module that was built in @directory. With none there is no cycle either."""
    objects = [directory / name for name in (directory / "objpool.mod").read_text().split()]
    homes = {name: path for path in objects for name in symbols(path, "--defined-only")}
    if "objpool_cache_destroy" not in homes:
        yield f"nm finds none of objpool's functions in {directory}"
    for path in objects:
        for name in filter(homes.__contains__, symbols(path, "--undefined-only")):
            home = homes[name]
            use = f"{path.relative_to(directory)} uses {name} of {home.relative_to(directory)}"
            if objects.index(home) < objects.index(path):
                yield f"{use}, which is above it"
            elif path.parent.name in ABOVE_THE_STORE and (
                    home.parent.name == "store" and not name.startswith("objpool_store_")
                    or name.startswith("objpool_slab_")):
                yield f"{use}, which is not in store.h"

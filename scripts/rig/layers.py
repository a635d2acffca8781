# SPDX-License-Identifier: GPL-2.0
"""The checks that objpool.ko keeps to its layers, which are the folders of core/."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import host

CORE = host.TOP / "core"

# From the top. Kbuild lists the objects in the same order.
LAYERS = ("front", "reclaim", "calls", "limit", "reserve", "cpu", "backend", "observe", "base")
ABOVE_THE_BACKEND = LAYERS[:LAYERS.index("backend")]

# What only some layers may know: how it shows in the code, and the layers that must not have it.
SECRETS = {
    "which backend a cache has": (
        r'args(\.|->)store\b|cache->store\b|\]\.(slabs|pile)\b|"\S*backend/(slab|store)/',
        ABOVE_THE_BACKEND),
    "whether a limit is near": (
        r"\bOBJPOOL_SLOW_NEAR\b|->near\b",
        tuple(layer for layer in LAYERS if layer not in ("limit", "base"))),
}


def symbols(path: Path, which: str) -> list[str]:
    return host.output(["nm", "--format=just-symbols", "--extern-only", which, path]).split()


def upward_calls(directory: Path) -> Iterator[str]:
    """In the module that was built in @directory. With none there is no cycle either."""
    objects = [directory / name for name in (directory / "objpool.mod").read_text().split()]
    homes = {name: path for path in objects for name in symbols(path, "--defined-only")}
    if "objpool_cache_destroy" not in homes:
        yield f"nm finds none of objpool's functions in {directory}"
    for path in objects:
        for name in filter(homes.__contains__, symbols(path, "--undefined-only")):
            if objects.index(homes[name]) < objects.index(path):
                yield (f"{path.relative_to(directory)} uses {name} of "
                       f"{homes[name].relative_to(directory)}, which is above it")


def layer_of(path: Path) -> str:
    """A header that has only types and accessors is open to all, as those of base/ are."""
    in_a_layer = path.is_relative_to(CORE) and path.parent != CORE and path.name != "types.h"
    return path.relative_to(CORE).parts[0] if in_a_layer else "base"


def code_of(path: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def names_declared(header: Path) -> set[str]:
    """Its functions, operations, macros, variables and types."""
    patterns = (r"^\w[^;=(\n]*?(\w+)[(;]", r"^\t.*?\(\*(\w+)\)\(", r"^#define (\w+)",
                r"^(?:struct|enum) (\w+) \{")
    return {name for pattern in patterns for name in re.findall(pattern, code_of(header), re.M)}


def needless_includes() -> Iterator[str]:
    """A file includes no layer above its own, and of those below only the ones that it calls."""
    for path in sorted(CORE.rglob("*.[ch]")):
        code, layer = code_of(path), layer_of(path)
        for name in re.findall(r'^#include "(.*)"', code, re.M):
            header = (path.parent / name).resolve()
            other, where = layer_of(header), f"{path.relative_to(host.TOP)} includes {name}"
            if LAYERS.index(other) < LAYERS.index(layer):
                yield f"{where}, which is above it"
            elif other not in (layer, "base") and names_declared(header).isdisjoint(
                    re.findall(r"\w+", code)):
                yield f"{where}, and uses nothing of that"


def leaked_secrets() -> Iterator[str]:
    for path in sorted(CORE.rglob("*.[ch]")):
        for secret, (pattern, outsiders) in SECRETS.items():
            if layer_of(path) in outsiders and (found := re.search(pattern, code_of(path))):
                yield f"{path.relative_to(host.TOP)} asks {secret}: {found[0]}"


def breaches(directory: Path) -> Iterator[str]:
    yield from upward_calls(directory)
    yield from needless_includes()
    yield from leaked_secrets()

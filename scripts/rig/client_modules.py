# SPDX-License-Identifier: GPL-2.0
"""Modules of Debian's kernel: as Debian ships them, converted, or built from their source."""

import lzma
import re
from pathlib import Path

from . import host, modules
from .kernels import Kernel


def workspace(kernel: Kernel) -> Path:
    path = host.BUILD / f"{kernel.name}-clients"
    path.mkdir(parents=True, exist_ok=True)
    return path


def build(kernel: Kernel, source: str, names: tuple[str, ...], header: bool) -> list[Path]:
    """Build these modules with the Makefile of the kernel's directory @source.

    With @header, objpool must have been built for this kernel.
    """
    directory = workspace(kernel) / (names[0] if header else f"slab-{names[0]}")
    top = kernel.source() / source
    for path in top.rglob("*"):
        if path.is_file():
            link = directory / path.relative_to(top)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(path)
    # Debian's source can be a point release ahead of its headers, which then lack a prototype.
    flags = "-Wno-missing-prototypes -Wno-missing-declarations"
    flags += " -g0"     # debug information only slows the build
    wanted = " ".join(f"{name}.o" for name in names)
    # On 6.1, a Makefile finds its own headers by a path that only holds in the kernel's tree.
    (directory / "Kbuild").write_text(
        f"include $(src)/Makefile\nobj-y :=\nobj-m := {wanted}\n"
        f"ccflags-y := $(subst $(srctree)/$(src),$(src),$(ccflags-y)) {flags}\n")
    if not header:
        return modules.kbuild(kernel, directory, f"{names[0]} on slab")
    return modules.kbuild(kernel, directory, f"{names[0]} on objpool",
                          f"KCFLAGS=-include {host.TOP}/dropin/objpool_dropin.h",
                          f"KBUILD_EXTRA_SYMBOLS={host.BUILD / kernel.name}/Module.symvers")


def convert(kernel: Kernel, name: str) -> Path:
    """One of the modules that Debian ships, on objpool."""
    return modules.convert(kernel, stock(kernel, name), workspace(kernel) / f"converted/{name}.ko")


def depends(module: Path) -> list[str]:
    found = re.search(rb"\0depends=([^\0]*)", module.read_bytes())
    return [name for name in found[1].decode().split(",") if name] if found else []


def find(kernel: Kernel, name: str) -> Path | None:
    pattern = f"{re.sub('[-_]', '[-_]', name)}.ko*"
    return next(kernel.modules.rglob(pattern), None) if kernel.modules else None


def algorithms(kernel: Kernel) -> list[str]:
    """The modules that others ask for at run time, unless this kernel has them built in."""
    return [name for name in ("crc32c_generic", "crc32_generic") if find(kernel, name)]


def stock(kernel: Kernel, name: str) -> Path:
    """The file of a module that Debian ships."""
    path = find(kernel, name)
    if not path:
        raise host.Failure(f"{kernel.name} has no module {name}")
    return path


def unpack(kernel: Kernel, name: str) -> Path:
    """The same, not compressed."""
    path = stock(kernel, name)
    module = workspace(kernel) / path.name.removesuffix(".xz")
    data = path.read_bytes()
    module.write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
    return module


def shipped(kernel: Kernel, names: list[str]) -> list[Path]:
    """These of Debian's modules, each after those that it depends on."""
    found: dict[str, Path] = {}

    def add(name: str) -> None:
        if name not in found:
            module = unpack(kernel, name)
            for other in depends(module):
                add(other)
            found[name] = module

    for name in names:
        add(name)
    return list(dict.fromkeys(found.values()))

# SPDX-License-Identifier: GPL-2.0
"""Modules of Debian's kernel: built from its source unedited, or as Debian ships them."""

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
    # Debug information slows the build. nf_conntrack needs it, for what it offers to BPF.
    flags += " -g0" * ("nf_conntrack" not in names)
    wanted = " ".join(f"{name}.o" for name in names)
    (directory / "Kbuild").write_text(
        f"include $(src)/Makefile\nobj-y :=\nobj-m := {wanted}\nccflags-y += {flags}\n")
    if not header:
        return modules.kbuild(kernel, directory, f"{names[0]} on slab")
    return modules.kbuild(kernel, directory, f"{names[0]} on objpool",
                          f"KCFLAGS=-include {host.TOP}/dropin/objpool_dropin.h",
                          f"KBUILD_EXTRA_SYMBOLS={host.BUILD / kernel.name}/Module.symvers")


def depends(module: Path) -> list[str]:
    data = module.read_bytes()
    found = re.search(rb"\0depends=([^\0]*)", data)
    names = found[1].decode().split(",") if found else []
    if b"softdep=pre: crc32c\0" in data:    # an algorithm that it asks for at run time
        names.append("crc32c_generic")
    return [name for name in names if name]


def unpack(kernel: Kernel, name: str) -> Path:
    """One of the modules that Debian ships."""
    pattern = f"{re.sub('[-_]', '[-_]', name)}.ko*"
    path = next(kernel.modules.rglob(pattern), None) if kernel.modules else None
    if not path:
        raise host.Failure(f"{kernel.name} has no module {name}")
    module = workspace(kernel) / path.name.removesuffix(".xz")
    data = path.read_bytes()
    module.write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
    return module


def shipped(kernel: Kernel, names: list[str]) -> list[Path]:
    """These of Debian's modules, each after those that it depends on."""
    found: list[Path] = []
    for name in names:
        module = unpack(kernel, name)
        found += [*shipped(kernel, depends(module)), module]
    return list(dict.fromkeys(found))

# SPDX-License-Identifier: GPL-2.0
"""Builds our modules for a kernel, in build/<kernel>/."""

import re
from pathlib import Path

from . import host
from .kernels import Kernel

SOURCES = ("Kbuild", "*.c", "*.h", "probe.sh")


def mirror(into: Path) -> None:
    """Link the sources into @into, since kbuild before 6.13 builds only beside them."""
    for link in into.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()
    tops = [top for top in host.TOP.iterdir() if top.is_dir() and top != host.BUILD]
    for pattern in SOURCES:
        for path in [*host.TOP.glob(pattern), *(f for top in tops for f in top.rglob(pattern))]:
            link = into / path.relative_to(host.TOP)
            if not path.name.endswith(".mod.c") and not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)


def compile(kernel: Kernel, directory: Path, title: str, *args: str) -> None:
    """Run kbuild in @directory. A warning is a failure."""
    log = host.step(f"Building {title} for {kernel.name}",
                    [*kernel.make, "-C", kernel.kdir, f"M={directory}", host.JOBS, *args],
                    directory / "build.log")
    if re.search(r"\b(warning|error):", log, re.I):
        for stale in directory.rglob("*.o"):    # so that the next build warns again
            stale.unlink()
        raise host.Failure(f"the build warns:\n{log}")


def kbuild(kernel: Kernel, directory: Path, title: str, *args: str) -> list[Path]:
    """Build the modules of @directory and return them."""
    compile(kernel, directory, title, *args, "modules")
    order = (directory / "modules.order").read_text().split()
    return [(directory / name).with_suffix(".ko") for name in order]


def build(kernel: Kernel, *extras: str, flags: tuple[str, ...] = (), tag: str = "") -> list[Path]:
    """Build objpool.ko, and the modules in the directories @extras."""
    directory = host.BUILD / f"{kernel.name}{tag}"
    mirror(directory)
    return kbuild(kernel, directory, " and ".join(["objpool", *extras]),
                  f"OBJPOOL_WITH={' '.join(extras)}", *flags)


def convert(kernel: Kernel, module: Path, output: Path) -> Path:
    """Put a finished module on objpool, which must have been built for this kernel."""
    host.need("binutils", "kmod", "xz-utils")
    output.parent.mkdir(exist_ok=True)
    host.output([host.TOP / "scripts/objpool-apply", "--convert", module,
                 "--symvers", host.BUILD / kernel.name / "Module.symvers", "--output", output])
    return output

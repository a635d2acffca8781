# SPDX-License-Identifier: GPL-2.0
"""Programs for x86-64 guests: Debian's with their libraries, and small ones of our own."""

import re
from pathlib import Path

from . import debian, host

LIBRARIES = ("lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu")


def linked(root: Path, files: list[Path]) -> list[Path]:
    """These files, and all the libraries under @root that they need, the loader among them."""
    host.need("binutils")
    found = list(files)
    for file in found:      # which grows
        for name in re.findall(r"NEEDED +(\S+)", host.output(["objdump", "-p", file])):
            library = next((root / place / name for place in LIBRARIES
                            if (root / place / name).exists()), None)
            if not library:
                raise host.Failure(f"{root} has no {name}, which {file.name} needs")
            if library not in found:
                found.append(library)
    return found


def packaged(package: str, paths: tuple[str, ...]) -> list[Path]:
    """These files of a Debian package, with their libraries."""
    def fetch(root: Path) -> None:
        with debian.archive("bookworm") as apt:
            apt.unpack(root, package, with_depends=True)

    root = host.cached(package, fetch)
    return linked(root, [root / path for path in paths])


def system() -> Path:
    """A tar file of the Debian packages that objpool's tools need, to unpack in a guest."""
    packages = ("bash", "binutils", "kmod", "python3", "xz-utils")

    def fetch(directory: Path) -> None:
        with debian.archive("bookworm") as apt:
            apt.unpack(directory / "root", *packages, with_depends=True)
        # Or every start of Python would compile its library again, which takes long in a guest.
        host.output([directory / "root/usr/bin/python3", "-E", "-m", "compileall", "-q",
                     directory / "root/usr/lib/python3.11"])
        host.output(["tar", "-C", directory / "root", "--exclude=./usr/share", "-cf",
                     directory / "system.tar", "."])

    return host.cached("system", fetch, " ".join(packages)) / "system.tar"


def compiled(source: str) -> Path:
    """A static program from one C file, given by its path from the top."""
    host.need("gcc", "libc6-dev")
    program = host.BUILD / "programs" / Path(source).stem
    program.parent.mkdir(parents=True, exist_ok=True)
    host.output(["gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-o", program,
                 host.TOP / source])
    return program

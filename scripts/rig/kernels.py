# SPDX-License-Identifier: GPL-2.0
"""The kernels that KERNEL= names: Debian's own, small ones built here, or the user's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import debian, host, uml

# Of these the archive has only the source package, and no headers or linux-source to install.
SUPERSEDED = ("6.16", "6.17", "6.18", "6.19", "7.0", "7.1")
SUITES = {"6.1": "bookworm", "6.12": "bookworm",
          **dict.fromkeys((*SUPERSEDED, "7.2", "7.3"), "trixie-backports")}
CONFIGS = host.TOP / "scripts/configs"


@dataclass
class Kernel:
    name: str
    image: Path
    kdir: Path
    arch: str = "amd64"
    make: list[str | Path] = field(default_factory=lambda: ["make"])
    version: str | None = None      # of the Debian source that it comes from
    modules: Path | None = None     # the modules that Debian ships with it

    def has(self, option: str) -> bool:
        config = (self.kdir / ".config").read_text()
        return bool(re.search(rf"^CONFIG_{option}=[ym]$", config, re.M))

    def source(self) -> Path:
        if self.version:
            return source(self.version)
        link = self.kdir / "source"
        return link if link.exists() else self.kdir


def source(version: str) -> Path:
    def unpack(tarball: Path, root: Path) -> None:
        tree = root / f"linux-source-{version}"
        tree.mkdir()
        host.step(f"Unpacking Linux {version}",
                  ["tar", "-C", tree, "--strip-components=1", "-xf", tarball], root / "tar.log")
        tarball.unlink()

    def fetch(root: Path) -> None:
        host.need("xz-utils")
        if version in SUPERSEDED:
            with debian.archive(SUITES[version], kind="deb-src") as apt:
                unpack(apt.upstream_tarball("linux", version), root)
        else:
            with debian.archive(SUITES[version]) as apt:
                apt.unpack(root, f"linux-source-{version}")
            unpack(root / f"usr/src/linux-source-{version}.tar.xz", root)

    return host.cached(f"source-{version}", fetch) / f"linux-source-{version}"


@dataclass
class Stock:
    """A kernel as Debian ships it. Point releases come and go, so it is today's newest."""

    version: str
    flavour: str = "amd64"
    arch: str = "amd64"
    cross: str = ""

    def fetch(self, root: Path) -> None:
        suite = SUITES[self.version]
        with debian.archive(suite, self.arch) as apt:
            headers = apt.newest(rf"linux-headers-{self.version}\.[\d-]+(\+deb[\d.]+)?"
                                 f"-{self.flavour}")
            release = headers.removeprefix("linux-headers-")
            [kbuild] = apt.depends(headers, r"linux-kbuild-\S+")
            image = [f"linux-image-{release}"]
            if suite != "bookworm":
                image = [f"linux-binary-unsigned-{release}", f"linux-modules-{release}"]
            apt.unpack(root, headers, *apt.depends(headers, r"linux-headers-\S+"), *image)
        with debian.archive(suite) as apt:      # its programs run on the host
            apt.unpack(root, kbuild)
        makefile = root / f"usr/src/{headers}/Makefile"
        makefile.write_text(re.sub(r"(?<=[ =])/usr/src/", f"{root}/usr/src/", makefile.read_text()))

    def get(self, name: str) -> Kernel:
        root = host.cached(f"stock-{name}", self.fetch)
        [config] = root.glob("usr/src/linux-headers-*/.config")
        [modules] = root.glob("**/lib/modules/*/kernel")
        tools = [f"gcc-{self.cross}"] if self.cross else []
        make = [*debian.toolchain(SUITES[self.version], *tools), "make"]
        image = next(path for path in root.glob("**/vmlinuz*") if path.is_file())
        return Kernel(name, image, config.parent, self.arch, make, self.version, modules)


@dataclass
class Built:
    """A kernel with some of scripts/configs/, built from Debian's source."""

    version: str
    configs: tuple[str, ...]
    arch: str = "amd64"
    flags: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    image_flags: tuple[str, ...] = ()   # for the kernel, and not for the modules built against it
    start: str = "tinyconfig"       # the configuration that @configs are added to
    boots: bool = True              # or else it is only prepared for compiling modules

    def get(self, name: str) -> Kernel:
        make = [*debian.toolchain(SUITES[self.version], *self.tools), "make", *self.flags]
        wanted = "".join((CONFIGS / f"{part}.config").read_text() for part in self.configs)
        image = "linux" if self.arch == "um" else "arch/x86/boot/bzImage"

        def build(out: Path) -> None:
            tree = source(self.version)
            if self.arch == "um":
                tree = uml.changed_copy(tree, out / "changed-source")
            kbuild = [*make, "-C", tree, f"O={out}", host.JOBS, *self.image_flags]
            host.step(f"Configuring the {name} kernel", [*kbuild, self.start], out / "build.log")
            with (out / ".config").open("a") as config:
                config.write(wanted)
            host.output([*kbuild, "olddefconfig"])
            got = (out / ".config").read_text().splitlines()
            lost = [line for line in re.findall(r"^CONFIG_.*", wanted, re.M) if line not in got]
            if lost:
                raise host.Failure(f"Linux {self.version} did not accept {' '.join(lost)}")
            host.step(f"Building the {name} kernel (once; some minutes)",
                      [*kbuild, "all" if self.boots else "modules_prepare"], out / "build.log")

        recipe = wanted + (uml.recipe() if self.arch == "um" else "")
        out = host.cached(f"kernel-{name}", build, recipe)
        return Kernel(name, out / image, out, self.arch, make, self.version)


CATALOGUE: dict[str, Stock | Built] = {
    "6.1": Stock("6.1"),
    "6.12": Stock("6.12"),
    "6.12-rt": Stock("6.12", "rt-amd64"),
    "7.2": Stock("7.2"),
    "7.3": Stock("7.3"),
    "arm64": Stock("6.12", "arm64", "arm64", "aarch64-linux-gnu"),
    "i386": Stock("6.1", "686-pae", "i386"),
    "debug": Built("6.12", ("base", "pc", "smp", "kunit", "debug", "preempt")),
    "debug-rt": Built("7.3", ("base", "pc", "smp", "kunit", "debug", "rt")),
    "plain": Built("6.12", ("base", "pc", "smp", "kunit", "plain", "preempt")),
    "6.18": Built("6.18", ("base", "pc", "smp", "kunit", "plain", "preempt")),
    "tiny": Built("6.1", ("base", "pc")),
    "random": Built("6.12", ("base", "pc", "smp", "hardened", "random")),
    "partitioned": Built("7.3", ("base", "pc", "smp", "hardened", "partitioned")),
    "clang": Built("6.12", ("base", "pc", "smp", "kunit", "preempt"), flags=("LLVM=1",),
                   tools=("clang", "lld", "llvm")),
    "kmsan": Built("6.12", ("base", "pc", "kmsan"), flags=("LLVM=1",),
                   tools=("clang", "lld", "llvm")),
    # KCSAN sees the kernel's barriers, and watches only our accesses. So every report is ours.
    "kcsan": Built("6.12", ("base", "pc", "smp", "kunit", "kcsan", "preempt"),
                   image_flags=("CFLAGS_KCSAN=-D__KCSAN_INSTRUMENT_BARRIERS__",)),
    "uml": Built("7.3", ("base", "uml"), "um", flags=("ARCH=um",)),
}


def foreign(arch: str, compiler: str, start: str = "defconfig") -> Built:
    return Built("6.12", (), arch, (f"ARCH={arch}", f"CROSS_COMPILE={compiler}-"),
                 (f"gcc-{compiler}",), start=start, boots=False)


# "make test-builds" compiles objpool for these, and no guest boots them.
UNBOOTED = {
    **{version: Built(version, ("base", "pc", "smp", "kunit", "plain", "preempt"), boots=False)
       for version in SUPERSEDED if version not in CATALOGUE},
    "riscv64": foreign("riscv", "riscv64-linux-gnu"),
    "ppc64le": foreign("powerpc", "powerpc64le-linux-gnu", "ppc64le_defconfig"),
    "s390x": foreign("s390", "s390x-linux-gnu"),
}


def own(path: Path) -> Kernel:
    """A built x86-64 tree, or an image whose headers KDIR names."""
    if path.is_dir():
        kernel = Kernel("own", path / "arch/x86/boot/bzImage", path)
    elif os.environ.get("KDIR"):
        kernel = Kernel("own", path, Path(os.environ["KDIR"]).expanduser().resolve())
    else:
        raise host.Failure(f"{path} is an image: give its headers too, with KDIR=")
    for part in (kernel.image, kernel.kdir / ".config"):
        if not os.access(part, os.R_OK):
            raise host.Failure(f"cannot read {part}: is that kernel built?")
    host.need("gcc", "make")
    return kernel


def chosen(default: str) -> Kernel:
    """The kernel that KERNEL= names."""
    return get(host.setting("KERNEL", default))


def chosen_or(*defaults: str) -> Iterator[Kernel]:
    """The kernel that KERNEL= names, or else each of these."""
    return map(get, [host.setting("KERNEL")] if host.setting("KERNEL") else defaults)


def get(name: str) -> Kernel:
    key = name.strip().lower()
    if key in CATALOGUE:
        return CATALOGUE[key].get(key)
    path = Path(name.strip()).expanduser()
    if path.exists():
        return own(path.resolve())
    raise host.Failure(f"no kernel '{name}': give a path, or one of {', '.join(CATALOGUE)}")

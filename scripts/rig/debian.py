# SPDX-License-Identifier: GPL-2.0
"""Packages of any Debian suite and architecture, unpacked and never installed."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import host

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

BUILD_TOOLS = ("bc", "bison", "flex", "gcc", "kmod", "libc6-dev", "libelf-dev", "libssl-dev",
               "make", "pahole", "perl", "xz-utils")
BASE_TOOLS = ("bash", "coreutils", "dash", "diffutils", "findutils", "grep", "gzip",
              "libdw1", "mawk", "sed")


class Gone(host.Failure):
    """Old versions leave the archive."""


def numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version))]


def mirror(label: str) -> str:
    """The host's mirror of the archive with this label."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}"]
    found = host.output(query).split()
    if not found:
        raise host.Failure(f"apt knows no {label} archive: add one, and run apt-get update")
    return found[0]


class Archive:
    """A private apt state, which leaves the host's alone."""

    def __init__(self, state: Path, suite: str, arch: str, kind: str) -> None:
        release = suite.removesuffix("-backports")
        sources = {(mirror("Debian"), release), (mirror("Debian"), suite),
                   (mirror("Debian-Security"), f"{release}-security")}
        (state / "sources.list").write_text("".join(
            f"{kind} [signed-by={KEYRING}] {uri} {name} main\n" for uri, name in sources))
        for name in ("parts", "lists/partial", "archives/partial"):
            (state / name).mkdir(parents=True)
        self.state = state
        self.options = [f"-o{option}" for option in (
            f"Dir::Etc::SourceList={state}/sources.list", f"Dir::Etc::SourceParts={state}/parts",
            f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}",
            "Dir::State::status=/dev/null", "Debug::NoLocking=1", "Acquire::Languages=none",
            "Acquire::Retries=3", f"APT::Architecture={arch}", f"APT::Architectures={arch}",
            f"APT::Default-Release={suite}" if suite != release else "APT::Default-Release=")]
        self.get(f"Reading Debian's {suite} index for {arch}", "update", "--error-on=any")

    def get(self, title: str, *args: str) -> None:
        host.step(title, ["apt-get", "-y", *self.options, *args], self.state / "apt.log",
                  cwd=self.state / "archives")

    def newest(self, pattern: str) -> str:
        """Of the packages whose names match @pattern, the one with the highest numbers."""
        names = host.output(["apt-cache", *self.options, "pkgnames"]).split()
        found = [name for name in names if re.fullmatch(pattern, name)]
        if not found:
            raise host.Failure(f"Debian's archive has no package like {pattern}")
        return max(found, key=numbers)

    def depends(self, package: str, pattern: str) -> list[str]:
        """The direct dependencies of @package whose names match @pattern."""
        text = host.output(["apt-cache", *self.options, "depends", package])
        return re.findall(rf"Depends: ({pattern})$", text, re.M)

    def unpack(self, root: Path, *packages: str, with_depends: bool = False) -> None:
        action = ["install", "-d", "--no-install-recommends"] if with_depends else ["download"]
        self.get(f"Downloading {' '.join(packages)}", *action, *packages)
        for deb in sorted((self.state / "archives").glob("*.deb")):
            host.output(["dpkg", "-x", deb, root])
            deb.unlink()

    def upstream_tarball(self, package: str, series: str) -> Path:
        """Download the newest release of @series, such as 6.18, from a source package."""
        listing = host.output(["apt-cache", *self.options, "madison", package])
        versions = re.findall(rf"\| +({re.escape(series)}[.-]\S+) \|", listing)
        if not versions:
            raise Gone(f"Debian's archive no longer has {package} {series}")
        self.get(f"Downloading {package} {series}", "source", "--only-source", "--download-only",
                 f"{package}={max(versions, key=numbers)}")
        return next((self.state / "archives").glob(f"{package}_*.orig.tar.xz"))


@contextmanager
def archive(suite: str, arch: str = "amd64", kind: str = "deb") -> Iterator[Archive]:
    """The binary packages of @suite, or with the @kind "deb-src" its source packages."""
    if not host.IS_DEBIAN:
        raise host.Failure(
            "Debian's kernels can be fetched only on Debian. Point to one of your own, with\n"
            "KERNEL=<a built kernel tree>, or KERNEL=<a kernel image> KDIR=<its headers>")
    with tempfile.TemporaryDirectory(prefix="objpool-apt-") as state:
        yield Archive(Path(state), suite, arch, kind)


def busybox(arch: str) -> Path:
    def fetch(root: Path) -> None:
        with archive("bookworm", arch) as apt:
            apt.unpack(root, "busybox-static")

    return host.cached(f"busybox-{arch}", fetch) / "bin/busybox"


def toolchain(suite: str, *extra: str) -> list[str | Path]:
    """The prefix that runs a command with the compiler and libc of @suite."""
    release = suite.removesuffix("-backports")
    packages = (*BUILD_TOOLS, *extra)
    if release == host.RELEASE.get("VERSION_CODENAME"):
        host.need(*packages)
        return []

    def fetch(root: Path) -> None:
        with archive(release) as apt:
            apt.unpack(root, "base-files", *BASE_TOOLS, *packages, with_depends=True)
        (root / "usr/bin/awk").symlink_to("mawk")

    host.need("bubblewrap")
    root = host.cached("-".join(["toolchain", release, *extra]), fetch,
                       " ".join(BASE_TOOLS + packages))
    return ["bwrap", "--die-with-parent", "--bind", root, "/", "--proc", "/proc", "--dev", "/dev",
            "--tmpfs", "/tmp", "--bind", host.CACHE, host.CACHE, "--bind", host.TOP, host.TOP,
            "--setenv", "PATH", "/usr/bin:/bin:/usr/sbin:/sbin", "--setenv", "LC_ALL", "C"]

# SPDX-License-Identifier: GPL-2.0
"""A throwaway Debian root, in which objpool can be installed as on a real machine."""

import shutil
from pathlib import Path

from . import client_modules, debian, host, package, tree
from .kernels import Kernel

PACKAGES = (*debian.BUILD_TOOLS, "dkms", "git", "openssl", "python3")
# Of a kernel's modules the root has only these, so that depmod is quick.
MODULES = ("bridge", "stp", "llc", "dm-mod", "dm-crypt", "nls_ascii")


def release_of(kernel: Kernel) -> str:
    return kernel.kdir.name.removeprefix("linux-headers-")


def debian_tarball() -> Path:
    def fetch(directory: Path) -> None:
        host.need("mmdebstrap", "uidmap")
        host.step("Making a Debian root (once; some minutes)",
                  ["mmdebstrap", "--variant=apt", f"--include={','.join(PACKAGES)}", "bookworm",
                   directory / "root.tar", debian.mirror("Debian")], directory / "build.log")

    return host.cached("root-bookworm", fetch, " ".join(PACKAGES)) / "root.tar"


class Root:
    """A Debian system with no network, and with one kernel's headers and some modules."""

    def __init__(self, path: Path, kernel: Kernel) -> None:
        self.path = path
        self.kernel = kernel
        self.release = release_of(kernel)
        host.need("bubblewrap")
        host.output(["tar", "-C", path, "--no-same-owner", "--exclude=./dev/*", "-xf",
                     debian_tarball()])
        tree.copy(path / "root/origin")
        self.add_kernel(kernel)
        self.run("Setting up the root", """
            cd origin
            git init
            git add .
            git -c user.name=objpool -c user.email=objpool@objpool.invalid commit -m Snapshot""")

    def add_kernel(self, kernel: Kernel) -> None:
        """What a kernel's packages do, but for running the hooks."""
        assert kernel.modules
        top = self.path / "usr/lib/modules" / release_of(kernel)
        for path in [*kernel.modules.parent.glob("modules.*"),
                     *(client_modules.stock(kernel, name) for name in MODULES)]:
            copy = top / path.relative_to(kernel.modules.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        (top / "build").symlink_to(kernel.kdir)
        self.output(f"depmod {top.name}")

    def command(self, script: str) -> host.Command:
        return ["bwrap", "--die-with-parent", "--unshare-user", "--unshare-pid", "--unshare-net",
                "--uid", "0", "--gid", "0", "--bind", self.path, "/", "--proc", "/proc",
                "--dev", "/dev", "--ro-bind", host.CACHE, host.CACHE, "--chdir", "/root",
                "/usr/bin/env", "-i", "PATH=/usr/local/bin:/usr/bin:/usr/sbin", "HOME=/root",
                f"RELEASE={self.release}", f"KDIR={self.kernel.kdir}", f"JOBS={host.JOBS}",
                f"VERSION={package.version()}", "sh", "-ec", script]

    def run(self, title: str, script: str) -> None:
        log = host.BUILD / "install" / f"{title.lower().replace(' ', '-')}.log"
        host.step(title, self.command(script), log)

    def output(self, script: str) -> str:
        return host.output(self.command(script)).strip()

    def traces(self, where: str = "/usr /etc /run /var/lib") -> list[str]:
        """Every file of objpool's, and every index of modules that names it."""
        return self.output(f"""
            find {where} -path /var/lib/dpkg -prune -o -path '*objpool*' -print
            find {where} -name modules.dep -exec grep -l objpool {{}} ';'""").split()

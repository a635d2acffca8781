# SPDX-License-Identifier: GPL-2.0
"""make deb: the DKMS package."""

import email.utils
import re
import shutil
from pathlib import Path

from . import host, tree


def version() -> str:
    conf = (host.TOP / "dkms.conf").read_text()
    return str(re.findall(r'^PACKAGE_VERSION="(.*)"', conf, re.M)[0])


def build() -> Path:
    host.need("build-essential", "debhelper", "dh-dkms")
    source = host.BUILD / f"deb/objpool-{version()}"
    shutil.rmtree(source.parent, ignore_errors=True)
    tree.copy(source)
    debian = (source / "scripts/install/debian").rename(source / "debian")
    [maintainer] = re.findall(r"^Maintainer: (.*)", (debian / "control").read_text(), re.M)
    (debian / "changelog").write_text(
        f"objpool ({version()}) unstable; urgency=medium\n\n  * Version {version()}.\n\n"
        f" -- {maintainer}  {email.utils.formatdate(localtime=True)}\n")
    host.step("Building the package", ["dpkg-buildpackage", "--build=binary", "--no-sign"],
              source.parent / "build.log", cwd=source)
    return source.parent / f"objpool-dkms_{version()}_all.deb"


def deb() -> None:
    print(build().relative_to(host.TOP))

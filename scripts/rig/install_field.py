# SPDX-License-Identifier: GPL-2.0
"""The part of make test-install that has a machine with a history: other kernels, other copies."""

import re
import shutil

from . import builds, client_modules, host, package, programs
from .guest import Guest
from .install_apply import attempt, refused
from .install_root import Root
from .verdict import Tally

CLIENT_CONF = """
PACKAGE_NAME=client
PACKAGE_VERSION=1
BUILT_MODULE_NAME[0]=client
DEST_MODULE_LOCATION[0]=/updates
BUILD_DEPENDS[0]=objpool
"""


def try_extra_symbols(root: Root, tally: Tally) -> None:
    for what, files in (("another module's symbols", "/root/other.symvers"),
                        ("objpool's too", "/lib/modules/$RELEASE/objpool/Module.symvers")):
        succeeded, said = attempt(root, f"""
            touch other.symvers && rm client-deb/Module.symvers &&
            make -s -C $KDIR M=$PWD/client-deb KBUILD_EXTRA_SYMBOLS={files} modules""")
        tally.add(f"a client builds with {what} on make's command line", succeeded, said)


def try_make_over_dkms(root: Root, tally: Tally) -> None:
    for target in ("install", "uninstall"):
        refused(root, tally, f"make {target} refuses to go over DKMS's copy",
                f"make -C origin $JOBS {target} KDIR=$KDIR", "DKMS has installed objpool")


def try_dkms_over_make(root: Root, tally: Tally) -> None:
    """objpool is installed by make."""
    root.output("objpool-apply -k $RELEASE bridge")
    succeeded, said = attempt(root, "dpkg --unpack objpool-dkms_*.deb && "
                                    "dkms install objpool/$VERSION -k $RELEASE")
    tally.add("DKMS refuses to go over make's copy",
              not succeeded and "make install has installed objpool" in said, said)
    # The package was never configured, so dpkg does not run its own "dkms remove".
    root.output("dkms remove objpool/$VERSION --all; dpkg --purge objpool-dkms")
    tally.add("... and a purge of the package leaves make's headers, and what it has applied",
              (root.path / f"usr/lib/modules/{root.release}/objpool/objpool.h").exists() and
              "bridge" in root.output("objpool-apply -k $RELEASE --list"))


def try_upgrade(root: Root, tally: Tally) -> None:
    """Upgrade under a client that DKMS has built, with kernels that are too old and too new."""
    source = root.path / "usr/src/client-1"
    source.mkdir()
    for name in ("Kbuild", "client.c", "slab_client.c"):
        shutil.copy(host.TOP / "tests/install" / name, source)
    (source / "dkms.conf").write_text(CLIENT_CONF)
    root.run("Installing a client with DKMS", "dkms install client/1 -k $RELEASE")

    old, new = "5.10.0-9-amd64", "7.4.0-1-amd64"
    for release in (old, new):
        kernel = builds.renumbered(root.kernel, release, root.path / f"usr/src/linux-{release}")
        root.output(f"""
            mkdir /lib/modules/{release}
            cp /lib/modules/$RELEASE/modules.[ob]* /lib/modules/{release}
            ln -s /usr/src/{kernel.kdir.name} /lib/modules/{release}/build""")
    succeeded, said = attempt(root, f"""
        for release in {old} {new} $RELEASE; do touch /boot/vmlinuz-$release; done &&
        echo autoinstall_all_kernels=y >/etc/dkms/framework.conf.d/all.conf &&
        dpkg -i objpool-dkms_*.deb""")
    status = root.output("dkms status objpool")
    tally.add("the package installs beside Linux 5.10, which DKMS skips",
              succeeded and "Skipped" in said and old not in status, said + status)
    modules = root.output(f"find /lib/modules/{new}/ -name '*.ko*' -printf '%f\\n'")
    tally.add("a kernel that the header does not know gets objpool alone",
              modules.removesuffix(".xz") == "objpool.ko" and
              bool(re.search(rf"{new}.*: installed$", status, re.M)), modules + status)

    named = re.findall(r"/(\w+)\.ko\S* may not load", said)
    commands = re.findall(r"To rebuild it: (.*)", said)
    tally.add("an upgrade names the clients, and no other module", named == ["client"], said)
    built = f"/var/lib/dkms/client/1/{root.release}/*/module/client.ko*"
    succeeded, said = attempt(root, f"touch stamp && {' && '.join(commands)} && "
                                    f"[ $(modinfo -k $RELEASE -n client) -nt stamp ] && "
                                    f"[ {built} -nt stamp ]")
    tally.add("... with a command that rebuilds each", succeeded, said)

    root.output(f"""
        dkms remove client/1 --all
        dkms remove objpool/{package.version()} -k {new}
        rm -r /usr/src/client-1 /etc/dkms/framework.conf.d/all.conf /boot/vmlinuz-*
        rm -r /lib/modules/{old} /lib/modules/{new} /usr/src/linux-{old} /usr/src/linux-{new}""")


def try_first_steps(root: Root, tally: Tally) -> None:
    """Follow the README in a guest, from objpool-advise to a module that runs on objpool."""
    root.output("""
        objpool-apply -k $RELEASE --remove bridge
        cd / && tar -cf root/installed.tar usr/bin/objpool-* -C usr lib/modules/$RELEASE""")
    files = [root.path / "root/installed.tar", programs.system(),
             *(host.TOP / f"tests/clients/{name}.sh" for name in ("packets", "client-bridge")),
             *client_modules.shipped(root.kernel, ["pktgen", "dummy"])]
    tally.run(Guest(root.kernel, "tests/install/first-steps.sh", files, cpus=1, nodes=1, icount=0,
                    timeout=900))
    root.output("objpool-apply -k $RELEASE bridge")


def run(root: Root, tally: Tally) -> None:
    """The package is installed, and bridge is applied."""
    for part in (try_extra_symbols, try_make_over_dkms, try_upgrade, try_first_steps):
        part(root, tally)

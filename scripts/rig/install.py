# SPDX-License-Identifier: GPL-2.0
"""make test-install: each way to install, tried in a throwaway Debian root."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import examples, host, install_apply, install_field, kernels, package, top
from .guest import Guest
from .install_root import Root
from .kernels import Kernel
from .verdict import Tally

TESTING = host.TOP / "tests/inside/testing.h"


@dataclass
class Way:
    """Shell commands that run in /root, beside the package and a repository called origin."""

    name: str
    install: str
    remove: str
    tools: str = ""                 # their directory, if they are not in the path


WAYS = (
    Way("deb", "dpkg -i objpool-dkms_*.deb", "dpkg --purge objpool-dkms"),
    Way("dkms", "git clone origin objpool; dkms install ./objpool -k $RELEASE; rm -rf objpool",
        "dkms remove objpool/$VERSION --all; rm -r /usr/src/objpool-$VERSION",
        tools="origin/scripts/"),
    Way("make", "make -C origin $JOBS install KDIR=$KDIR", "make -C origin uninstall KDIR=$KDIR"),
)


def try_clients(root: Root, way: Way, tally: Tally) -> None:
    """Build modules against the installed files, and load them with the installed modules."""
    client = root.path / f"root/client-{way.name}"
    shutil.copytree(examples.CLIENT, client)
    root.run(f"Building clients after {way.name}", f"""
        cd {client.name}
        make -C $KDIR M=$PWD $JOBS modules
        for module in objpool objpool_dropin; do
            file=$(modinfo -k $RELEASE -n $module)
            xz -dcf $file >$module.ko
        done""")
    console = tally.run(Guest(root.kernel, "tests/install/install.sh", sorted(client.glob("*.ko")),
                              cpus=2, nodes=1, env={"VERSION": package.version()}, label=way.name))
    (root.path / "root/table").write_text(top.table(console))
    shown = root.output(f"{way.tools}objpool-top --json --delay 0.01 --file table")
    tally.add(f"{way.name}: objpool-top shows the clients",
              {cache["name"] for cache in json.loads(shown)} >= {"my client", "slab_client"}, shown)


def try_examples(root: Root, tally: Tally) -> None:
    """Compile each example of the docs as it stands, against the installed files."""
    for number, example in enumerate(examples.find()):
        directory = root.path / f"root/example-{number}"
        directory.mkdir()
        (directory / "Kbuild").write_text(example.kbuild)
        (directory / "client.c").write_text(example.source)
        said = root.output(f"""
            make -s -C $KDIR M=$PWD/{directory.name} KCFLAGS=-Wno-unused-function client.o 2>&1 ||
                echo failed""")
        tally.add(f"the example at {example.place} compiles", not said, said)


def try_way(root: Root, way: Way, tally: Tally) -> None:
    root.run(f"Installing with {way.name}", way.install)
    versions = root.output("modinfo -k $RELEASE -F version objpool objpool_dropin").split()
    tally.add(f"{way.name}: modinfo shows the version", versions == [package.version()] * 2,
              str(versions))
    exports = root.output("cat /lib/modules/$RELEASE/objpool/Module.symvers").split()
    for_tests = set(exports) & set(re.findall(r"(\w+)\(\) - ", TESTING.read_text()))
    tally.add(f"{way.name}: nothing is exported for the tests",
              "objpool_cache_destroy" in exports and not for_tests, str(for_tests))
    try_clients(root, way, tally)
    if way is WAYS[0]:
        try_examples(root, tally)
        install_apply.run(root, tally)
        install_field.run(root, tally)
    if way.name == "make":
        install_field.try_dkms_over_make(root, tally)
    root.output(f"{way.tools}objpool-apply -k $RELEASE bridge")
    tally.add(f"{way.name}: a module can be applied", install_apply.loads(root) == "copy")
    root.run(f"Removing with {way.name}", way.remove)
    tally.add(f"{way.name}: after removal the stock module loads",
              install_apply.loads(root) == "stock")
    if way is not WAYS[0]:      # only a purge forgets what was applied
        root.output("origin/scripts/objpool-apply -k $RELEASE --remove bridge")
    left = root.traces()
    tally.add(f"{way.name}: removal leaves nothing", not left, "\n".join(left))


def try_staging(root: Root, variable: str, tally: Tally) -> None:
    make = f"make -C origin KDIR=$KDIR {variable}=/root/stage"
    root.run(f"Installing with {variable}", f"{make} install")
    staged = {Path(path).name.removesuffix(".xz") for path in root.traces("/root/stage")}
    wanted = {"objpool.ko", "objpool_dropin.ko", "objpool.h", "objpool_dropin.h", "objpool.mk",
              "objpool_dropin_symbols.h", "Module.symvers", "objpool.cocci", "objpool-advise",
              "objpool-apply", "objpool-top"}
    outside = root.traces()
    tally.add(f"{variable}: everything lands below it", staged >= wanted and not outside,
              f"missing: {wanted - staged}; outside: {outside}")
    root.run(f"Removing with {variable}", f"{make} uninstall")
    left = root.traces("/root/stage")
    tally.add(f"{variable}: removal leaves nothing", not left, "\n".join(left))


def run(kernel: Kernel, tally: Tally) -> None:
    with tempfile.TemporaryDirectory(prefix="objpool-root-") as path:
        root = Root(Path(path), kernel)
        shutil.copy(package.build(), root.path / "root")
        for way in WAYS:
            try_way(root, way, tally)
        for variable in ("DESTDIR", "INSTALL_MOD_PATH"):
            try_staging(root, variable, tally)


def test(tally: Tally) -> None:
    run(kernels.get("6.12"), tally)

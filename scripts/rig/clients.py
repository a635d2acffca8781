# SPDX-License-Identifier: GPL-2.0
"""make clients: real modules, built unedited with the drop-in header."""

from dataclasses import dataclass, field, replace

from . import client_modules, host, kernels, modules, programs
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally


@dataclass
class Client:
    # Directories of the kernel's source and their modules, in the order of loading
    sources: dict[str, tuple[str, ...]]
    helpers: tuple[str, ...]        # Debian's modules that the workload needs
    # Debian's packages, and which of their files it needs
    packages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    programs: tuple[str, ...] = ()  # ours, in tests/clients/

    @property
    def modules(self) -> list[str]:
        return [module for names in self.sources.values() for module in names]


IP_VS = Client({"net/netfilter/ipvs": ("ip_vs", "ip_vs_rr")}, ("pktgen", "dummy"),
               {"ipvsadm": ("sbin/ipvsadm",)})
XTABLES = "usr/lib/x86_64-linux-gnu/xtables"

CLIENTS = {
    "vfat": Client({"fs/fat": ("fat", "vfat")}, ("brd", "nls_cp437", "nls_ascii")),
    "dm-snapshot": Client({"drivers/md": ("dm-snapshot",)}, ("brd",),
                          {"dmsetup": ("sbin/dmsetup",)}),
    "nf_conntrack": Client({"net/netfilter": ("nf_conntrack",)}, ("pktgen",)),
    "ip_vs": IP_VS,
    "ip_vs-backup": replace(IP_VS, programs=("master",)),
    "xt_hashlimit": Client({"net/netfilter": ("xt_hashlimit",)},
                           ("pktgen", "dummy", "iptable_raw"),
                           {"iptables": ("usr/sbin/iptables-legacy",
                                         f"{XTABLES}/libxt_hashlimit.so",
                                         f"{XTABLES}/libxt_standard.so")}),
    "openvswitch": Client({"net/openvswitch": ("openvswitch",)}, ("pktgen", "dummy"),
                          {"openvswitch-switch": ("usr/bin/ovs-dpctl",)}, ("flows",)),
    "btrfs": Client({"fs/btrfs": ("btrfs",)}, ("brd",),
                    {"btrfs-progs": ("sbin/mkfs.btrfs", "bin/btrfs")}, ("records",)),
    "xfs": Client({"fs/xfs": ("xfs",)}, ("brd",),
                  {"xfsprogs": ("sbin/mkfs.xfs", "sbin/xfs_repair")}, ("records",)),
    "ext4": Client({"fs/jbd2": ("jbd2",), "fs/ext4": ("ext4",)}, ("brd",),
                   {"e2fsprogs": ("sbin/mke2fs", "sbin/e2fsck")}, ("records",)),
}


def chosen() -> list[str]:
    """The clients that CLIENT= names."""
    known = {name.replace("-", "_"): name for name in CLIENTS}
    names = []
    for wanted in host.words("CLIENT"):
        if not (name := known.get(wanted.replace("-", "_"))):
            raise host.Failure(f"no client '{wanted}': there are {', '.join(CLIENTS)}")
        names.append(name)
    return names or list(CLIENTS)


def guest(kernel: Kernel, name: str, plain: tuple[str, ...] = ()) -> Guest:
    """The guest that runs a client's workload on objpool, with Debian's own build of @plain."""
    if not kernel.modules or kernel.arch != "amd64":
        raise host.Failure("the clients need one of Debian's x86-64 kernels, such as KERNEL=6.12")
    client = CLIENTS[name]
    files = modules.build(kernel)
    tested = [client_modules.unpack(kernel, module) for module in plain]
    for source, names in client.sources.items():
        if names != plain:
            tested += client_modules.build(kernel, source, names, header=True)
    needed = [other for module in tested for other in client_modules.depends(module)
              if other not in (*client.modules, "objpool", "objpool_dropin")]
    before = client_modules.shipped(kernel, [*client_modules.algorithms(kernel), *needed,
                                             *client.helpers])
    files += [*tested, *before, *(host.TOP / "tests/clients").glob("*.sh")]
    for package, paths in client.packages.items():
        files += programs.packaged(package, paths)
    files += [programs.compiled(f"tests/clients/{program}.c") for program in client.programs]
    env = {"CLIENT": name, "MODULES": " ".join(client.modules), "PLAIN": " ".join(plain),
           "BEFORE": " ".join(module.stem for module in before)}
    # The first packet through a hash has the kernel patch that code, while other CPUs are in it.
    return Guest(kernel, "tests/clients/client.sh", files, env, seeded=True, by_turns=True,
                 timeout=1800, label="-plain-".join([name, *plain]))


def run(kernel: Kernel, tally: Tally, *names: str) -> None:
    """Run these clients, or all. One of several parts also runs with each of them left plain."""
    for name in names or CLIENTS:
        tally.run(guest(kernel, name))
        if len(parts := CLIENTS[name].sources.values()) > 1:
            for plain in parts:
                tally.run(guest(kernel, name, plain))


def test(tally: Tally) -> None:
    names = chosen()
    run(kernels.chosen("6.12"), tally, *names)

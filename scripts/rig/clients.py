# SPDX-License-Identifier: GPL-2.0
"""make clients: real modules on objpool, converted by objpool-apply or built with the header."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from . import client_modules, host, kernels, modules, programs
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally


@dataclass
class Client:
    modules: tuple[str, ...]        # those that are put on objpool
    helpers: tuple[str, ...] = ()   # Debian's other modules that the workload needs
    # Debian's packages, and which of their files it needs
    packages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    programs: tuple[str, ...] = ()  # ours, in tests/clients/
    # If given, the modules are built with the header from this directory of the kernel's source.
    source: str = ""
    mixed: bool = False             # it also runs with each of its modules left as shipped
    stays: bool = False             # once loaded, it cannot be unloaded


PACKETS = ("pktgen", "dummy")
IP_VS = Client(("ip_vs",), ("ip_vs_rr", *PACKETS), {"ipvsadm": ("sbin/ipvsadm",)})
XTABLES = "usr/lib/x86_64-linux-gnu/xtables"
DMSETUP: dict[str, tuple[str, ...]] = {"dmsetup": ("sbin/dmsetup",)}

CLIENTS = {
    "vfat": Client(("fat", "vfat"), ("brd", "nls_cp437", "nls_ascii"), source="fs/fat"),
    "ext4": Client(("jbd2", "ext4"), ("brd",), {"e2fsprogs": ("sbin/mke2fs", "sbin/e2fsck")},
                   ("records",), mixed=True),
    "xfs": Client(("xfs",), ("brd",), {"xfsprogs": ("sbin/mkfs.xfs", "sbin/xfs_repair")},
                  ("records",)),
    "btrfs": Client(("btrfs",), ("brd",), {"btrfs-progs": ("sbin/mkfs.btrfs", "bin/btrfs")},
                    ("records",)),
    "f2fs": Client(("f2fs",), ("brd",), {"f2fs-tools": ("sbin/mkfs.f2fs", "sbin/fsck.f2fs")},
                   ("records",)),
    "nfs": Client(("sunrpc", "nfs", "nfsv4"), ("nfsd",), programs=("records",)),
    "nfsd": Client(("nfsd",), ("nfsv4",), programs=("records",)),
    "dm-snapshot": Client(("dm-snapshot",), ("brd",), DMSETUP, source="drivers/md"),
    "dm-crypt": Client(("dm-crypt",), ("brd",), DMSETUP),
    "dm-thin": Client(("dm-bufio", "dm-bio-prison", "dm-persistent-data", "dm-thin-pool"),
                      ("brd",), DMSETUP),
    "raid1": Client(("raid1",), ("brd",)),
    "nvme-loop": Client(("nvmet", "nvme-loop"), ("brd",)),
    "bridge": Client(("bridge",), PACKETS),
    "openvswitch": Client(("openvswitch",), PACKETS, {"openvswitch-switch": ("usr/bin/ovs-dpctl",)},
                          ("flows",), source="net/openvswitch"),
    "nf_conntrack": Client(("nf_conntrack",), ("pktgen",)),
    "nf_tables": Client(("nf_tables",), PACKETS, {"nftables": ("usr/sbin/nft",)}),
    "ipset": Client(("ip_set", "ip_set_hash_ip"), (), {"ipset": ("usr/sbin/ipset",)}),
    "xt_hashlimit": Client(("xt_hashlimit",), (*PACKETS, "iptable_raw"),
                           {"iptables": ("usr/sbin/iptables-legacy",
                                         f"{XTABLES}/libxt_hashlimit.so",
                                         f"{XTABLES}/libxt_standard.so")}),
    "ip_vs": IP_VS,
    "ip_vs-backup": replace(IP_VS, programs=("master",)),
    "sctp": Client(("sctp",), programs=("pingpong",), stays=True),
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


def on_objpool(kernel: Kernel, client: Client) -> list[Path]:
    if client.source:
        return client_modules.build(kernel, client.source, client.modules, header=True)
    return [client_modules.convert(kernel, name) for name in client.modules]


def on_slab(kernel: Kernel, client: Client) -> list[Path]:
    """The same code as on_objpool() gives, from the same compiler."""
    if client.source:
        return client_modules.build(kernel, client.source, client.modules, header=False)
    return [client_modules.unpack(kernel, name) for name in client.modules]


def guest(kernel: Kernel, name: str, plain: str = "") -> Guest:
    """The guest that runs a client's workload on objpool, with the module @plain as shipped."""
    client = CLIENTS[name]
    files = modules.build(kernel)
    ours = {path.stem: path for path in on_objpool(kernel, client) if path.stem != plain}
    needed = client_modules.shipped(kernel, [*client_modules.algorithms(kernel), *client.modules,
                                             *client.helpers])
    # The benchmark swaps the client's modules, and so must reload all that use them.
    reloaded = list(client.modules)
    for module in needed:
        if not set(client_modules.depends(module)).isdisjoint(reloaded):
            reloaded.append(module.stem)
    files += [ours.get(module.stem, module) for module in needed]
    files += (host.TOP / "tests/clients").glob("*.sh")
    for package, paths in client.packages.items():
        files += programs.packaged(package, paths)
    files += [programs.compiled(f"tests/clients/{program}.c") for program in client.programs]
    env = {"CLIENT": name, "PLAIN": plain, "STAYS": "y" * client.stays,
           "MODULES": " ".join(each.stem for each in needed if each.stem in reloaded),
           "BEFORE": " ".join(each.stem for each in needed if each.stem not in reloaded)}
    # The first packet through a hash has the kernel patch that code, while other CPUs are in it.
    return Guest(kernel, "tests/clients/client.sh", files, env, by_turns=True,
                 timeout=1800, label=f"{name}-plain-{plain}" if plain else name)


def available(kernel: Kernel, names: list[str]) -> list[str]:
    """Those of the clients that Debian ships as modules for this kernel."""
    if not kernel.modules or kernel.arch != "amd64":
        raise host.Failure("the clients need one of Debian's x86-64 kernels, such as KERNEL=6.12")
    found = []
    for name in names:
        if all(client_modules.find(kernel, module) for module in CLIENTS[name].modules):
            found.append(name)
        else:
            print(f"SKIP  {kernel.name}: {name} is not among this kernel's modules")
    return found


def run(kernel: Kernel, tally: Tally, *names: str) -> None:
    """Run these clients, or all."""
    for name in available(kernel, [*(names or CLIENTS)]):
        for plain in ("", *(CLIENTS[name].modules if CLIENTS[name].mixed else ())):
            tally.run(guest(kernel, name, plain))


def test(tally: Tally) -> None:
    names = chosen()
    run(kernels.chosen("6.12"), tally, *names)

# SPDX-License-Identifier: GPL-2.0
"""Real modules, built unedited with the drop-in header."""

import lzma
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from . import debian, host, kernels, modules
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally, require_clean


@dataclass
class Client:
    directory: str                  # of the kernel's source
    modules: tuple[str, ...]        # in the order of loading
    helpers: tuple[str, ...]        # Debian's modules that the workload needs
    dmsetup: bool = False


CLIENTS = {
    "vfat": Client("fs/fat", ("fat", "vfat"), ("brd", "nls_cp437", "nls_ascii")),
    "dm-snapshot": Client("drivers/md", ("dm-snapshot",), ("brd",), dmsetup=True),
    "nf_conntrack": Client("net/netfilter", ("nf_conntrack",), ("pktgen",)),
}
ROUNDS = 9


def chosen() -> list[str]:
    """The clients that CLIENT= names."""
    wanted = host.setting("CLIENT")
    names = [name for name in CLIENTS
             if wanted.lower().replace("-", "_") in ("", name.replace("-", "_"))]
    if not names:
        raise host.Failure(f"no client '{wanted}': there are {', '.join(CLIENTS)}")
    return names


def build(kernel: Kernel, name: str, ours: Path | None) -> list[Path]:
    """Build a client with its own Makefile: through the header if objpool is built in @ours."""
    client = CLIENTS[name]
    directory = host.BUILD / f"{kernel.name}-clients" / (name if ours else f"slab-{name}")
    directory.mkdir(parents=True, exist_ok=True)
    for path in (kernel.source() / client.directory).iterdir():
        if path.is_file():
            (directory / path.name).unlink(missing_ok=True)
            (directory / path.name).symlink_to(path)
    wanted = " ".join(f"{module}.o" for module in client.modules)
    # Debian's source can be a point release ahead of its headers, which then lack a prototype.
    (directory / "Kbuild").write_text(
        f"include $(src)/Makefile\nobj-y :=\nobj-m := {wanted}\n"
        "ccflags-y += -Wno-missing-prototypes -Wno-missing-declarations\n")
    if not ours:
        return modules.kbuild(kernel, directory, f"{name} on slab")
    return modules.kbuild(kernel, directory, f"{name} on objpool",
                          f"KCFLAGS=-include {host.TOP}/dropin/objpool_dropin.h",
                          f"KBUILD_EXTRA_SYMBOLS={ours}/Module.symvers")


def depends(module: Path) -> list[str]:
    found = re.search(rb"\0depends=([^\0]*)", module.read_bytes())
    names = found[1].decode().split(",") if found else []
    if module.stem == "libcrc32c":      # which asks for its algorithm at run time
        names.append("crc32c_generic")
    return [name for name in names if name]


def shipped(tree: Path, names: list[str], into: Path) -> list[Path]:
    """Unpack these of Debian's modules, each after those that it depends on."""
    found: list[Path] = []
    for name in names:
        path = next(tree.rglob(f"{re.sub('[-_]', '[-_]', name)}.ko*"), None)
        if not path:
            raise host.Failure(f"{tree} has no module {name}")
        module = into / path.name.removesuffix(".xz")
        data = path.read_bytes()
        module.write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
        found += [*shipped(tree, depends(module), into), module]
    return list(dict.fromkeys(found))


def dmsetup() -> list[Path]:
    """The program, its loader and its libraries."""
    def fetch(root: Path) -> None:
        with debian.archive("bookworm") as apt:
            apt.unpack(root, "dmsetup", with_depends=True)

    root = host.cached("dmsetup", fetch)
    libraries = ("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdevmapper.so.1.02.1",
                 "libpcre2-8.so.0", "libselinux.so.1", "libudev.so.1")
    return [root / "sbin/dmsetup",
            *(next(root.glob(f"**/x86_64-linux-gnu/{name}")) for name in libraries)]


def guest(kernel: Kernel, name: str) -> Guest:
    """The guest that runs a client's workload on objpool."""
    if not kernel.modules or kernel.arch != "amd64":
        raise host.Failure("the clients need one of Debian's x86-64 kernels: 6.1 6.12 6.12-rt 7.3")
    client = CLIENTS[name]
    ours = modules.build(kernel)
    built = build(kernel, name, host.BUILD / kernel.name)
    needed = [other for module in built for other in depends(module)
              if other not in (*client.modules, "objpool_dropin")]
    unpacked = host.BUILD / f"{kernel.name}-clients"
    before = shipped(kernel.modules, [*needed, *client.helpers], unpacked)
    files = [*ours, *built, *before, host.TOP / f"tests/clients/client-{name}.sh"]
    env = {"CLIENT": name, "MODULES": " ".join(client.modules),
           "BEFORE": " ".join(module.stem for module in before)}
    return Guest(kernel, "tests/clients/client.sh", files + (dmsetup() if client.dmsetup else []),
                 env, seeded=True, timeout=900, label=name)


def run(kernel: Kernel, tally: Tally, *names: str) -> None:
    """Run these clients, or all."""
    for name in names or CLIENTS:
        tally.run(guest(kernel, name))


def test(tally: Tally) -> None:
    names = chosen()
    run(kernels.chosen("6.12"), tally, *names)


def compare(kernel: Kernel, name: str) -> str:
    """One row of bench()'s table. The two builds take turns in one boot."""
    boot = guest(kernel, name)
    for module in build(kernel, name, None):
        link = module.parent.parent / f"slab-{module.name}"
        link.unlink(missing_ok=True)
        link.symlink_to(module)
        boot.files.append(link)
    boot.env["ROUNDS"] = str(ROUNDS)
    boot.cpus, boot.nodes, boot.icount, boot.label = 1, 1, 0, f"{name}-bench"
    console = boot.run()
    require_clean(boot, console)

    rounds = re.findall(r"^rig: cost (\w+) (\d+) (\d+)", console, re.M)
    quartiles = [statistics.quantiles([int(cost) / 1e6 for on, cost, _ in rounds if on == wanted])
                 for wanted in ("slab", "objpool")]
    slab, ours = (median for _, median, _ in quartiles)
    spread = max((high - low) / median for low, median, high in quartiles)
    return (f"{name:<14}{rounds[-1][2]:>12}{slab:>10.1f}{ours:>10.1f}"
            f"{1 - ours / slab:>8.1%}{spread:>8.1%}")


def bench() -> None:
    names = chosen()
    kernel = kernels.chosen("6.12")
    rows = [compare(kernel, name) for name in names]
    print(f"Millions of guest instructions on {kernel.name}: the median of {ROUNDS} rounds, "
          "and the spread between the quartiles")
    print(f"{'client':<14}{'allocations':>12}{'slab':>10}{'objpool':>10}{'saved':>8}{'spread':>8}")
    print("\n".join(rows))

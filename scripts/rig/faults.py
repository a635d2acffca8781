# SPDX-License-Identifier: GPL-2.0
"""make test-faults: the checks that read the kernel's log, or need a boot of their own."""

from dataclasses import dataclass, field

from . import client_modules, guest, host, kernels, modules
from .kernels import Kernel
from .verdict import Tally


@dataclass
class Boot:
    script: str
    cmdline: str = ""
    needs: tuple[str, ...] = ()     # options of the kernel
    avoids: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    label: str = ""
    memory: int = 256               # MiB; a kmemleak scan takes time in proportion
    disk: bool = False              # its drivers are the modules that Debian ships

    def suits(self, kernel: Kernel) -> bool:
        # KMSAN takes most of the memory, and would report the other boots' deliberate bugs.
        if kernel.has("KMSAN") and "KMSAN" not in self.needs:
            return False
        # An emulated arm64 is slow, and so runs only what no other can show.
        if kernel.has("ARM64") and "ARM64" not in self.needs:
            return False
        if self.disk and not (kernel.modules and kernel.arch == "amd64"):
            return False
        return (all(map(kernel.has, ("DEBUG_FS", *self.needs)))
                and not any(map(kernel.has, self.avoids)))


def zeroing(on_alloc: int, on_free: int) -> Boot:
    return Boot("zeroing", f"init_on_alloc={on_alloc} init_on_free={on_free}", avoids=("KASAN",),
                env={"ON_ALLOC": str(on_alloc), "ON_FREE": str(on_free)},
                label=f"{on_alloc}{on_free}")


def held_lock(way: str) -> Boot:
    return Boot("locks", needs=("LOCKDEP",), avoids=("KASAN",), env={"WAY": way}, label=way)


# KASAN would report a deliberate bug before objpool does, and closes the inline path.
BOOTS = [
    Boot("reports", avoids=("KASAN",)),
    Boot("strays", avoids=("KASAN",)),
    Boot("knobs", "init_on_alloc=0", needs=("EVENT_TRACING",), avoids=("KASAN",)),
    Boot("unload"),
    Boot("heaps"),
    Boot("charges", needs=("MEMCG",), avoids=("KASAN",)),
    Boot("accounts", needs=("MEMCG",), avoids=("KASAN",), memory=512),
    Boot("waits", needs=("SUSPEND", "PM_DEBUG")),
    Boot("disk", disk=True),
    Boot("disk", "swiotlb=force", disk=True, label="bounced"),
    Boot("added", "mem=512M", needs=("ARM64", "MEMORY_HOTPLUG"), memory=1024),
    Boot("emergency", avoids=("KASAN",), memory=128),
    Boot("atomic", needs=("DEBUG_ATOMIC_SLEEP",)),
    *map(held_lock, ("single", "bulk", "heap", "reset")),
    Boot("reclaimer", needs=("LOCKDEP",), avoids=("KASAN",)),
    zeroing(0, 0),
    zeroing(1, 0),
    zeroing(0, 1),
    Boot("scale", "init_on_alloc=0", avoids=("KASAN",), memory=1024),
    Boot("kasan", "kasan_multi_shot", needs=("KASAN_GENERIC",)),
    Boot("kmsan", needs=("KMSAN",), memory=1024),
    Boot("kmemleak", "kmemleak=on", needs=("DEBUG_KMEMLEAK",)),
    Boot("nomem", "kmemleak=on", needs=("DEBUG_KMEMLEAK", "FAILSLAB", "FAIL_PAGE_ALLOC", "MEMCG")),
]


def boots(kernel: Kernel) -> list[Boot]:
    """Those that @kernel can run, and ONLY= allows."""
    wanted = host.picks("ONLY", "part", sorted({boot.script for boot in BOOTS}))
    return [boot for boot in BOOTS if boot.script in wanted and boot.suits(kernel)]


def run(kernel: Kernel, tally: Tally) -> None:
    if not (chosen := boots(kernel)):
        return
    files = [*modules.build(kernel, "tests/faults"), host.TOP / "tests/faults/puppet.sh"]
    for boot in chosen:
        drivers = client_modules.shipped(kernel, ["nvme"]) if boot.disk else []
        env = {**boot.env, "DRIVERS": " ".join(driver.name for driver in drivers)}
        tally.run(guest.Guest(kernel, f"tests/faults/{boot.script}.sh", files + drivers, env,
                              cpus=2, nodes=1, memory=boot.memory, cmdline=boot.cmdline,
                              disk=boot.disk, label=boot.label, timeout=7200))


def test(tally: Tally) -> None:
    for kernel in kernels.chosen_or("6.12", "plain", "debug"):
        run(kernel, tally)
    if not tally.passed and not tally.failed:
        raise host.Failure("this kernel cannot run that: try without KERNEL=")

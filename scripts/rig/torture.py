# SPDX-License-Identifier: GPL-2.0
"""make torture: every context at once on every kind of cache, in each mode of the emulator."""

import random
from dataclasses import dataclass

from . import host, kernels, modules
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally


@dataclass
class Mode:
    cpus: int
    icount: int | None
    cmdline: str


MODES = {
    # The CPUs really run at once, but an interrupt lands only after a branch.
    "parallel": Mode(4, None, ""),
    # They take turns, and an interrupt lands anywhere.
    "icount": Mode(2, 3, "init_on_alloc=0"),
}


def count(name: str, default: int) -> int:
    value = host.number(name, default)
    if not 0 <= value < 2**63:
        raise host.Failure(f"{name}={value} is out of range")
    return value


def cpus(kernel: Kernel, mode: Mode) -> int:
    if kernel.arch == "um":
        return min(mode.cpus, host.CORES)
    # Before 6.5, x86 waits for a new CPU without a pause, so that one never gets its turn.
    stuck = kernel.has("X86") and not kernel.has("HOTPLUG_CORE_SYNC")
    return 1 if stuck and mode.icount is not None else mode.cpus


def run(kernel: Kernel, tally: Tally) -> None:
    wanted = host.picks("MODE", "mode", MODES)
    native = kernel.arch == "um"
    if native and wanted == ["icount"]:
        raise host.Failure("MODE=icount needs QEMU: pick another KERNEL")
    seed = count("SEED", random.randrange(10**6))
    slowdown = 5 if kernel.has("KASAN") or kernel.has("KCSAN") else 1
    ops = count("OPS", 10**9 if native else 2_000_000 // slowdown)
    irqs = count("IRQS", 20_000 // slowdown)
    parameters = f"seed={seed} ops={ops} irqs={irqs} rounds={count('ROUNDS', 3)}"
    files = modules.build(kernel, "tests/torture")

    for name, mode in MODES.items():
        if name not in wanted or (native and mode.icount is not None):
            continue
        host.say(f"To repeat: make torture KERNEL={host.setting('KERNEL', kernel.name)} "
                 f"MODE={name} {parameters.upper()}")
        # Sanitizers close the gate through which the module looks for collisions.
        inline = not (kernel.has("KASAN") or kernel.has("DEBUG_KMEMLEAK"))
        env = {"PARAMETERS": parameters,
               "WANT_TABLE": "y" * kernel.has("DEBUG_FS"),
               "WANT_NMIS": "y" * kernel.has("X86_LOCAL_APIC"),
               "WANT_COLLISIONS": "y" * (inline and mode.icount is not None)}
        online = cpus(kernel, mode)
        guest = Guest(kernel, "tests/torture/torture.sh", files, env, cpus=online, memory=256,
                      nodes=min(2, online), icount=mode.icount, label=name, cx16=False,
                      cmdline=f"{mode.cmdline} {host.setting('CMDLINE')}",
                      timeout=900 + ops // 10_000 + irqs // 100)
        # Switching a tracepoint patches hot code through an int3. Emulated CPUs that run at
        # once can go on executing that int3 after it is gone, and the kernel oopses.
        guest.env["TRACE"] = "y" * (guest.kvm or mode.icount is not None)
        tally.judge(guest, guest.run(echo=r"(?:\| |objpool_torture: )(.*)"))


def torture(tally: Tally) -> None:
    run(kernels.chosen("6.12"), tally)

# SPDX-License-Identifier: GPL-2.0
"""make bench-clients: what objpool saves real modules, over whole workloads."""

import json
import re
import statistics
from dataclasses import dataclass

from . import client_modules, clients, host, kernels, programs
from .guest import Guest
from .kernels import Kernel
from .verdict import require_clean

# The least that these must save, and the most that any other may lose.
TARGETS = {"openvswitch": 0.11, "btrfs": 0.085, "xfs": 0.04, "ip_vs": 0.08, "ip_vs-backup": 0.08}
MOST_LOST = 0.005


@dataclass
class Result:
    name: str
    counted: str                    # whose instructions
    allocations: int
    slab: float                     # millions of instructions
    ours: float
    spread: float
    foreseen: float                 # the saving that objpool-advise expects
    recommended: bool

    def advice(self) -> str:
        """The estimate must be near any clear saving, and must not recommend a trifling one."""
        saved = 1 - self.ours / self.slab
        wrong = (not saved / 2 <= self.foreseen <= 2 * saved if saved > 0.02 else
                 self.recommended and saved < 0.005)
        return f"{self.foreseen:>10.2%}{'*' if self.recommended else ' '} {'WRONG' * wrong:<5}"

    def row(self) -> str:
        saved = 1 - self.ours / self.slab
        target = (f"saves {TARGETS[self.name]:.1%}" if self.name in TARGETS else
                  f"loses at most {MOST_LOST:.1%}")
        met = saved >= TARGETS.get(self.name, -MOST_LOST)
        return (f"{self.name:<14}{self.allocations:>12}{self.slab:>10.1f}{self.ours:>10.1f}"
                f"{saved:>9.2%}{self.spread:>8.2%}{self.advice()}  "
                f"{target}: {'met' if met else 'MISSED'}")


def counting_guest(kernel: Kernel, name: str, label: str) -> Guest:
    """A client's guest with a clock that counts instructions, and with its modules on slab too."""
    boot = clients.guest(kernel, name)
    for module in clients.on_slab(kernel, clients.CLIENTS[name]):
        link = client_modules.workspace(kernel) / f"slab-{module.name}"
        link.unlink(missing_ok=True)
        link.symlink_to(module)
        boot.files.append(link)
    boot.cpus, boot.nodes, boot.icount, boot.label = 1, 1, 0, f"{name}-{label}"
    return boot


def foresee(kernel: Kernel, name: str) -> tuple[float, bool]:
    """The share that objpool-advise expects a client to save, and whether it recommends that."""
    boot = counting_guest(kernel, name, "advice")
    boot.files += [programs.system(), host.TOP / "scripts/objpool-advise"]
    boot.env["ADVISE"] = "y"
    require_clean(boot, console := boot.run())
    report = json.loads("".join(re.findall(r"^rig: advice (.*)", console, re.M)))
    ours = [row for row in report["modules"]
            if row["module"] in (each.replace("-", "_") for each in clients.CLIENTS[name].modules)]
    return sum(row["saved_percent"] for row in ours) / 100, any(row["recommended"] for row in ours)


def measure(kernel: Kernel, name: str, rounds: int) -> Result:
    """The two builds take turns in one boot, if the modules can be unloaded."""
    boot = counting_guest(kernel, name, "bench")
    boot.env["ROUNDS"] = str(rounds)
    console = ""
    for sides in ("slab", "objpool") if clients.CLIENTS[name].stays else ("slab objpool",):
        boot.env["SIDES"] = sides
        require_clean(boot, printed := boot.run())
        console += printed

    costs = re.findall(r"^rig: cost (\w+) (\d+) (\d+)", console, re.M)
    quartiles = [statistics.quantiles([int(cost) / 1e6 for on, cost, _ in costs if on == wanted])
                 for wanted in ("slab", "objpool")]
    slab, ours = (median for _, median, _ in quartiles)
    spread = max((high - low) / median for low, median, high in quartiles)
    counted = re.findall(r"^rig: counted (.*)", console, re.M)[0]
    return Result(name, counted, int(costs[-1][2]), slab, ours, spread, *foresee(kernel, name))


def bench() -> None:
    names = clients.chosen()
    rounds = host.number("ROUNDS", 9)
    if rounds < 3:
        raise host.Failure(f"ROUNDS={rounds} is too few for quartiles: give 3 or more")
    kernel = kernels.chosen("6.12")
    results = [measure(kernel, name, rounds) for name in clients.available(kernel, names)]
    print(f"Millions of instructions in the guest's {results[0].counted} on {kernel.name}:\n"
          f"the median of {rounds} rounds, and the spread between the quartiles.\n"
          "Foreseen is objpool-advise's estimate, with a * if it recommends the module.")
    print(f"{'client':<14}{'allocations':>12}{'slab':>10}{'objpool':>10}{'saved':>9}{'spread':>8}"
          f"{'foreseen':>10}{'':<9}target")
    print("\n".join(result.row() for result in results))

# SPDX-License-Identifier: GPL-2.0
"""make bench-clients: what objpool saves real modules, over whole workloads."""

import re
import statistics
from dataclasses import dataclass

from . import client_modules, clients, host, kernels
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

    def row(self) -> str:
        saved = 1 - self.ours / self.slab
        target = (f"saves {TARGETS[self.name]:.1%}" if self.name in TARGETS else
                  f"loses at most {MOST_LOST:.1%}")
        met = saved >= TARGETS.get(self.name, -MOST_LOST)
        return (f"{self.name:<14}{self.allocations:>12}{self.slab:>10.1f}{self.ours:>10.1f}"
                f"{saved:>9.2%}{self.spread:>8.2%}  {target}: {'met' if met else 'MISSED'}")


def measure(kernel: Kernel, name: str, rounds: int) -> Result:
    """The two builds take turns in one boot, if the modules can be unloaded."""
    boot = clients.guest(kernel, name)
    for module in clients.on_slab(kernel, clients.CLIENTS[name]):
        link = client_modules.workspace(kernel) / f"slab-{module.name}"
        link.unlink(missing_ok=True)
        link.symlink_to(module)
        boot.files.append(link)
    boot.env["ROUNDS"] = str(rounds)
    boot.cpus, boot.nodes, boot.icount, boot.label = 1, 1, 0, f"{name}-bench"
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
    return Result(name, counted, int(costs[-1][2]), slab, ours, spread)


def bench() -> None:
    names = clients.chosen()
    rounds = host.number("ROUNDS", 9)
    if rounds < 3:
        raise host.Failure(f"ROUNDS={rounds} is too few for quartiles: give 3 or more")
    kernel = kernels.chosen("6.12")
    results = [measure(kernel, name, rounds) for name in clients.available(kernel, names)]
    print(f"Millions of instructions in the guest's {results[0].counted} on {kernel.name}:\n"
          f"the median of {rounds} rounds, and the spread between the quartiles")
    print(f"{'client':<14}{'allocations':>12}{'slab':>10}{'objpool':>10}{'saved':>9}{'spread':>8}"
          "  target")
    print("\n".join(result.row() for result in results))

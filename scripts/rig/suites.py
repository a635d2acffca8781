# SPDX-License-Identifier: GPL-2.0
"""make test: the KUnit suites."""

import re

from . import header, host, kernels, ktap, modules, verdict
from .guest import Guest
from .kernels import Kernel

ZEROING = {
    "alloc": "init_on_alloc=1 init_on_free=0",
    "free": "init_on_alloc=0 init_on_free=1",
    "off": "init_on_alloc=0 init_on_free=0",
}

# The first cache with slab's checks has the kernel patch slab's code, and QEMU 7.2's other CPUs may
# then run into a stale int3. This names no cache, but has that done at boot.
EARLY_KEY = "slub_debug=F,nonesuch"

STORES = ("slab", "pages", "custom", "opaque")
# Every store in every boot takes minutes more, so a whole "make test" gives each boot one.
STORE_OF_BOOT = {"alloc": "slab", "free": "custom", "off": "pages", "kasan": "opaque",
                 "in-turns": "slab"}


def pattern(wanted: str) -> str:
    """KUnit's filter for SUITE=name or SUITE=name.case."""
    text = "".join(path.read_text() for path in (host.TOP / "kunit").glob("*.c"))
    known = sorted(re.findall(r'\.name = "objpool_(\w+)"', text))
    suite, dot, case = wanted.lower().removeprefix("objpool_").partition(".")
    if suite not in known or not re.fullmatch(r"[\w*]*", case):
        raise host.Failure(f"no suite '{wanted}': there are {', '.join(known)}")
    return f"objpool_{suite}{dot}{case}"


def stores(kernel: Kernel, label: str, shared_out: bool) -> str:
    """The stores that a boot's suites run over."""
    if not host.words("STORES") and shared_out:
        return STORE_OF_BOOT["kasan" if kernel.has("KASAN") else label]
    wanted = host.picks("STORES", "store", ("all", *STORES))
    return ",".join(STORES if "all" in wanted else wanted)


def boot(kernel: Kernel, tally: verdict.Tally, glob: str, zeroing: str, shared_out: bool,
         in_turns: bool = False) -> None:
    seed = host.number("SEED", 1) % 2**32
    label = "in-turns" if in_turns else zeroing
    env = {"SEED": str(seed), "IN_TURNS": f"{in_turns:d}",
           "STORES": stores(kernel, label, shared_out)}
    guest = Guest(kernel, "kunit/kunit.sh", modules.build(kernel, "kunit"), env, timeout=1800,
                  label=label, icount=0 if in_turns else None,
                  cmdline=f"kunit.enable=1 kunit.filter_glob={glob} {ZEROING[zeroing]} {EARLY_KEY}")
    console = guest.run(echo=r"((?:not )?ok \d+ objpool_.*)")
    if not ktap.cases(console):
        tally.add(f"{kernel.name}: {guest.name}: {glob} matches a test", False)
    tally.judge(guest, console)


def run(kernel: Kernel, tally: verdict.Tally, glob: str = "objpool_*",
        shared_out: bool = False) -> None:
    """KASAN closes the inline path. Without it, each way of zeroing is a path of its own."""
    if not kernel.has("KUNIT"):
        raise host.Failure(f"the {kernel.name} kernel has no KUnit: try KERNEL=plain")
    wanted = host.setting("ZEROING").lower()
    if wanted and wanted not in ZEROING:
        raise host.Failure(f"no zeroing '{wanted}': there are {', '.join(ZEROING)}")
    for zeroing in [wanted] if wanted else ["off"] if kernel.has("KASAN") else ZEROING:
        boot(kernel, tally, glob, zeroing, shared_out)
    # Under KASAN that boot takes minutes, so there it runs only when asked for.
    if glob.startswith("objpool_reentry") or (glob == "objpool_*" and not kernel.has("KASAN")):
        boot(kernel, tally, "objpool_reentry", wanted or "off", shared_out, in_turns=True)
    if glob in ("objpool_*", "objpool_typed"):
        header.run(kernel, tally)


def test(tally: verdict.Tally) -> None:
    suite = host.setting("SUITE")
    glob = pattern(suite) if suite else "objpool_*"
    for kernel in kernels.chosen_or("plain", "debug"):
        run(kernel, tally, glob, shared_out=not suite)

# SPDX-License-Identifier: GPL-2.0
"""make test-dropin: the drop-in header's own tests."""

import shutil
from pathlib import Path
from typing import NamedTuple

from . import host, kernels, modules
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally

# With any of these the header leaves every call to slab.
CHECKERS = ("KASAN", "KMSAN", "DEBUG_KMEMLEAK")


class Boot(NamedTuple):
    label: str
    cmdline: str
    parts: str                      # of dropin.sh, in the order in which they run


BOOTS = [
    # Unless it is named at boot, profiling cannot be turned on later.
    Boot("plain", "init_on_alloc=0 sysctl.vm.mem_profiling=0",
         "calls rcu crossing famine table namesakes switches knobs meminfo hotplug debug leaving "
         "profiling"),
    Boot("zeroing", "init_on_alloc=1", "calls meminit charges stress mistakes"),
    Boot("wiping", "init_on_alloc=0 init_on_free=1", "calls meminit"),
    Boot("traced", "", "tracing"),
    Boot("checked", "slub_debug=FZPU,item*,moves*,stays*,mine*,failing*", "calls knobs"),
]
# Such a kernel is slow to boot, and zeroing is slab's there.
CHECKER_BOOT = Boot("all", "", "calls rcu crossing famine table namesakes switches knobs meminfo "
                    "hotplug debug leaving profiling charges stress mistakes")


def build_meminit(kernel: Kernel) -> list[Path]:
    """The kernel's own test of zeroing: built with the header, and converted by objpool-apply."""
    directory = host.BUILD / f"{kernel.name}-meminit"
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copy2(kernel.source() / "lib/test_meminit.c", directory)
    for name in ("meminit", "converted"):
        # As it comes, it cannot be unloaded.
        (directory / f"{name}.c").write_text('#include "test_meminit.c"\n'
                                             "static void leave(void) {}\nmodule_exit(leave);\n")
    (directory / "Kbuild").write_text(
        "obj-m := meminit.o converted.o\n"
        f"CFLAGS_meminit.o := -include {host.TOP}/dropin/objpool_dropin.h\n")
    symvers = host.BUILD / kernel.name / "Module.symvers"
    built, plain = modules.kbuild(kernel, directory, "test_meminit",
                                  f"KBUILD_EXTRA_SYMBOLS={symvers}")
    return [built, modules.convert(kernel, plain, directory / "applied/converted.ko")]


def run_forms(kernel: Kernel, tally: Tally) -> None:
    """Run the header's test modules, which any kernel can."""
    wanted = host.picks("ONLY", "part", [*CHECKER_BOOT.parts.split(), "meminit", "tracing"])
    files = modules.build(kernel, "tests/dropin")
    # Your own kernel's source may not be at hand.
    if "meminit" in wanted and kernel.version:
        files += build_meminit(kernel)
    else:
        wanted = [part for part in wanted if part != "meminit"]
    checking = any(map(kernel.has, CHECKERS))
    boots = [CHECKER_BOOT] if checking else BOOTS if kernel.has("SLUB_DEBUG") else BOOTS[:-1]
    for boot in boots:
        parts = [part for part in boot.parts.split() if part in wanted]
        caching = not checking and "slub_debug" not in boot.cmdline
        if parts:
            tally.run(Guest(kernel, "tests/dropin/dropin.sh", files,
                            {"PARTS": " ".join(parts), "CACHING": f"{caching:d}"},
                            cpus=2 if checking else 4, cmdline=boot.cmdline,
                            by_turns="tracing" in parts, timeout=600, label=boot.label))


def test_forms(tally: Tally) -> None:
    run_forms(kernels.chosen("6.12"), tally)

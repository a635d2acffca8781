# SPDX-License-Identifier: GPL-2.0
"""make test-dropin: the drop-in header's own tests."""

import shutil
import subprocess
import tempfile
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
         "calls rcu crossing famine table switches knobs meminfo hotplug debug leaving profiling"),
    Boot("zeroing", "init_on_alloc=1", "calls meminit charges stress mistakes"),
    Boot("wiping", "init_on_alloc=0 init_on_free=1", "calls meminit"),
    Boot("checked", "slub_debug=FZPU,item*,moves*,stays*,mine*,failing*", "calls knobs"),
]
# Such a kernel is slow to boot, and zeroing is slab's there.
CHECKER_BOOT = Boot("all", "", "calls rcu crossing famine table switches knobs meminfo hotplug "
                    "debug leaving profiling charges stress mistakes")


def refusal(major: int, minor: int) -> str:
    """What the compiler says to the header on that kernel."""
    host.need("gcc")
    with tempfile.TemporaryDirectory() as headers:
        (Path(headers) / "linux").mkdir()
        (Path(headers) / "linux/version.h").write_text(
            "#define KERNEL_VERSION(a, b, c) (((a) << 16) + ((b) << 8) + (c))\n"
            f"#define LINUX_VERSION_CODE KERNEL_VERSION({major}, {minor}, 255)\n")
        return subprocess.run(["gcc", "-E", "-I", headers, host.TOP / "dropin/objpool_dropin.h"],
                              capture_output=True, text=True).stderr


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
    wanted = host.picks("ONLY", "part", [*CHECKER_BOOT.parts.split(), "meminit"])
    files = modules.build(kernel, "tests/dropin")
    # Your own kernel's source may not be at hand.
    if "meminit" in wanted and kernel.version:
        files += build_meminit(kernel)
    else:
        wanted = [part for part in wanted if part != "meminit"]
    checking = any(map(kernel.has, CHECKERS))
    boots = [CHECKER_BOOT] if checking else BOOTS if kernel.has("SLUB_DEBUG") else BOOTS[:3]
    for boot in boots:
        parts = [part for part in boot.parts.split() if part in wanted]
        caching = not checking and "slub_debug" not in boot.cmdline
        if parts:
            tally.run(Guest(kernel, "tests/dropin/dropin.sh", files,
                            {"PARTS": " ".join(parts), "CACHING": f"{caching:d}"},
                            cpus=2 if checking else 4, cmdline=boot.cmdline, seeded=True,
                            timeout=600, label=boot.label))


def test_forms(tally: Tally) -> None:
    for major, minor, known in ((6, 0, False), (6, 1, True), (7, 3, True), (7, 4, False)):
        said = refusal(major, minor)
        tally.add(f"the header {'accepts' if known else 'refuses'} Linux {major}.{minor}",
                  not said if known else "#error" in said, said)
    run_forms(kernels.chosen("6.12"), tally)

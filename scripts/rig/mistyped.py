# SPDX-License-Identifier: GPL-2.0
"""The mistakes in a use of DEFINE_OBJPOOL_TYPE() that the compiler must refuse."""

import shutil
import subprocess

from . import host
from .kernels import Kernel
from .verdict import Tally

PRELUDE = """
#include "objpool.h"

struct cat { int lives; };
struct dog { int tricks; };

void pet(struct cat *cat);
int call(struct cat *cat);
long count(struct cat *cat);
void walk(struct dog *dog);
"""

# The init, the fini, and whether that compiles
USES = {
    "right_types": ("call", "pet", True),
    "init_of_another_type": ("walk", "pet", False),
    "init_with_another_result": ("count", "pet", False),
    "fini_of_another_type": ("pet", "walk", False),
    "fini_that_can_fail": ("pet", "call", False),
}


def run(kernel: Kernel, tally: Tally) -> None:
    directory = host.BUILD / f"{kernel.name}-mistyped"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    (directory / "objpool.h").symlink_to(host.TOP / "objpool.h")
    for name, (init, fini, _) in USES.items():
        (directory / f"{name}.c").write_text(
            f"{PRELUDE}DEFINE_OBJPOOL_TYPE(cat, struct cat, {init}, {fini})\n")
    objects = [f"{name}.o" for name in USES]
    (directory / "Kbuild").write_text(f"obj-m := {' '.join(objects)}\n")

    log = subprocess.run([*kernel.make, "-C", kernel.kdir, f"M={directory}", "-k", *objects],
                         capture_output=True, text=True, errors="replace").stderr
    for name, (_, _, compiles) in USES.items():
        tally.add(f"{kernel.name}: {name} {'compiles' if compiles else 'does not compile'}",
                  (directory / f"{name}.o").exists() == compiles, log)

# SPDX-License-Identifier: GPL-2.0
"""Uses of the macros in objpool.h that the compiler must take, and those it must refuse."""

import re
import shutil
import subprocess

from . import host
from .kernels import Kernel
from .verdict import Tally

PRELUDE = """
#include "objpool.h"

struct cat { int lives; struct rcu_head rcu[2]; };
struct dog { int tricks; };

void pet(struct cat *cat);
int call(struct cat *cat);
long count(struct cat *cat);
void walk(struct dog *dog);
void *use(struct objpool_cache *cache, struct cat *cat);
"""

# In place of <linux/version.h>
OLD_KERNEL = """
#define KERNEL_VERSION(a, b, c) (((a) << 16) + ((b) << 8) + (c))
#define LINUX_VERSION_CODE KERNEL_VERSION(6, 0, 19)
"""

VERSIONS = """
#if OBJPOOL_VERSION_CODE < OBJPOOL_VERSION(1, 1, 0) || \\
    OBJPOOL_VERSION(1, 0, 255) >= OBJPOOL_VERSION(1, 1, 0) || \\
    OBJPOOL_VERSION_CODE >= OBJPOOL_VERSION(OBJPOOL_VERSION_MAJOR + 1, 0, 0)
#error out of order
#endif
"""


def typed(init: str, fini: str) -> str:
    return f"{PRELUDE}DEFINE_OBJPOOL_TYPE(cat, struct cat, {init}, {fini})\n"


def function(body: str) -> str:
    return f"{PRELUDE}void *use(struct objpool_cache *cache, struct cat *cat) {{ {body} }}\n"


# The source, and words of the error if it must not compile
USES = {
    "right_types": (typed("call", "pet"), ""),
    "init_of_another_type": (typed("walk", "pet"), "_Generic|generic association"),
    "init_with_another_result": (typed("count", "pet"), "_Generic|generic association"),
    "fini_of_another_type": (typed("pet", "walk"), "_Generic|generic association"),
    "fini_that_can_fail": (typed("pet", "call"), "_Generic|generic association"),
    "cache_with_commas": (function(
        "return OBJPOOL_CACHE(cat, &(struct objpool_cache_args){ .reserve = 1, .limit = 2 });"),
        ""),
    "heap_with_commas": (function(
        'return objpool_heap_create("h", &(struct objpool_heap_args){ .limit = 8, .flags = 0 });'),
        ""),
    "rcu_free_of_expressions": (function(
        "objpool_cache_free_rcu(cat ? cache : NULL, cat + 1, rcu[1]); return NULL;"), ""),
    "version_test": (PRELUDE + VERSIONS, ""),
    "old_kernel": (PRELUDE, r"needs Linux 6\.1 or later"),
}


def run(kernel: Kernel, tally: Tally) -> None:
    directory = host.BUILD / f"{kernel.name}-header"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    (directory / "objpool.h").symlink_to(host.TOP / "objpool.h")
    (directory / "old/linux").mkdir(parents=True)
    (directory / "old/linux/version.h").write_text(OLD_KERNEL)
    for name, (source, _) in USES.items():
        (directory / f"{name}.c").write_text(source)
    objects = [f"{name}.o" for name in USES]
    (directory / "Kbuild").write_text(
        f"obj-m := {' '.join(objects)}\n"
        "$(obj)/old_kernel.o: NOSTDINC_FLAGS += -I$(src)/old\n")

    log = subprocess.run([*kernel.make, "-C", kernel.kdir, f"M={directory}", "-k", *objects],
                         capture_output=True, text=True, errors="replace").stderr
    for name, (_, error) in USES.items():
        said = "".join(part for part in re.findall(r"(?s).*?\bError 1\n", log)
                       if f"{name}.o] " in part)
        good = bool(re.search(error, said)) if error else (directory / f"{name}.o").exists()
        tally.add(f"{kernel.name}: {name} {'does not compile' if error else 'compiles'}", good, log)

# SPDX-License-Identifier: GPL-2.0
"""Changes to the source of user-mode Linux, so that an allocator pays there what it does on x86.

As it comes, that kernel makes system calls, fences and function calls where x86 has one cheap
instruction. Slab meets more of those than objpool does, so the times would flatter objpool.
bench/fair.c checks the result in the guest.
"""

import re
from pathlib import Path

from . import host

OUR_FILES = host.TOP / "scripts/uml"
HEADERS = "arch/um/include/asm"


class Tree:
    """A copy of the kernel's source, whose files are hard links until they are changed."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def read(self, path: str) -> str:
        if not (self.top / path).exists():
            raise host.Failure(f"Linux has no {path}: adapt scripts/rig/uml.py to this version")
        return (self.top / path).read_text()

    def write(self, path: str, text: str) -> None:
        (self.top / path).parent.mkdir(exist_ok=True)
        (self.top / path).unlink(missing_ok=True)     # or the original would change too
        (self.top / path).write_text(text)

    def add(self, ours: str, path: str) -> None:
        self.write(path, (OUR_FILES / ours).read_text())

    def append(self, path: str, *lines: str) -> None:
        self.write(path, "\n".join([self.read(path), *lines, ""]))

    def change(self, path: str, anchor: str, pattern: str, replacement: str) -> None:
        text, found = re.subn(pattern, replacement, self.read(path), flags=re.M)
        if found != 1:
            raise host.Failure(f"expected '{anchor}' once in Linux's {path}, and found it {found} "
                               "times: adapt scripts/rig/uml.py to this version")
        self.write(path, text)

    def replace(self, path: str, anchor: str, text: str) -> None:
        self.change(path, anchor, re.escape(anchor), text)

    def prefix(self, path: str, function: str, statement: str) -> None:
        """Make @statement the first of @function."""
        self.change(path, function, rf"^\w.*\b{function}\([^;{{]*\{{\n", rf"\g<0>\t{statement}\n")

    def select(self, *options: str) -> None:
        self.append("arch/um/Kconfig", "config UML", *(f"\tselect {each}" for each in options))

    def use_x86_header(self, name: str) -> None:
        """In place of one that user-mode Linux has of its own."""
        self.write(f"{HEADERS}/{name}", f'#include "../../../x86/include/asm/{name}"\n')

    def drop_generic_header(self, name: str) -> None:
        """Stop using asm-generic's header of this name. The compiler then finds x86's."""
        self.replace(f"{HEADERS}/Kbuild", f"generic-y += {name}\n", "")


def add_our_code(tree: Tree) -> None:
    tree.add("fair.h", "arch/um/include/shared/fair.h")
    tree.append("arch/um/include/shared/os.h", "#include <fair.h>")
    tree.add("guest.c", "arch/um/kernel/fair.c")
    tree.append("arch/um/kernel/Makefile", "obj-y += fair.o")
    # The ending of this name has it compiled against the host's C library.
    tree.add("host.c", "arch/um/os-Linux/fair_user.c")
    tree.replace("arch/um/os-Linux/Makefile", "obj-y =", "obj-y = fair_user.o")


def mask_interrupts_without_system_calls(tree: Tree) -> None:
    """scripts/uml/host.c says how."""
    tree.replace("arch/um/os-Linux/signal.c", "os_local_ipi_disable()", "")
    tree.replace("arch/um/os-Linux/signal.c", "os_local_ipi_enable", "fair_take_ipis")
    tree.prefix("arch/um/os-Linux/smp.c", "ipi_sig_handler",
                "if (fair_defer_ipi(si->si_value.sival_int)) return;")
    tree.replace("arch/um/kernel/process.c", "os_idle_sleep", "fair_idle_sleep")
    # A new CPU starts with the signal blocked.
    tree.prefix("arch/um/os-Linux/time.c", "os_idle_prepare", "change_sig(IPI_SIGNAL, 1);")


def let_slab_use_cmpxchg16b(tree: Tree) -> None:
    """Otherwise each of slab's slow frees masks interrupts and takes a lock."""
    tree.select("HAVE_ALIGNED_STRUCT_PAGE")


def use_x86_barriers(tree: Tree) -> None:
    """Otherwise every barrier is a fence, even the one in each spin_unlock()."""
    tree.use_x86_header("barrier.h")


def reach_per_cpu_data_through_gs(tree: Tree) -> None:
    """Otherwise each access is a call, and so is each use of "current"."""
    tree.drop_generic_header("percpu.h")
    tree.drop_generic_header("percpu_types.h")
    # For the files that are compiled against the host's C library, and do not see x86's.
    tree.write("arch/um/include/shared/asm/percpu_types.h",
               "#include <asm-generic/percpu_types.h>\n")
    tree.use_x86_header("current.h")
    for option in ("CC_HAS_NAMED_AS", "USE_X86_SEG_SUPPORT"):
        tree.append("arch/um/Kconfig", f"config {option}", "\tdef_bool y")
    tree.append("arch/um/kernel/uml.lds.S", "const_current_task = current_task;")
    tree.replace(f"{HEADERS}/smp.h", "uml_curr_cpu()",
                 "raw_cpu_read(cpu_number)\nDECLARE_PER_CPU_CACHE_HOT(int, cpu_number);")
    tree.prefix("arch/um/kernel/smp.c", "uml_start_secondary", "fair_enter_cpu(uml_curr_cpu());")
    # The header that we replaced declared cpu_tasks, and so does this one.
    tree.replace("arch/um/kernel/smp.c", "<os.h>", "<os.h>\n#include <as-layout.h>")
    tree.prefix("arch/um/kernel/smp.c", "__cpu_up", "per_cpu(current_task, cpu) = tidle;")
    tree.prefix("arch/um/kernel/process.c", "set_current", "this_cpu_write(current_task, task);")


def count_preemption(tree: Tree) -> None:
    """On Debian's kernel preempt_disable() counts, and might_sleep() is free.

    ARCH_NO_PREEMPT lets uml.config choose the model in which might_sleep() makes no call.
    """
    tree.drop_generic_header("preempt.h")
    tree.select("PREEMPT_COUNT", "HAS_SEPARATE_PREEMPT_RESCHED_BITS", "ARCH_NO_PREEMPT")


def call_directly(tree: Tree) -> None:
    """Otherwise each call and each global takes a 64-bit address in a register."""
    tree.replace("arch/um/Makefile", "-mcmodel=large", "-mcmodel=small")
    # The kernel starts at 0x60000000.
    tree.append(f"{HEADERS}/pgtable.h", "#undef MODULES_VADDR", "#undef MODULES_END",
                "#define MODULES_VADDR 0x50000000UL", "#define MODULES_END 0x5f000000UL")
    # A module's pages are mapped by their first fault, as those of vmalloc() are.
    tree.replace("arch/um/kernel/trap.c", "address >= start_vm",
                 "(address >= start_vm || (address >= MODULES_VADDR && address < MODULES_END))")


def patch_static_keys(tree: Tree) -> None:
    """Otherwise each is a load and a branch."""
    tree.add("jump_label.h", f"{HEADERS}/jump_label.h")
    tree.select("HAVE_ARCH_JUMP_LABEL", "HAVE_ARCH_JUMP_LABEL_RELATIVE")


def clear_pages_as_x86_does(tree: Tree) -> None:
    """Otherwise each new slab takes twice as long to clear."""
    tree.add("clear_page.h", f"{HEADERS}/clear_page.h")
    tree.append(f"{HEADERS}/page.h", "#include <asm/clear_page.h>")


CHANGES = (add_our_code, mask_interrupts_without_system_calls, let_slab_use_cmpxchg16b,
           use_x86_barriers, reach_per_cpu_data_through_gs, count_preemption, call_directly,
           patch_static_keys, clear_pages_as_x86_does)


def recipe() -> str:
    """All that decides the changes, so that the cache can tell when to build again."""
    return "".join(path.read_text() for path in [Path(__file__), *sorted(OUR_FILES.glob("*.[ch]"))])


def changed_copy(source: Path, copy: Path) -> Path:
    """Make @copy, and leave @source as it is."""
    host.output(["cp", "--archive", "--link", f"{source}/", copy])
    for change in CHANGES:
        change(Tree(copy))
    return copy

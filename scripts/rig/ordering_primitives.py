# SPDX-License-Identifier: GPL-2.0
"""The kernel's ordering primitives: which names are such, what each orders, and what is weaker."""

import re
from functools import cache

# A call, whose name is group 1.
CALL = re.compile(r"\b(\w+)\s*\(")

FULL_FENCE = "mb rmb wmb before after"
FULL_RMW = "acquire release rmw"
ATOMIC = r"\w*(atomic|xchg|_bit)\w*"

# What a primitive gives. One is no stronger than another if it gives nothing more. The first
# row that matches counts.
GIVES = {
    r"_*(objpool|dropin)_\w+": None,
    r"(smp_|dma_|virt_)?mb": FULL_FENCE,
    r"(smp_|dma_|virt_)?rmb": "rmb",
    r"(smp_|dma_|virt_)?wmb": "wmb",
    r"smp_mb__before_atomic": "before",
    r"smp_mb__after_atomic": "after",
    r"smp_mb__\w+|smp_store_mb|smp_acquire__after_ctrl_dep": "{name}",
    rf"smp_load_acquire|smp_cond_load_acquire|{ATOMIC}_(acquire|lock)": "acquire",
    rf"smp_store_release|{ATOMIC}_(release|unlock)": "release",
    rf"smp_cond_load\w*|{ATOMIC}_relaxed": "",
    r"(atomic(64|_long)?_)?(try_)?(cmp)?xchg(64|128)?|test_and_(set|clear|change)_bit": FULL_RMW,
    r"atomic(64|_long)?_(fetch_\w+|\w+_(return|and_test|negative|unless|not_zero|positive))":
        FULL_RMW,
}


@cache
def gives(name: str) -> set[str] | None:
    """The orderings that @name gives, or None if it is no ordering primitive."""
    for pattern, what in GIVES.items():
        if re.fullmatch(pattern, name):
            return None if what is None else set(what.format(name=name).split())
    return None


def needs_test(name: str) -> bool:
    """A fully ordered read-modify-write may be there only to be atomic, so it need not."""
    return gives(name) not in (None, set(FULL_RMW.split()))


def calls(text: str) -> list[re.Match[str]]:
    return [call for call in CALL.finditer(text) if gives(call[1]) is not None]


def weakened(text: str, call: re.Match[str]) -> str:
    """@text with no ordering from that one call. barrier() is a fence for the compiler alone."""
    name = call[1]
    if name in ("smp_load_acquire", "smp_store_release"):
        weak = "READ_ONCE(*" if "load" in name else "WRITE_ONCE(*"
    elif name == "smp_store_mb":
        weak = "WRITE_ONCE("
    elif name in ("atomic_read_acquire", "atomic_set_release"):
        weak = name.rpartition("_")[0] + "("
    elif re.fullmatch(rf"{ATOMIC}|smp_cond_load\w*", name) and not name.startswith("smp_mb"):
        weak = re.sub(r"_(acquire|release|relaxed|lock|unlock)$", "", name) + "_relaxed("
    else:
        weak = "barrier("
    return text[:call.start()] + weak + text[call.end():]

# SPDX-License-Identifier: GPL-2.0
"""make demo, make test-samples and make shell: the samples, on a stock kernel."""

from pathlib import Path

from . import apidoc, host, kernels, modules, verdict
from .guest import Guest
from .kernels import Kernel

API_CLIENT = Path("tests/api/client.c")


def demo_guest(kernel: Kernel) -> Guest:
    sanitized = kernel.has("KASAN_GENERIC") or kernel.has("DEBUG_KMEMLEAK")
    return Guest(kernel, "tests/samples/demo.sh", modules.build(kernel, "samples"), cpus=2,
                 nodes=1, timeout=120, env={"SANITIZED": "yes" if sanitized else "no"})


def demo() -> None:
    guest = demo_guest(kernels.chosen("6.12"))
    verdict.require_clean(guest, guest.run(echo=r"(?:\| |(?=objpool_\w+: ))(.*)"))


def build_api_client(kernel: Kernel) -> list[Path]:
    """On its own, as others build theirs. OBJPOOL_WITH would add the tests' exports to objpool."""
    top = host.BUILD / kernel.name
    # kbuild does not notice that the versions of objpool's symbols have changed.
    (top / API_CLIENT.parent / "Module.symvers").unlink(missing_ok=True)
    return modules.kbuild(kernel, top / API_CLIENT.parent, "the client of the whole API",
                          f"KBUILD_EXTRA_SYMBOLS={top}/Module.symvers")


def run(kernel: Kernel, tally: verdict.Tally) -> None:
    """Load every sample and the client of the whole API in one guest, and check their results."""
    unused = apidoc.unused_by((host.TOP / API_CLIENT).read_text())
    tally.add(f"{API_CLIENT} uses every name in docs/api.md", not unused,
              f"it lacks {', '.join(unused)}")
    files = [*modules.build(kernel, "samples"), *build_api_client(kernel)]
    nmi = "yes" if kernel.has("X86_LOCAL_APIC") else "no"
    tally.run(Guest(kernel, "tests/samples/samples.sh", files, env={"NMI": nmi}))


def test(tally: verdict.Tally) -> None:
    run(kernels.chosen("6.12"), tally)


def shell() -> None:
    kernel = kernels.chosen("6.12")
    if kernel.arch == "um":
        raise host.Failure("User-mode Linux has no terminal here: pick another KERNEL")
    extras = ["bench", "samples", "tests/faults", "tests/torture", *["kunit"] * kernel.has("KUNIT")]
    Guest(kernel, "scripts/rig/shell.sh", modules.build(kernel, *extras),
          timeout=3600).interact()

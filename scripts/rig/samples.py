# SPDX-License-Identifier: GPL-2.0
"""make demo, make test-samples and make shell: the samples, on a stock kernel."""

import subprocess

from . import host, kernels, modules, verdict
from .guest import Guest
from .kernels import Kernel


def demo_guest(kernel: Kernel) -> Guest:
    sanitized = kernel.has("KASAN_GENERIC") or kernel.has("DEBUG_KMEMLEAK")
    return Guest(kernel, "tests/samples/demo.sh", modules.build(kernel, "samples"), cpus=2,
                 nodes=1, timeout=120, env={"SANITIZED": "yes" if sanitized else "no"})


def demo() -> None:
    guest = demo_guest(kernels.chosen("6.12"))
    verdict.require_clean(guest, guest.run(echo=r"(?:\| |(?=objpool_\w+: ))(.*)"))


def run(kernel: Kernel, tally: verdict.Tally) -> None:
    """Load every sample in one guest, and check what each leaves in the table."""
    sums = subprocess.run(["sha256sum", "--check", "--strict", "tests/samples/released.sha256"],
                          cwd=host.TOP, capture_output=True, text=True)
    tally.add("the released samples are unedited", not sums.returncode, sums.stdout + sums.stderr)
    nmi = "yes" if kernel.has("X86_LOCAL_APIC") else "no"
    tally.run(Guest(kernel, "tests/samples/samples.sh", modules.build(kernel, "samples"),
                    env={"NMI": nmi}))


def test(tally: verdict.Tally) -> None:
    run(kernels.chosen("6.12"), tally)


def shell() -> None:
    kernel = kernels.chosen("6.12")
    if kernel.arch == "um":
        raise host.Failure("User-mode Linux has no terminal here: pick another KERNEL")
    extras = ["bench", "samples", "tests/faults", "tests/torture", *["kunit"] * kernel.has("KUNIT")]
    Guest(kernel, "scripts/rig/shell.sh", modules.build(kernel, *extras),
          timeout=3600).interact()

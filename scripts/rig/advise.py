# SPDX-License-Identifier: GPL-2.0
"""make test-advise: objpool-advise in a guest. "make bench-clients" checks its estimates."""

from . import host, kernels, modules, programs
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally


def run(kernel: Kernel, tally: Tally) -> None:
    if not kernel.modules or kernel.arch != "amd64":
        raise host.Failure("this needs one of Debian's x86-64 kernels, such as KERNEL=6.12")
    files = [*modules.build(kernel, "tests/advise"), programs.system(),
             host.TOP / "scripts/objpool-advise"]
    # With a clock that counts instructions, the guest skips its sleeps.
    tally.run(Guest(kernel, "tests/advise/advise.sh", files, cpus=1, nodes=1, icount=0,
                    timeout=900))


def test(tally: Tally) -> None:
    run(kernels.chosen("6.12"), tally)

# SPDX-License-Identifier: GPL-2.0
"""make test-dropin: the drop-in header's own tests."""

from . import kernels, modules
from .guest import Guest
from .kernels import Kernel
from .verdict import Tally


def run_forms(kernel: Kernel, tally: Tally) -> None:
    """Run the header's test module, which any kernel can. Zeroing closes the fast path."""
    files = modules.build(kernel, "tests/dropin")
    for zeroing, label in enumerate(("plain", "zeroing")):
        tally.run(Guest(kernel, "tests/dropin/dropin.sh", files,
                        cmdline=f"init_on_alloc={zeroing}",
                        timeout=600, label=label))


def test_forms(tally: Tally) -> None:
    run_forms(kernels.chosen("6.12"), tally)

# SPDX-License-Identifier: GPL-2.0
"""make test-builds: objpool compiles for the kernels that no guest boots, and for odd ones."""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import debian, host, kernels, modules, tree
from .kernels import Kernel
from .verdict import Tally


def renumbered(kernel: Kernel, version: str, headers: Path) -> Kernel:
    """One of Debian's kernels, with its @headers changed to claim another @version."""
    shutil.rmtree(headers, ignore_errors=True)
    shutil.copytree(kernel.kdir, headers, symlinks=True)
    for link in headers.iterdir():
        if link.is_symlink():
            link.unlink()
            link.symlink_to((kernel.kdir / link.name).resolve())
    major, minor = debian.numbers(version)[:2]
    header = headers / "include/generated/uapi/linux/version.h"
    header.write_text(re.sub(r"(?<=LINUX_VERSION_CODE )\d+", str(major << 16 | minor << 8),
                             header.read_text()))
    return replace(kernel, name=f"{kernel.name}-as-{version}", kdir=headers)


def build_client(kernel: Kernel, objpool: Path) -> tuple[list[str], str]:
    """Build a client of the header under -Werror. Return what it imports, and what was said."""
    directory = host.BUILD / f"{kernel.name}-client"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    shutil.copy(host.TOP / "tests/builds/client.c", directory)
    (directory / "Kbuild").write_text(
        f"obj-m := client.o\nccflags-y := -Werror -include {host.TOP}/dropin/objpool_dropin.h\n")
    said = host.step(f"Building a client for {kernel.name}",
                     [*kernel.make, "-C", kernel.kdir, f"M={directory}",
                      f"KBUILD_EXTRA_SYMBOLS={objpool}/Module.symvers"], directory / "build.log")
    return host.output(["nm", "-uj", directory / "client.ko"]).split(), said


def is_redirected(imports: list[str]) -> bool:
    slabs = [name for name in imports if re.search("kmem|kfree", name)]
    return len(slabs) >= 5 and all(name.startswith("objpool_dropin_") for name in slabs)


def dkms_settings(kernel: Kernel, release: str, *names: str) -> list[str]:
    """These variables of dkms.conf, which DKMS reads as shell code."""
    shown = " ".join(f'"${{{name}}}"' for name in names)
    return host.output(["env", f"kernelver={release}", f"kernel_source_dir={kernel.kdir}", "bash",
                        "-c", f'. ./dkms.conf; printf "%s\\n" {shown}'], host.TOP).splitlines()


def try_vendor(tally: Tally) -> None:
    """A vendor's kernel has interfaces that are newer than its version number."""
    kernel = renumbered(kernels.get("6.12"), "6.1", host.BUILD / "vendor-headers")
    modules.build(kernel, "samples")
    imports, said = build_client(kernel, host.BUILD / kernel.name)
    tally.add("6.12's interfaces under the number 6.1: the header redirects a client's calls",
              is_redirected(imports) and "warning" not in said, f"{imports}\n{said}")


def try_unknown(tally: Tally) -> None:
    kernel = renumbered(kernels.get("6.12"), "7.4", host.BUILD / "unknown-headers")
    built = [module.stem for module in modules.build(kernel)]
    tally.add("an unknown kernel gets objpool.ko alone", built == ["objpool"], str(built))
    imports, said = build_client(kernel, host.BUILD / kernel.name)
    tally.add("... and the header leaves a client on slab, with a warning",
              "kfree" in imports and "objpool" not in " ".join(imports) and "stays on slab" in said,
              f"{imports}\n{said}")
    for release, wanted in (("6.1.0-9-amd64", 2), ("7.3.8+deb13-amd64", 2), ("7.3-amd64", 2),
                            ("7.4.0", 1), ("7.10.1", 1), ("8.0.0", 1)):
        [count] = dkms_settings(kernel, release, "#BUILT_MODULE_NAME[@]")
        tally.add(f"DKMS expects {wanted} of our modules for {release}", count == str(wanted))


def try_clang(tally: Tally) -> None:
    """With the commands of a user and of DKMS, neither of which names a compiler."""
    kernel = kernels.get("clang")
    source = host.BUILD / "clang-source"
    shutil.rmtree(source, ignore_errors=True)
    tree.copy(source)
    for who, command in (("make", f"make KDIR={kernel.kdir}"),
                         ("DKMS", dkms_settings(kernel, "6.12.0", "MAKE[0]")[0])):
        host.output(["make", f"KDIR={kernel.kdir}", "clean"], source)
        said = host.step(f"Building as {who} does",
                         ["env", f"MAKEFLAGS={host.JOBS}", "sh", "-c", command],
                         host.BUILD / "clang-source.log", source)
        compiler = host.output(["readelf", "-p", ".comment", source / "objpool.ko"])
        tally.add(f"{who} builds with clang for a kernel that was",
                  "clang" in compiler and "warning" not in said, said)
    imports, said = build_client(kernel, source)
    tally.add("clang takes the header without a warning", is_redirected(imports), str(imports))


def try_compiling(name: str, tally: Tally) -> None:
    try:
        kernel = {**kernels.CATALOGUE, **kernels.UNBOOTED}[name].get(name)
    except debian.Gone as gone:
        print(f"SKIP  {name}: {gone}")
        return
    # A kernel that is only prepared has no list of its exports, so nothing can be linked.
    directory = host.BUILD / name
    modules.mirror(directory)
    samples = [f"samples/{path.stem}.o" for path in (host.TOP / "samples").glob("*.c")]
    modules.compile(kernel, directory, "objpool", "OBJPOOL_WITH=samples", "objpool.o",
                    "dropin/objpool_dropin.o", *samples)
    tally.add(f"objpool, the header's module and the samples compile for {name}",
              (directory / "dropin/objpool_dropin.o").exists())


PARTS: dict[str, Callable[[Tally], None]] = {
    "vendor": try_vendor, "unknown": try_unknown, "clang": try_clang,
    **{name: partial(try_compiling, name)
       for name in dict.fromkeys([*kernels.SUPERSEDED, *kernels.UNBOOTED])},
}


def test(tally: Tally) -> None:
    host.need("binutils")
    for name in host.picks("ONLY", "part", PARTS):
        try:
            PARTS[name](tally)
        except host.Failure as failure:
            tally.add(f"the build for {name}", False, str(failure))

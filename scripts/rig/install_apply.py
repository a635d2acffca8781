# SPDX-License-Identifier: GPL-2.0
"""The part of make test-install that tries objpool-apply, from the installed package."""

import re

from . import client_modules, kernels, programs
from .guest import Guest
from .install_root import Root, release_of
from .kernels import Kernel
from .verdict import Tally

APPLY = "objpool-apply -k $RELEASE"
CONVERT = "objpool-apply --symvers /lib/modules/$RELEASE/objpool/Module.symvers --convert"
STOCK = "/lib/modules/$RELEASE/kernel/net/bridge/bridge.ko.xz"
COPY = "/lib/modules/$RELEASE/updates/objpool-apply/bridge.ko"
BEFORE_UNPACKING = "run-parts --exit-on-error /etc/kernel/preinst.d --arg"
HOOKS = "run-parts --exit-on-error /etc/kernel/postinst.d --arg"


def attempt(root: Root, script: str) -> tuple[bool, str]:
    """Whether @script succeeds, and what it says."""
    said = root.output(f"if {{ {script}; }} 2>&1; then echo yes; else echo no; fi")
    return said.endswith("yes"), said


def snapshot(root: Root) -> str:
    return root.output("find /lib/modules /etc/kernel /var/lib -path /var/lib/dkms -prune -o "
                       "-path /var/lib/dpkg -prune -o -type f -exec md5sum {} + | sort")


def loads(root: Root, release: str = "$RELEASE") -> str:
    """Which bridge modprobe would load: "stock", "copy", or "none" if that would fail."""
    files = re.findall(r"^insmod (\S+)",
                       root.output(f"modprobe -S {release} --show-depends bridge"), re.M)
    if not all((root.path / "usr" / file.lstrip("/")).exists() for file in files):
        return "none"
    if "/objpool-apply/" not in files[-1]:
        return "stock"
    return "copy" if any("objpool_dropin" in file for file in files) else "none"


def mocked(root: Root, program: str, body: str) -> str:
    """The start of a script in which @program is shell code of ours."""
    mock = root.path / f"root/mock-{program}/{program}"
    mock.parent.mkdir(exist_ok=True)
    mock.write_text(f"#!/bin/sh\n{body}\n")
    mock.chmod(0o755)
    return f"PATH=/root/mock-{program}:$PATH"


def boot(root: Root, kernel: Kernel, tally: Tally, wanted: str, label: str) -> None:
    """Load the module by modprobe, in a guest that has the root's modules."""
    root.output(f"tar -C /usr/lib -cf modules.tar modules/{release_of(kernel)}")
    files = [root.path / "root/modules.tar", *programs.packaged("kmod", ("bin/kmod",))]
    tally.run(Guest(kernel, "tests/install/apply.sh", files, {"WANTED": wanted}, cpus=1, nodes=1,
                    label=label))


def refused(root: Root, tally: Tally, what: str, script: str, words: str) -> None:
    before = snapshot(root)
    succeeded, said = attempt(root, script)
    tally.add(f"{what}, says why, and changes nothing",
              not succeeded and words in said and "Traceback" not in said and
              snapshot(root) == before and not (root.path / "root/out.ko").exists(), said)


def try_bad_input(root: Root, tally: Tally) -> None:
    stock = client_modules.unpack(root.kernel, "bridge").read_bytes()
    other = client_modules.unpack(kernels.get("6.1"), "bridge").read_bytes()
    for name, data in {"closed.ko": stock.replace(b"license=GPL", b"license=BSD"),
                       "other.ko": other, "short.ko": stock[:len(stock) // 2],
                       "text.ko.xz": b"text\n"}.items():
        (root.path / "root" / name).write_bytes(data)

    for what, script, words in (
        ("a module that is built in", f"{APPLY} fuse", "built into the kernel"),
        ("a module with nothing to rename", f"{APPLY} nls_ascii", "nothing to rename"),
        ("a name that no module has", f"{APPLY} bridge nonesuch", "no module 'nonesuch'"),
        ("a file for a name", f"{APPLY} bridge.ko", "--convert"),
        ("itself", f"{APPLY} objpool", "part of objpool"),
        ("a kernel that is not there", "objpool-apply -k 5.0 bridge", "--kernel"),
        ("to remove what is not applied", f"{APPLY} --remove bridge", "not applied"),
        ("another licence", f"{CONVERT} closed.ko --output out.ko", "not under the GPL"),
        ("another kernel's module", f"{CONVERT} other.ko --output out.ko", "another kernel"),
        ("half a module", f"{CONVERT} short.ko --output out.ko", "not a kernel module"),
        ("text", f"{CONVERT} text.ko.xz --output out.ko", "not a kernel module"),
        ("a program", f"{CONVERT} /bin/ls --output out.ko", "not a kernel module"),
        ("to overwrite its input", f"{CONVERT} {STOCK} --output {STOCK}", "never changed"),
        ("another Module.symvers", f"{CONVERT} {STOCK} --output out.ko "
         "--symvers $KDIR/Module.symvers", "not the Module.symvers"),
        ("to go on when objcopy fails",
         f"{mocked(root, 'objcopy', 'echo No space >&2; false')} {APPLY} bridge", "No space"),
    ):
        refused(root, tally, f"objpool-apply refuses {what}", script, words)


def try_enforced_signatures(root: Root, tally: Tally) -> None:
    """The root has no sysfs, so we can make one up. Its modprobe is never the real one."""
    root.output("mkdir -p /sys/module/module/parameters; "
                "echo Y >/sys/module/module/parameters/sig_enforce")
    accepting = mocked(root, "modprobe", "true")
    root.output("mv /var/lib/dkms/mok.key mok.key")
    refused(root, tally, "objpool-apply refuses enforced signatures without a key",
            f"{accepting} {APPLY} bridge", "no key")
    root.output("mv mok.key /var/lib/dkms/mok.key")
    succeeded, said = attempt(root, f"{accepting} {APPLY} bridge && {APPLY} --remove bridge")
    tally.add("objpool-apply meets enforced signatures with DKMS's key", succeeded, said)
    rejecting = mocked(root, "modprobe", "echo Key was rejected by service >&2; false")
    refused(root, tally, "objpool-apply refuses a key that is not enrolled",
            f"{rejecting} {APPLY} bridge", "enrolled")
    root.output("rm -r /sys/module")


def try_names(root: Root, tally: Tally) -> None:
    before = snapshot(root)
    said = root.output(f"{APPLY} ' DM-Crypt\n' rtnl-link-bridge bridge >/dev/null; {APPLY} --list")
    tally.add("objpool-apply takes names and aliases as people type them",
              re.findall(r"^(\w+): applied", said, re.M) == ["bridge", "dm_crypt"], said)
    said = root.output(f"modinfo -F signer {COPY}")
    tally.add("objpool-apply signs with DKMS's key", "DKMS" in said, said)
    said = root.output(f"{APPLY} --remove dm-crypt >/dev/null; {APPLY} --list")
    tally.add("objpool-apply --remove leaves the other modules applied",
              "dm_crypt" not in said and loads(root) == "copy", said)
    root.output(f"{APPLY} --remove rtnl-link-bridge")
    tally.add("objpool-apply --remove leaves all as it was", snapshot(root) == before)


def try_interruptions(root: Root, tally: Tally) -> None:
    """Kill the tool before and after each of its calls of depmod, and then let it finish."""
    path = mocked(root, "depmod", """
        step() { echo >>/root/steps; [ $(wc -l </root/steps) != $KILL_AT ] || kill -9 $PPID $$; }
        step; /usr/sbin/depmod "$@"; step""")
    for command, steps in (("bridge", 2), ("--refresh", 4), ("--remove bridge", 2)):
        for step in range(1, steps + 1):
            root.output(f"rm -f steps; {APPLY} dm-crypt " + "bridge" * (command != "bridge"))
            succeeded, said = attempt(root, f"KILL_AT={step} {path} {APPLY} {command}")
            tally.add(f"objpool-apply {command}, killed at step {step}: the module still loads",
                      not succeeded and loads(root) != "none", said)
            root.output(f"{APPLY} {command}")
            tally.add("... and the same command then finishes the job",
                      loads(root) == ("stock" if "remove" in command else "copy"))
            root.output(f"{APPLY} --remove $(cat /var/lib/objpool/applied)")


def try_upgrades(root: Root, tally: Tally) -> None:
    root.output(f"{APPLY} bridge")
    boot(root, root.kernel, tally, "copy", "applied")

    root.run("Upgrading objpool", f"rm {COPY}; dpkg -i objpool-dkms_*.deb")
    tally.add("an upgrade of objpool applies the module again", loads(root) == "copy")

    # A point release may keep the kernel's name. Its module is told from the old by a section.
    said = root.output(f"""
        {BEFORE_UNPACKING} $RELEASE
        cp {STOCK} stock.ko.xz
        xz -dc {STOCK} >fixed.ko
        objcopy --add-section .fix=/etc/passwd fixed.ko
        xz --check=crc32 <fixed.ko >{STOCK}
        {HOOKS} $RELEASE >/dev/null
        objdump -h {COPY}
        mv stock.ko.xz {STOCK}""")
    tally.add("a kernel that is upgraded in place gets a copy of its new module", ".fix" in said)
    root.output(f"{BEFORE_UNPACKING} $RELEASE")
    tally.add("... or, if the upgrade stops half way, the module itself", loads(root) == "stock")
    said = root.output(f"""
        cp {STOCK} stock.ko.xz
        xz -dc stock.ko.xz | sed 's/ mod_unload / mod_UNLOAD /' | xz --check=crc32 >{STOCK}
        {HOOKS} $RELEASE 2>&1
        mv stock.ko.xz {STOCK}""")
    tally.add("... as it does if objpool no longer fits it",
              loads(root) == "stock" and "does not fit" in said, said)

    path = mocked(root, "lsinitramfs", "echo lib/modules/updates/objpool_dropin.ko.xz")
    mocked(root, "update-initramfs", 'echo "$*" >/root/rebuilt')
    said = root.output(f"""
        touch /boot/initrd.img-$RELEASE
        {path}:/root/mock-update-initramfs {APPLY} --refresh
        rm /boot/initrd.img-$RELEASE
        cat rebuilt""")
    tally.add("an initramfs that has objpool is made anew", said == f"-u -k {root.release}", said)

    new = kernels.get("6.1")
    root.add_kernel(new)
    tally.add("a new kernel without objpool has the stock module",
              loads(root, release_of(new)) == "stock")
    root.run("Installing another kernel", f"{HOOKS} {release_of(new)}")
    boot(root, new, tally, "copy", "new-kernel")

    # Removing objpool must bring the stock module back even if the tool cannot run.
    root.output(f"""
        mv /usr/bin/python3 python3
        dkms remove objpool/$VERSION -k {release_of(new)}
        mv python3 /usr/bin/python3""")
    boot(root, new, tally, "stock", "removed")
    root.output(f"rm -r /lib/modules/{release_of(new)}; {APPLY} --refresh")


def run(root: Root, tally: Tally) -> None:
    """This leaves the module applied."""
    before = root.output(f"md5sum {STOCK}")
    for part in (try_bad_input, try_enforced_signatures, try_names, try_interruptions):
        part(root, tally)
    tally.add("objpool-apply has not changed the stock module",
              root.output(f"md5sum {STOCK}") == before)
    try_upgrades(root, tally)

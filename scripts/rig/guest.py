# SPDX-License-Identifier: GPL-2.0
"""Boots a guest with no network and a time-out, and runs one script in it."""

import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import debian, host
from .kernels import Kernel

QEMU = {
    "amd64": ("qemu-system-x86", "qemu-system-x86_64"),
    "i386": ("qemu-system-x86", "qemu-system-i386"),
    "arm64": ("qemu-system-arm", "qemu-system-aarch64 -M virt -cpu cortex-a72"),
}
# After one of these lines QEMU pauses the guest, and would sit out the time-out.
KVM_GAVE_UP = ("KVM internal error", "KVM: entry failed")


@dataclass
class Guest:
    kernel: Kernel
    script: str                     # its path from the top
    files: list[Path]               # put in the script's working directory
    env: dict[str, str] = field(default_factory=dict)
    cpus: int = 4
    nodes: int = 2
    bare_nodes: int = 0             # further nodes, which have CPUs and no memory
    memory: int = 1024              # MiB
    cmdline: str = ""
    disk: bool = False              # an empty NVMe disk, which ends with the guest
    # QEMU's -icount shift. The clock then counts instructions, 2**shift ns to each,
    # and an interrupt can land on any of them.
    icount: int | None = None
    # Run the emulated CPUs by turns, for a load that patches the kernel's code. If they run at
    # once, QEMU 7.2 may go on executing the int3 of a patch after it is gone.
    by_turns: bool = False
    # Let it have CMPXCHG16B, which slab uses. Between two interrupts that come close together,
    # QEMU 7.2 can leave a pointer in EFLAGS after one, and the guest dies of a double fault.
    cx16: bool = True
    timeout: int = 300              # seconds, unless TIMEOUT= says otherwise
    label: str = ""                 # tells this boot from others of the same script

    def __post_init__(self) -> None:
        self.timeout = host.number("TIMEOUT", self.timeout)

    @property
    def name(self) -> str:
        return "-".join(filter(None, [Path(self.script).stem, self.label]))

    @property
    def log(self) -> Path:
        return host.BUILD / self.kernel.name / f"{self.name}.console"

    @property
    def kvm(self) -> bool:
        """KVM is used only on request: it can open, and still hang the guest."""
        wanted = host.enabled("KVM", "0")
        return wanted and self.icount is None and self.kernel.arch in ("amd64", "i386")

    def busybox(self) -> Path:
        if host.IS_DEBIAN:
            return debian.busybox(self.kernel.arch.replace("um", "amd64"))
        host.need("busybox-static")
        return Path(shutil.which("busybox") or "")

    @contextmanager
    def initramfs(self) -> Iterator[Path]:
        host.need("cpio")
        with tempfile.TemporaryDirectory(prefix="objpool-guest-") as scratch:
            root = Path(scratch) / "root"
            for name in ("bin", "dev", "proc", "root", "sys", "tmp"):
                (root / name).mkdir(parents=True)
            shutil.copy(self.busybox(), root / "bin/busybox")
            shutil.copy(host.TOP / "scripts/rig/init.sh", root / "init")
            shutil.copy(host.TOP / self.script, root / "job")
            (root / "init").chmod(0o755)
            (root / "bin/sh").symlink_to("busybox")
            (root / "env").write_text("".join(
                f"export {name}={shlex.quote(value)}\n" for name, value in self.env.items()))
            for path in self.files:
                shutil.copy(path, root / "root")
            host.output(["sh", "-c", "find . | cpio -o -H newc -R 0:0 >../initramfs"], cwd=root)
            yield root.parent / "initramfs"

    def command(self, initramfs: Path) -> list[str | Path]:
        # A guest in the background must not be stopped for touching the terminal.
        limit: list[str | Path] = ["timeout", "--foreground", "-k5", str(self.timeout)]
        # A later "on" does not undo an "off".
        kmemleak = "" if "kmemleak=on" in self.cmdline else "kmemleak=off"
        cmdline = ("panic=-1 oops=panic no_timer_check printk.devkmsg=on printk.time=0 "
                   f"{kmemleak} quiet {self.cmdline}")
        if self.kernel.arch == "um":
            # Only its seccomp mode has more than one CPU.
            return [*limit, self.kernel.image, f"mem={self.memory}M", f"ncpus={self.cpus}",
                    "seccomp=on", f"initrd={initramfs}", f"uml_dir={initramfs.parent}",
                    "con0=null,fd:1", *cmdline.split()]

        package, qemu = QEMU[self.kernel.arch]
        host.need(package)
        console = "ttyAMA0" if self.kernel.arch == "arm64" else "ttyS0"
        args = (f"{qemu} -nodefaults -nic none -no-reboot -display none -serial stdio "
                f"-smp {self.cpus},sockets={self.cpus} -m {self.memory}")
        args += " -accel kvm -cpu host" if self.kvm else " -accel tcg"
        args += ",thread=single" * (self.by_turns and not self.kvm)
        if self.kernel.arch == "amd64" and not self.kvm:
            # A kernel patches its code once its random generator is seeded. RDRAND has that
            # done before a second CPU is up. With -icount the CPUs run by turns anyway.
            args += " -cpu qemu64" + ",+rdrand" * (self.cpus > 1 and self.icount is None)
            args += ",-cx16" * (not self.cx16)
        if self.icount is not None:
            args += f" -icount shift={self.icount},sleep=off"
        if self.nodes > 1 and self.kernel.has("NUMA"):
            each = max(self.cpus // (self.nodes + self.bare_nodes), 1)
            for node in range(self.nodes + self.bare_nodes):
                args += " -numa node"
                if node * each < self.cpus:     # or else the node has only memory
                    args += f",cpus={node * each}-{(node + 1) * each - 1}"
                if node < self.nodes:
                    args += (f",memdev=m{node} -object memory-backend-ram,id=m{node},"
                             f"size={self.memory // self.nodes}M")
        if self.disk:
            args += (" -drive if=none,id=disk,driver=null-co,size=16M,read-zeroes=on,snapshot=on"
                     " -device nvme,drive=disk,serial=objpool")
        return [*limit, *args.split(), "-kernel", self.kernel.image, "-initrd", initramfs,
                "-append", f"console={console} {cmdline}"]

    def run(self, echo: str = r"^\| (.*)") -> str:
        """Return all that the guest printed. Show group 1 of the lines that match @echo."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.initramfs() as initramfs, self.log.open("w", buffering=1) as log:
            command = self.command(initramfs)
            host.say(f"Running {self.name} on {self.kernel.name}")
            # User-mode Linux signals its whole process group when it ends.
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, text=True, errors="replace",
                                  start_new_session=self.kernel.arch == "um") as child:
                try:
                    for line in child.stdout or ():
                        log.write(line)
                        if line.startswith(KVM_GAVE_UP):
                            raise host.Failure("this machine's KVM cannot run the guest, so leave "
                                               f"out KVM=1. QEMU says: {line.strip()}")
                        if shown := re.match(echo, line):
                            print(shown[1], flush=True)
                except BaseException:
                    child.send_signal(signal.SIGTERM)
                    raise
            if child.returncode == 124:
                log.write(f"\nrig: no end after {self.timeout} s\n")
        return self.log.read_text()

    def interact(self) -> None:
        with self.initramfs() as initramfs:
            command = self.command(initramfs)
            command[command.index("stdio")] = "mon:stdio"   # Ctrl-C goes to the guest
            subprocess.run(command)

# SPDX-License-Identifier: GPL-2.0
"""The machine that the rig runs on: its packages, its cache, its commands."""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

Command = Sequence[str | Path]

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"
CACHE = Path(
    os.environ.get("OBJPOOL_CACHE_DIR")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "objpool"
).resolve()
CORES = len(os.sched_getaffinity(0))
JOBS = f"-j{CORES}"

RELEASE = platform.freedesktop_os_release()
IS_DEBIAN = RELEASE["ID"] == "debian"

# Where a package's name is not that of its program. None: it has no program.
PROGRAMS = {
    "binutils": "objdump",
    "bubblewrap": "bwrap",
    "build-essential": "dpkg-buildpackage",
    "busybox-static": "busybox",
    "coccinelle": "spatch",
    "debhelper": "dh",
    "dh-dkms": "dh_dkms",
    "kmod": "modinfo",
    "libc6-dev": None,
    "libelf-dev": None,
    "libssl-dev": None,
    "llvm": "llvm-ar",
    "python3-matplotlib": None,
    "qemu-system-arm": "qemu-system-aarch64",
    "qemu-system-x86": "qemu-system-x86_64",
    "uidmap": "newuidmap",
    "xz-utils": "xz",
}


class Failure(Exception):
    """Something the user must put right; shown without a traceback."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def setting(name: str, default: str = "") -> str:
    """The value of make's NAME=value."""
    return os.environ.get(name, "").strip() or default


def words(name: str) -> list[str]:
    """The list in NAME=one,two, in lower case."""
    return setting(name).lower().replace(",", " ").split()


def picks(name: str, what: str, known: Collection[str]) -> list[str]:
    """The @known names that NAME= lists, in their own order. Without it, all of them."""
    wanted = words(name)
    for word in wanted:
        if word not in known:
            raise Failure(f"no {what} '{word}': there are {', '.join(known)}")
    return [each for each in known if each in wanted or not wanted]


def enabled(name: str, default: str = "1") -> bool:
    return setting(name, default).lower() not in ("0", "n", "no", "off", "false")


def number(name: str, default: int) -> int:
    text = setting(name, str(default))
    try:
        return int(text, 0)
    except ValueError:
        raise Failure(f"{name}={text} is not a whole number") from None


def output(command: Command, cwd: Path | None = None) -> str:
    """Run a short command and return what it printed."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def step(title: str, command: Command, log: Path, cwd: Path | None = None) -> str:
    """Run a long command into @log, showing its progress, and return the log.

    It gives way to guests, whose CPUs spin while one of them is kept waiting.
    """
    say(title)
    log.parent.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    with log.open("w") as out, subprocess.Popen(
        ["nice", "-n19", *command], cwd=cwd, stdin=subprocess.DEVNULL, stdout=out,
        stderr=subprocess.STDOUT
    ) as child:
        while child.returncode is None:
            try:
                child.wait(20)
            except subprocess.TimeoutExpired:
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                say(f"  {time.monotonic() - start:4.0f} s  {last[:70]}")
    text = log.read_text(errors="replace")
    if child.returncode:
        tail = "\n".join(text.splitlines()[-40:])
        raise Failure(f"{title} failed; the end of {log}:\n{tail}")
    return text


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other runs of the rig out of what @name stands for."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def need(*packages: str) -> None:
    """Install these Debian packages, or on another system name what is missing."""
    if not IS_DEBIAN:
        programs = [PROGRAMS.get(name, name) for name in packages]
        missing = [name for name in programs if name and not shutil.which(name)]
        if missing:
            raise Failure(f"please install these programs: {' '.join(missing)}")
        return

    states = output(["dpkg-query", "-Wf", "${Package} ${db:Status-Status}\n"]).splitlines()
    missing = [name for name in packages if f"{name} installed" not in states]
    if not missing:
        return
    say(f"Installing packages: {' '.join(missing)}")
    # A new machine may still be running its automatic upgrades.
    apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get",
                                            "-oDPkg::Lock::Timeout=600"]
    with locked("apt"):
        for action in (["update"], ["install", "--no-install-recommends", *missing]):
            if subprocess.run([*apt, "-qy", *action], stdout=sys.stderr).returncode:
                raise Failure(f"could not install {' '.join(missing)}")


def cached(name: str, make: Callable[[Path], object], recipe: str = "") -> Path:
    """Return a directory of the cache, which make() fills if need be.

    The stamp is written last and holds @recipe, so work that was interrupted,
    or done to another recipe, is thrown away and done again.
    """
    path = CACHE / name
    stamp = path / ".complete"
    with locked(name):
        if not stamp.exists() or stamp.read_text() != recipe:
            stamp.unlink(missing_ok=True)
            if path.exists():
                shutil.rmtree(path)
            path.mkdir()
            make(path)
            stamp.write_text(recipe)
    return path

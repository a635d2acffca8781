# SPDX-License-Identifier: GPL-2.0
"""The files of the checkout, committed or not, without what .gitignore names."""

import shutil
import tempfile
from pathlib import Path

from . import host


def files() -> list[Path]:
    """Their paths from the top. An empty repository lists them, so a tarball's tree works too."""
    host.need("git")
    with tempfile.TemporaryDirectory(prefix="objpool-git-") as empty:
        host.output(["git", "init", "--bare", empty])
        names = host.output(["git", f"--git-dir={empty}", "--work-tree=.", "ls-files", "-z",
                             "--others", "--exclude-standard"], cwd=host.TOP)
    return [Path(name) for name in names.split("\0") if (host.TOP / name).is_file()]


def copy(into: Path) -> None:
    for path in files():
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(host.TOP / path, into / path)

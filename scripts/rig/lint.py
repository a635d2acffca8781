# SPDX-License-Identifier: GPL-2.0
"""make lint: every static check. Any finding is a failure."""

import re
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import apidoc, host, kernels, layers, modules, tree
from .verdict import Tally

# sparse and mypy leave out the files in directories of these names.
TEST_DIRECTORIES = {"kunit", "tests"}

# Data, and formats that have no comments.
NO_SPDX = ("*.json", "*.png", "*.svg", "COPYING", "LICENSE", "debian/copyright", "source/format")

# What checkpatch may say, and why. Each pattern is as narrow as its reason.
CHECKPATCH_EXCUSES = (
    # One source serves several kernels, and these files tell them apart.
    r"^(\S*compat\w*\.h|dropin/\S+|objpool\.h):\d+: \w+:(LINUX_VERSION_CODE|CONSTANT_COMPARISON)",
    # A stand-in for a newer kernel's macro must take the same arguments.
    r"compat\w*\.h:.*MACRO_ARG_UNUSED",
    # Lists of parameters and arguments, which differ between kernels.
    r"^dropin/compat\.h:.*COMPLEX_MACRO",
    # A list of entries for an array.
    r"^bench/kmalloc\.h:.*COMPLEX_MACRO",
    # Each line of objpool_dropin_symbols.h becomes declarations, which need not use both names.
    r"^dropin/(exports\.c|internal\.h):.*(MULTISTATEMENT_MACRO|TRAILING_SEMICOLON|AVOID_EXTERNS)",
    r"^dropin/.*MACRO_ARG_UNUSED: Argument 'ours'",
    r"^dropin/objpool_dropin_symbols\.h:.*COMPLEX_MACRO",
    # In a client, that file's conditions are dropped on purpose.
    r"^dropin/objpool_dropin\.h:.*MACRO_ARG_UNUSED: Argument 'condition'",
    # It takes the file name in __has_include() for an expression.
    r"^dropin/objpool_dropin\.h:.*SPACING: .* around that '[</>]'",
    # What can be a function is one. Iterators and macros that take names cannot avoid this.
    r"MACRO_ARG_REUSE",
    # These arguments are names of members, not expressions.
    r"MACRO_ARG_PRECEDENCE: .*'(field|counter)'",
    # And these are names of a callback's parameters.
    r"^core/compat\.h:.*MACRO_ARG_PRECEDENCE: .*'(item|arg)'",
    # Trace events have a layout of their own throughout the kernel.
    r"^core/observe/trace\.h:.*(PARENTHESIS_ALIGNMENT|OPEN_ENDED_LINE)",
    # It takes "type *obj" in DEFINE_OBJPOOL_TYPE() for a product.
    r"^objpool\.h:.*SPACING: spaces preferred around that '\*' \(ctx:WxV\)",
    # And the label "%l[other]" of an asm goto for a remainder.
    r"^objpool\.h:.*SPACING: spaces preferred around that '%' \(ctx:WxV\)",
    # Keywords of C.
    r"CAMELCASE: .*<(_Generic|_Pragma)>",
    # The header mentions the kernel's own <linux/objpool.h>.
    r"^objpool\.h:.*EMBEDDED_FILENAME",
)


def findings(*command: str | Path, cwd: Path = host.TOP) -> str:
    """All that a checker says. One that finds nothing says nothing."""
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, errors="replace")
    return done.stdout or (f"exit status {done.returncode}" if done.returncode else "")


def head(path: Path) -> str:
    return "\n".join((host.TOP / path).read_text(errors="replace").splitlines()[:2])


def written_in(files: list[Path], suffix: str, interpreter: str) -> list[Path]:
    return [path for path in files
            if path.suffix == suffix or re.match(rf"#!.*\b{interpreter}$", head(path), re.M)]


def c_files(files: list[Path]) -> list[Path]:
    return [path for path in files if path.suffix in (".c", ".h")]


def without_tests(files: list[Path]) -> list[Path]:
    return [path for path in files if TEST_DIRECTORIES.isdisjoint(path.parts)]


def module_directories(files: list[Path]) -> list[str]:
    """Those that OBJPOOL_WITH can name. The client in tests/install needs an installed objpool."""
    return [str(path.parent) for path in files
            if path.name == "Kbuild" and str(path.parent) not in (".", "tests/install")]


def spdx(files: list[Path]) -> str:
    return "".join(f"{path}: no SPDX line at the top\n" for path in files
                   if "SPDX-License-Identifier: GPL-2.0" not in head(path)
                   and not any(map(path.match, NO_SPDX)))


def shellcheck(files: list[Path]) -> str:
    return findings("shellcheck", "--format=gcc", *written_in(files, ".sh", "(ba)?sh"))


def flake8(files: list[Path]) -> str:
    return findings("flake8", "--max-line-length=100", *written_in(files, ".py", "python3"))


def mypy(files: list[Path]) -> str:
    return findings("mypy", "--strict", "--no-error-summary", "--scripts-are-modules",
                    f"--cache-dir={host.BUILD}/mypy",
                    *written_in(without_tests(files), ".py", "python3"))


def checkpatch(files: list[Path]) -> str:
    script = kernels.source("6.12") / "scripts/checkpatch.pl"
    # It indexes include/ and keeps the index where it runs, so give it a place of its own.
    scratch = host.BUILD / "checkpatch"
    (scratch / "include").mkdir(parents=True, exist_ok=True)

    def check(path: Path) -> str:
        return findings(script, "--no-tree", "--root=.", "--strict", "--quiet", "--terse",
                        "--no-summary", "--show-types", "--file", host.TOP / path, cwd=scratch)

    with ThreadPoolExecutor(host.CORES) as pool:
        said = "\n".join(pool.map(check, c_files(files))).replace(f"{host.TOP}/", "")
    return "\n".join(line for line in said.splitlines()
                     if line and not re.search("|".join(CHECKPATCH_EXCUSES), line))


def kernel_doc(files: list[Path]) -> str:
    return findings(kernels.source("6.12") / "scripts/kernel-doc", "-none", "-Wall",
                    *c_files(files))


def api_page(files: list[Path]) -> str:
    return apidoc.drift()


def build_findings(kernel: str, files: list[Path], *flags: str) -> str:
    """Each warning once, though a header's come with every file that includes it."""
    try:
        modules.build(kernels.get(kernel), *module_directories(files), flags=flags, tag="-lint")
    except host.Failure as failure:
        text = str(failure).replace(f"{host.BUILD}/{kernel}-lint/", "")
        lines = dict.fromkeys(re.findall(r"^.*\b(?:warning|error):.*", text, re.M | re.I))
        return "".join(f"{kernel}: {line}\n" for line in lines) or text
    return ""


def extra_warnings(files: list[Path]) -> str:
    """On the debug kernel, since the suites do not build without KUnit."""
    return build_findings("debug", files, "W=1")


def sparse(files: list[Path]) -> str:
    """On two kernels, to see both sides of the version tests."""
    found = ""
    for kernel in ("6.1", "6.12"):
        found += build_findings(kernel, without_tests(files), "W=1", "C=2")
        # kbuild goes on without a checker that it finds too old.
        if not found and "  CHECK " not in (host.BUILD / f"{kernel}-lint/build.log").read_text():
            return f"sparse did not run on {kernel}"
    return found


def one_way(files: list[Path]) -> str:
    """In the module as it is installed, without what the tests add."""
    return build_findings("6.12", without_tests(files), "W=1") or "\n".join(
        layers.breaches(host.BUILD / "6.12-lint"))


CHECKS: dict[str, Callable[[list[Path]], str]] = {
    "SPDX lines": spdx,
    "shellcheck": shellcheck,
    "flake8": flake8,
    "mypy --strict": mypy,
    "checkpatch --strict": checkpatch,
    "kernel-doc": kernel_doc,
    "docs/api.md is current": api_page,
    "sparse": sparse,
    "calls go down the layers": one_way,
    "W=1": extra_warnings,
}


def lint(tally: Tally) -> None:
    host.need("binutils", "flake8", "mypy", "perl", "shellcheck", "sparse")
    wanted = host.setting("ONLY").lower()
    checks = {name: check for name, check in CHECKS.items() if wanted in name.lower()}
    if not checks:
        raise host.Failure(f"no check '{wanted}': there are {', '.join(CHECKS)}")
    files = tree.files()
    for name, check in checks.items():
        try:
            found = check(files)
        except host.Failure as failure:
            found = str(failure)
        tally.add(f"lint: {name}", not found, found)

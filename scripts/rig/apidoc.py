# SPDX-License-Identifier: GPL-2.0
"""make docs: writes the reference in docs/api.md from the kernel-doc of objpool.h."""

import re
import textwrap

from . import host

HEADER = host.TOP / "objpool.h"
PAGE = host.TOP / "docs/api.md"
MARK = "<!-- From here on, `make docs` writes this page from objpool.h. -->\n"

# A kernel-doc comment, and the declaration after it up to its body.
ENTRY = re.compile(r"^/\*\*\n(.*?)^ \*/\n(struct \w+ \{.*?^\}|#define \w+\(.*?\)|.*?\)(?=;|\n\{))",
                   re.M | re.S)


def markdown(text: str) -> str:
    """One paragraph on one line, with kernel-doc's highlights as code."""
    text = " ".join(text.split()).replace("``", "`")
    return re.sub(r"(`.*?`)|[@%](\w+|\.\.\.)|&(struct \w+)|(\w+\(\))",
                  lambda found: found[1] or f"`{found[2] or found[3] or found[4]}`", text)


def wrap(text: str, hanging: str = "") -> str:
    return textwrap.fill(text, 100, subsequent_indent=hanging, break_on_hyphens=False,
                         break_long_words=False)


def section(comment: str, declaration: str) -> str:
    opening, _, body = re.sub(r"^ \* ?", "", comment, flags=re.M).partition("\n\n")
    title, *arguments = re.split(r"\n(?=@)", opening)
    name, _, purpose = title.partition(" - ")
    declaration = re.sub(r"^(#define|static __always_inline) ", "", declaration)
    blocks = [
        f"### {name}",
        wrap(markdown(f"{purpose[0].upper()}{purpose[1:]}.")),
        f"```c\n{declaration.expandtabs()};\n```",
        "\n".join(wrap(f"- {markdown(argument)}", "  ") for argument in arguments),
        *(wrap(re.sub(r"^(Context|Return):", r"**\1:**", markdown(paragraph)))
          for paragraph in re.split(r"\n\n|\n(?=Return:)", body)),
    ]
    return "".join(f"\n{block}\n" for block in blocks if block)


def introduction() -> str:
    """The part of the page that is not generated."""
    return PAGE.read_text().partition(MARK)[0]


def page() -> str:
    entries = ENTRY.findall(HEADER.read_text())
    return introduction() + MARK + "".join(section(*entry) for entry in entries)


def write() -> None:
    PAGE.write_text(page())


def drift() -> str:
    """How the page differs from the header, or nothing."""
    table = "".join(re.findall(r"^\|.*", introduction(), re.M))
    calls = re.findall(r"^ \* (\w+)\(\) - ", HEADER.read_text(), re.M)
    found = [f"the table of contexts lacks {call}" for call in calls if f"`{call}`" not in table]
    if PAGE.read_text() != page():
        found.append("objpool.h has changed: run make docs")
    return "\n".join(found)


def members_used(code: str, tag: str) -> set[str]:
    """The members of struct @tag that @code initialises, or reaches through a variable."""
    uses = re.findall(rf"struct {tag} \w+ = \{{(.*?)\}};", code, re.S)
    for variable in re.findall(rf"struct {tag} (\w+)", code):
        uses += re.findall(rf"\b{variable}(\.\w+)", code)
    return set(re.findall(r"\.(\w+)", " ".join(uses)))


def unused_by(source: str) -> list[str]:
    """The names and struct members on the page that the C file @source does not use."""
    text = PAGE.read_text()
    code = re.sub(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"', "", source, flags=re.S)
    # The samples' file names start like ours.
    names = set(re.findall(r"\b(?:objpool_|\w*OBJPOOL_)\w+\b(?!\.c\b)", text))
    structs = re.findall(r"^### struct (\w+)\n(.*?)(?=^#|\Z)", text, re.M | re.S)
    if not names or not structs:
        raise host.Failure(f"found no names or no structs in {PAGE}: has its format changed?")
    unused = sorted(names - set(re.findall(r"\w+", code)))
    for tag, description in structs:
        members = set(re.findall(r"^- `(\w+)`:", description, re.M))
        unused += [f"{tag}.{member}" for member in sorted(members - members_used(code, tag))]
    return unused

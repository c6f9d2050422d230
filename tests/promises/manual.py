"""The names that a manual shows: commands, flags, keywords, Python names, routes and columns.

At a release, `python -m promises.manual` adds today's to shown.txt. None is ever removed.
"""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHOWN = Path(__file__).parent / "shown.txt"


def released():
    return set(SHOWN.read_text().split())


def shown(root=ROOT):
    """Each name with a mark of its kind, such as `fit(by)`, `$watch`, `--by` or `POST/score`."""
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    for_users = (page for page in pages if page.stem not in ("architecture", "benchmarks"))
    text = "\n".join(page.read_text(encoding="utf-8") for page in for_users)
    lines = re.findall(r"^(?:\$ )?tocsin .*", text.replace("\\\n", ""), re.MULTILINE)
    code = " ".join([*lines, *re.findall(r"`(--[^`\n]*)`", text)])
    names = {*re.findall(r"(?<![\w-])--[a-z][a-z-]+", code)}
    names |= {*re.findall(r"\btocsin(?:\.[A-Za-z_]+)+(?=[(`])", text)} - {"tocsin.json"}
    names |= {method + path for method, path in re.findall(r"\| `([A-Z]+) (/[a-z]*)[/`]", text)}
    for module, imported in re.findall(r"^from (tocsin\S*) import ([\w, ]+)$", text, re.MULTILINE):
        names |= {f"{module}.{name}" for name in imported.split(", ")}

    reference = (root / "docs/reference.md").read_text(encoding="utf-8")
    for section in reference.split("\n## ")[1:]:
        for first, rest in re.findall(r"^\| (\[?`.*?) \|(.*)", section, re.MULTILINE):
            words = re.findall(r"`([\w.]+)", first)
            if section.startswith("Commands"):
                names |= {f"${words[0]}"}
            elif section.startswith("`tocsin.fit`"):
                names |= {f"fit({word})" for word in words}
            elif section.startswith("Results"):
                names |= {f"result[{word}]" for word in words}
            elif section.startswith("Models"):
                names |= {f"tocsin.Model{word[5:]}" for word in words if word.startswith("model.")}
            elif section.startswith("Modules"):
                names |= {f"tocsin.{words[0]}.{name}" for name in re.findall(r"`(\w+)`", rest)}
    return names


def write(names):
    SHOWN.write_text(textwrap.fill(" ".join(sorted(names)), 100, break_on_hyphens=False) + "\n")


if __name__ == "__main__":
    write(released() | shown())

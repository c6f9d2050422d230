"""The library's messages name keywords, in backticks. The command line shows them as its flags."""

import re
from collections.abc import Collection

_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
_RENAMED = {"roles": "role", "limits": "limit", "random_state": "seed", "budgets": "budget"}
_SWITCHES = {
    "time=False": "--no-time",
    "time=True": "--row-order",
    "day_first=False": "--month-first",
    "resume=False": "--fresh",
}


def as_flags(text: str, flags: Collection[str]) -> str:
    """`missing="drop"` becomes --missing drop. A keyword that is none of the `flags` stays."""

    def flag_of(found: re.Match[str]) -> str:
        name, value = found.groups("")
        stem = _RENAMED.get(name, name).replace("_", "-")
        usual = f"--no-{stem}" if value == "False" else f"--{stem}"
        flag = _SWITCHES.get(f"{name}={value}", usual)
        if flag not in flags:
            return found[0]
        if value in ("", "True", "False"):
            return flag
        words = re.sub(r"""^\{["'](.*)["']: ["']?(.*?)["']?\}$""", r"\1=\2", value).strip("\"'")
        return f"{flag} {words}" if re.fullmatch(r"\w[\w=./:-]*", words) else f"{flag} {words!r}"

    return _KEYWORD.sub(flag_of, text)

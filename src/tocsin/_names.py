"""Long text, cut to fit."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable

_SHORTEST = 12


def shortened(text: object, most: int) -> str:
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[: most - 1]}…"


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Each name in about `most` characters. Names that differ keep the part that differs."""
    whole = list(map(str, names))
    shown = {name: _without_middle(name, most) for name in whole}
    alike = defaultdict(list)
    for name, short in shown.items():
        alike[short].append(name)
    for group in alike.values():
        if len(group) > 1:
            head, shared = most // 4, os.path.commonprefix(group)  # noqa: RUF071
            # Start at the word that differs, or at most three characters before the difference.
            start = len(re.sub(r"[^\W_]{1,3}$", "", shared))
            rests = short_names((name[start:] for name in group), max(_SHORTEST, most - head - 1))
            shown |= {
                name: f"{name[:head]}…{rest}" for name, rest in zip(group, rests, strict=True)
            }
    return [shown[name] for name in whole]


def _without_middle(name: str, most: int) -> str:
    head = (most - 1) // 2
    return name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}"

"""Requirements such as "f1>=0.8", which make validation a deployment gate."""

import operator
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from tocsin.errors import TocsinError

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(r"([\w-]+)(>=|<=|>|<)(\d+\.?\d*(?:e-?\d+)?|\.\d+)(%?)")


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str, metrics: Collection[str]) -> Self:
        found = _FORM.fullmatch("".join(text.lower().split()))
        if found is None:
            raise TocsinError(
                f"Cannot read the requirement {text!r}. Write it like 'f1>=0.8' or "
                "'alarm_rate<=0.5%', in quotes, which keep a shell from taking the > or <."
            )
        metric = found[1].replace("-", "_")
        if metric not in metrics:
            raise TocsinError(
                f"The requirement {text!r} names no metric measured here. "
                f"Choose from: {', '.join(metrics)}."
            )
        bound = float(found[3]) / (100 if found[4] else 1)
        if bound > 1:
            raise TocsinError(f"{metric} is at most 1, so {text!r} tests nothing. Is a % missing?")
        return cls(metric, found[2], bound)

    def is_met(self, value: float) -> bool:
        """An undefined value, NaN, meets no requirement."""
        return bool(_COMPARISONS[self.comparison](value, self.bound))

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:g}"

"""What a diagnosis found, as a frame, as text and as JSON."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tocsin._plain import plain
from tocsin._types import Floats
from tocsin.diagnosis._episode import Episode

_MOST_PRINTED = 10
CAUTION = "These are suspects, not proof: a cause that the data does not measure cannot be named."


class Trace(NamedTuple):
    """A suspect's readings around the start, with the lows and highs that were expected."""

    times: Floats
    values: Floats
    band: Floats


@dataclass(frozen=True)
class Suspicion:
    """One suspect. `keys` are its `machine` and `column`, or its `slice` and `share`."""

    name: str
    keys: dict[str, Any]
    observed: float
    expected: float
    since: float
    score: float
    reason: str
    trace: Callable[[], Trace]


@dataclass(frozen=True)
class Diagnosis:
    """`findings` are likeliest first. `compared` says what was compared with what.

    `context` has named traces that belong on the page, such as that of the whole.
    """

    episode: Episode
    keys: Sequence[str]
    findings: Sequence[Suspicion]
    verdict: str
    compared: str
    context: Sequence[tuple[str, Trace]] = ()
    notices: Sequence[str] = ()

    def frame(self) -> pd.DataFrame:
        rows = [
            (*one.keys.values(), one.observed, one.expected, self.episode.stamp(one.since),
             one.score, one.reason)
            for one in self.findings
        ]  # fmt: skip
        names = [*self.keys, "observed", "expected", "since", "score", "reason"]
        frame = pd.DataFrame(rows, columns=names)
        frame.attrs["summary"] = self._summary()
        return frame

    def to_dict(self) -> dict[str, Any]:
        return self._summary() | {"suspects": plain(self.frame())}

    def __str__(self) -> str:
        lines = [self.verdict, self.compared]
        for place, one in enumerate(self.findings[:_MOST_PRINTED], 1):
            since = f"since {self.episode.shown(one.since)}, score {one.score:.1f}"
            lines += [""] * (place == 1) + [f"{place:>2}. {one.name}  ({since})"]
            lines.append(f"    {one.reason}")
        if (rest := len(self.findings) - _MOST_PRINTED) > 0:
            lines.append(f"    ... and {rest:,} more, which --json lists.")
        return "\n".join([*lines, "", CAUTION] if self.findings else lines)

    def _summary(self) -> dict[str, Any]:
        start, end = (self.episode.stamp(time) for time in (self.episode.start, self.episode.end))
        summary = {"verdict": self.verdict, "compared": self.compared, "start": start, "end": end}
        return plain(summary | {"notices": list(self.notices)})


def from_to(expected: float, observed: float) -> str:
    """Such as "rose from 12.1 to 340", with digits enough to tell the two apart."""
    size, gap = max(abs(expected), abs(observed)), abs(observed - expected)
    digits = min(12, max(3, math.ceil(math.log10(size / gap)) + 1)) if gap else 3
    old, new = (
        f"{value:,.0f}" if 10**digits <= abs(value) + 0.5 < 1e15 else f"{value:,.{digits}g}"
        for value in (expected, observed)
    )
    return f"{'rose' if observed > expected else 'fell'} from {old} to {new}"

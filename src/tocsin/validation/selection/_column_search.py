"""Greedy searches over sets of columns, given any way to judge a set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tocsin._feedback import progress
from tocsin.kernels import parallel_map

DIRECTIONS = ("forward", "backward", "stepwise")
_ROUNDING = 1e-9


class Merit(NamedTuple):
    """Higher is better."""

    score: float
    tie_break: float = 0.0

    def beats(self, other: "Merit") -> bool:
        return self.score > other.score + _ROUNDING


class SearchStep(NamedTuple):
    """`columns` is the set after the step, in the order of choosing."""

    action: str
    column: str | None
    columns: tuple[str, ...]
    merit: Merit


@dataclass
class Search:
    """Ends with `count` columns or, if that is None, when no step helps."""

    candidates: Sequence[str]
    judge: Callable[[frozenset[str]], Merit]
    count: int | None
    _judged: dict[frozenset[str], Merit] = field(default_factory=dict)

    def forward(self) -> Iterator[SearchStep]:
        return self._grow(reconsider=False)

    def stepwise(self) -> Iterator[SearchStep]:
        """Forward, taking back a column that later ones made redundant (Pudil et al. 1994)."""
        return self._grow(reconsider=True)

    def backward(self) -> Iterator[SearchStep]:
        now = self._best("start", {None: tuple(self.candidates)})
        yield now
        while len(now.columns) > (self.count or 1):
            smaller = self._best_removal(now.columns)
            if self.count is None and now.merit.beats(smaller.merit):
                return
            yield (now := smaller)

    def _grow(self, *, reconsider: bool) -> Iterator[SearchStep]:
        now: SearchStep | None = None
        best_of_size: dict[int, Merit] = {}
        while now is None or len(now.columns) < (self.count or len(self.candidates)):
            larger = self._best_addition(now.columns if now else ())
            if now and self.count is None and not larger.merit.beats(now.merit):
                return
            yield (now := larger)
            size = len(now.columns)
            best_of_size[size] = max(now.merit, best_of_size.get(size, now.merit))
            while reconsider and len(now.columns) > 2:
                smaller = self._best_removal(now.columns)
                # A removal must beat every earlier set of its size, so the search cannot cycle.
                record = smaller.merit.beats(best_of_size[len(smaller.columns)])
                if not record or (self.count is None and now.merit.beats(smaller.merit)):
                    break
                yield (now := smaller)
                best_of_size[len(now.columns)] = now.merit

    def _best_addition(self, chosen: tuple[str, ...]) -> SearchStep:
        others = [name for name in self.candidates if name not in chosen]
        return self._best("add", {name: (*chosen, name) for name in others})

    def _best_removal(self, chosen: tuple[str, ...]) -> SearchStep:
        return self._best(
            "remove", {name: tuple(other for other in chosen if other != name) for name in chosen}
        )

    def _best(self, action: str, moves: dict[str | None, tuple[str, ...]]) -> SearchStep:
        new = [columns for columns in map(frozenset, moves.values()) if columns not in self._judged]
        with progress("Selecting columns", len(new)) as advance:

            def judged(columns: frozenset[str]) -> Merit:
                merit = self.judge(columns)
                advance(1)
                return merit

            self._judged.update(zip(new, parallel_map(judged, new), strict=True))
        steps = (
            SearchStep(action, name, columns, self._judged[frozenset(columns)])
            for name, columns in moves.items()
        )
        return max(steps, key=lambda step: step.merit)

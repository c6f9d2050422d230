"""The steps in order. A step that has been released is never changed."""

from collections.abc import Callable
from typing import Any

from tocsin._feedback import notice
from tocsin.model.persistence.upgrades import (
    _to_2_names,
    _to_2_predictors,
    _to_2_series,
    _to_2_tables,
)
from tocsin.model.persistence.upgrades._tree import Saved, rebuilt


def upgraded(tree: Any, written: int) -> Any:
    """A tree of the format `written`, in today's."""
    if written not in range(1, FORMAT + 1):
        raise ValueError(f"there is no format {written}")
    for step in _STEPS[written - 1 :]:
        tree = step(tree)
    return tree


def _to_format_2(tree: Any) -> Any:
    rewriters = {**_to_2_names.REWRITERS, **_to_2_tables.REWRITERS, **_to_2_series.REWRITERS}
    rewriters |= _to_2_predictors.REWRITERS

    def rewritten(saved: Saved) -> Any:
        return rewriters[saved.name](saved) if saved.name in rewriters else saved

    tree = rebuilt(tree, rewritten)
    match tree:
        case {"summary": summary, "scorers": scorers}:  # A model file.
            _to_2_series.mend_summary(summary, list(scorers.values()))
            if summary["kind"] == "series":
                notice(
                    "This series model is from an earlier Tocsin. It keeps all that it learned and "
                    "is scored by today's rules, but a refit is better."
                )
            tree["scorers"] = _to_2_names.by_machine(scorers)
            if machines := summary.get("machines"):
                keys = zip(scorers, tree["scorers"], strict=True)
                summary["machines"] = {new: machines[old] for old, new in keys}
        case (Saved("schema"), scorer, summary):  # A model that a watcher learned.
            _to_2_series.mend_summary(summary, [scorer])
        case {"tracks": tracks}:  # A stream.
            tree["tracks"] = _to_2_names.by_machine(tracks)
    return tree


_STEPS: list[Callable[[Any], Any]] = [_to_format_2]
FORMAT = len(_STEPS) + 1

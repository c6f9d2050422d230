"""Column selection on its own, without a model to deploy."""

from collections.abc import Mapping, Sequence
from typing import Any

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices
from tocsin.model.training import Options
from tocsin.validation.selection._column_search import DIRECTIONS
from tocsin.validation.selection._selector import Selection, Selector


def select_columns(
    data: Any,
    *,
    direction: str = "forward",
    label: str | None = None,
    detector: Any = "auto",
    criterion: str = "f1",
    n_columns: int | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Selection:
    """Choose the columns that serve `detector` best, one step at a time.

    Parameters:
        direction: "forward" adds columns, "backward" removes them, and "stepwise" adds them but
            takes back any that later ones made redundant.
        criterion: "f1", "precision", "recall", "accuracy", "auroc" or "average_precision", over
            five folds; or "aic" or "bic", on the normal rows.
        n_columns: How many to choose. None goes on until no step helps. A conditional model's
            response and trials are always kept, and not counted.

    The other parameters are those of `tocsin.fit`.
    """
    options = Options.among(locals() | {"direction": None})  # That of the search, here.
    require_choice("direction", direction, DIRECTIONS)
    selector = Selector.asked(direction, criterion, n_columns, random_state)
    assert selector is not None
    with collect_notices():
        prepared, chosen = options.set_up(options.read(data))
        selector.check(prepared, chosen)
        return selector.select(prepared, chosen, missing)


def forward_select(frame: Any, label: str | None = None, **options: Any) -> Selection:
    """`select_columns`, starting from none and adding the one that helps most.

    >>> from tocsin.datasets import make_production_line
    >>> train, _ = make_production_line()
    >>> forward_select(train, "label", detector="hotelling", criterion="auroc", n_columns=1).columns
    ['temp2']
    """
    return select_columns(frame, direction="forward", label=label, **options)

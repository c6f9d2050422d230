"""From format 1 to 2: detectors of series and their streams, which keep all that they learned."""

from typing import Any

from tocsin.model.persistence.upgrades._to_2_predictors import with_panel
from tocsin.model.persistence.upgrades._tree import Rewriters, Saved


def mend_summary(summary: dict[str, Any], scorers: list[Saved]) -> None:
    """Bring a model's summary up to date, in place."""


REWRITERS: Rewriters = {"monitor": with_panel}

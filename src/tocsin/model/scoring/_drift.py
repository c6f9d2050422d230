"""Keep each machine's latest rows, and check them for drift."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tocsin.calibration import WINDOW, Drift, Recent
from tocsin.model.scoring._path import Fitted
from tocsin.model.scoring._scored import Scored

_MOST_PIECES = 32


@dataclass(frozen=True)
class DriftWindow:
    """Holds no model, so that it is cheap to send between workers or to save."""

    pieces: dict[str, tuple[Recent, ...]] = field(default_factory=dict)

    def after(self, model: Fitted, scored: Scored) -> Self:
        later = {}
        for key, rows in scored.batch.machines.items():
            if key in model.scorers:
                rows = rows[-WINDOW:]
                p_values = np.where(scored.partial[rows], np.nan, scored.p_values[rows])
                later[key] = Recent(scored.batch.values[rows], p_values, scored.alarms[rows])
        return self.extended(later)

    def extended(self, later: dict[str, Recent]) -> Self:
        kept = dict(self.pieces)
        for key, piece in later.items():
            pieces = kept[key] = (*kept.get(key, ()), piece)
            if len(pieces) > _MOST_PIECES or sum(len(own.alarms) for own in pieces) > 2 * WINDOW:
                kept[key] = (_joined(pieces),)
        return type(self)(kept)

    def recent(self) -> dict[str, Recent]:
        return {key: _joined(pieces) for key, pieces in self.pieces.items()}

    def check(self, model: Fitted) -> dict[str, Drift]:
        """By each machine's name."""
        schema, drifts = model.schema, {}
        # One day's rows share a weekday, and IDs come and go. Neither is drift.
        exempt = [
            name for own in schema.columns if own.name in schema.optional for name in own.features
        ]
        for key, rows in self.recent().items():
            name, reference = model.summary.machine_name(key), model.scorers[key].reference
            drifts[name] = (
                reference.check(rows, schema.features, exempt) if reference else Drift.unknown(0)
            )
        return drifts

    def summary(self, model: Fitted) -> Drift:
        """In a fleet, the most urgent machine's drift, with every machine's under `machines`."""
        drifts = self.check(model)
        if not drifts:
            return Drift.unknown(0)
        worst = max(drifts, key=lambda name: drifts[name].urgency)
        if not model.summary.by:
            return drifts[worst]
        return replace(drifts[worst], machine=worst, machines=drifts)


def _joined(pieces: tuple[Recent, ...]) -> Recent:
    return Recent(*(np.concatenate(parts)[-WINDOW:].copy() for parts in zip(*pieces, strict=True)))

"""Forecast each sensor from the rows before it and from the other sensors."""

import numpy as np

from tocsin._checks import require_between, require_count
from tocsin._types import Floats
from tocsin.detectors.base import Basis, Cause, Rows, SeriesDetector, Tags
from tocsin.series.base import (
    choose_period,
    culprits,
    excerpt,
    learning_steps,
    pieces,
    seasonal_swing,
    unseen_range,
)
from tocsin.series.forecasting._forecaster import DEFAULT_ORDER, Expectation, Forecaster, history_of

MAX_ORDER = 32


class Autoregression(SeriesDetector):
    """The size of the one-step forecast errors of a sparse vector autoregression (Lütkepohl 2005).

    A sensor is pulled towards its long-run mean only if the history shows it returning there, so
    a trend or a random walk raises no alarm by leaving its old range. The score is the length of
    the vector of errors, each in its own spreads.

    Parameters:
        order: How many of its own last changes predict a sensor, at most 32. "auto" takes the
            best number up to 8 for each sensor.
        period: The cycle in rows, "auto" to find it, or None for no cycle.

    Attributes:
        period_: The cycle in use, or None.

    >>> walk = np.random.default_rng(0).normal(size=(600, 1)).cumsum(axis=0)
    >>> walk[550:] += 20  # only the jump alarms, not the new level
    >>> Autoregression(period=None).fit(walk[:500]).predict(walk)[[540, 550, 590]]
    array([ 1, -1,  1])
    """

    order: int | str = "auto"
    period: int | str | None = "auto"

    tags = Tags(series=True, explains=True, chunk_rows=2**13, found_at_fit=("period",))

    def learn(self, rows: Rows) -> None:
        order = checked_order(self.order)
        self.period_ = choose_period(self.period, rows)
        self.scaling_ = rows.scaling()
        history = history_of(order, self.period_)
        values, steps = excerpt(rows.values, learning_steps(rows, history), history)
        levels = self.scaling_.apply(values, missing=np.nan)
        unseen = unseen_range(levels[steps])
        if self.period_:
            # A strong cycle hides the slow movement beneath it.
            beneath = levels - seasonal_swing(levels, 0, self.period_)[0]
            unseen = np.maximum(unseen, unseen_range(beneath[steps]))
        self.level_spread_ = np.hypot(1.0, unseen)
        self.forecaster_ = Forecaster.learn(levels, steps, order, self.period_, unseen < 1)

    def score_rows(self, rows: Rows) -> Floats:
        _, alone, jointly = self._errors(rows)
        # Summed in order, so that the batch's shape cannot change the last bit.
        return np.sqrt(np.cumsum(np.fmax(alone**2, jointly**2), axis=1)[:, -1])

    def explain(self, rows: Rows) -> list[list[Cause]]:
        return [own for piece in pieces(rows, self.history) for own in self._explain_some(piece)]

    def _explain_some(self, rows: Rows) -> list[list[Cause]]:
        (own, joint), alone, jointly = self._errors(rows)
        helped = np.abs(jointly) > 1.2 * np.abs(alone)
        expected = self.scaling_.undo(np.where(helped, joint.value, own.value))
        spread = self.scaling_.spread * np.where(helped, joint.spread, own.spread)
        blamed = culprits(np.fmax(np.abs(alone), np.abs(jointly)), np.abs(alone))
        return [
            [
                Cause(
                    j,
                    float(expected[t, j]),
                    float(spread[t, j]),
                    basis=Basis.OTHERS if helped[t, j] else Basis.OWN,
                )
                for j in columns
            ]
            for t, columns in enumerate(blamed)
        ]

    def _errors(self, rows: Rows) -> tuple[tuple[Expectation, Expectation], Floats, Floats]:
        """Both forecasts and their errors. With no row before it, a sensor has only its mean."""
        assert rows.steps is not None
        values, steps = excerpt(rows.values, rows.steps, self.history)
        levels, first = self.scaling_.apply(values, missing=np.nan), int(steps.min())
        own, joint = (
            Expectation(value[steps - first], spread[steps - first])
            for value, spread in self.forecaster_.expect(levels, first)
        )
        blind = np.isnan(own.value)
        own = Expectation(
            np.where(blind, 0.0, own.value), np.where(blind, self.level_spread_, own.spread)
        )
        alone, jointly = (np.nan_to_num(each.errors(levels[steps])) for each in (own, joint))
        return (own, joint), alone, jointly

    @property
    def history(self) -> int:
        return self.forecaster_.history

    @property
    def warm_up(self) -> int:
        return warm_up(self.order)


def checked_order(order: int | str) -> int | None:
    """The order, or None for "auto"."""
    if order == "auto":
        return None
    require_count("order", order, least=0)
    require_between("order", order, -1, MAX_ORDER + 1)
    return int(order)


def warm_up(order: int | str) -> int:
    """The rows that a forecast from a sensor's own last changes needs."""
    checked = checked_order(order)
    return 1 + (DEFAULT_ORDER if checked is None else checked)

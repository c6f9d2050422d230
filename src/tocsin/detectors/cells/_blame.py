"""Which cells to blame for a strange row, and what they should have been.

One wrong cell makes its related cells look wrong too. The culprit is the one whose hiding leaves
the least surprise in the row.
"""

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Basis, Cause, Symptom
from tocsin.detectors.cells._judge import SUSPECT, CodedTable, Judge
from tocsin.detectors.cells._numbers import STEPS

_MOST_CAUSES = 3
_STRANGE = 9.0  # The surprise that earns a further cell its mention.
_TOSS_UP = 2.0
_PLAIN = 7.0  # Below this surprise, a number far from its column's median is the better reason.
_INNER = np.array([0.025, 0.5, 0.975])


def causes(judge: Judge, table: CodedTable) -> list[list[Cause]]:
    surprises = judge.surprises(table)
    blamed, rivals = _culprits(judge, table, surprises)
    overall = _far_together(judge, table, surprises)
    for named in _rare_together(judge, table, surprises), _sentinels(judge, table, surprises):
        overall = np.where(named[:, :1] >= 0, named, overall)
    replaced = overall[:, 0] >= 0
    blamed[replaced], rivals[replaced] = overall[replaced], -1

    # A cell is expected given the cells that are not blamed. Rivals are each given all the others.
    named = np.where(blamed >= 0, blamed, rivals)
    rows, places = np.nonzero(named >= 0)
    columns, hidden = named[rows, places], np.zeros((len(rows), judge.layout.judged + 1), bool)
    others = np.where(blamed[rows, places, None] >= 0, blamed[rows], -1)
    np.put_along_axis(hidden, np.c_[others, columns], True, axis=1)
    observed, rest = table.take(rows), table.take(rows).hiding(hidden[:, :-1])
    strange = surprises[rows, columns] > SUSPECT
    figures = _expected(judge, observed, rest, columns, replaced[rows], strange | replaced[rows])

    grounds = _by_siblings(judge, observed, rest, columns, figures)

    numbers, features = judge.layout.numbers, judge.layout.features
    wrong_sign = judge.predictor.numbers.wrong_sign(observed.cells[:, :numbers])
    found: list[list[Cause]] = [[] for _ in table.coins]
    for at, (row, column) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        low, expected, high = figures[at].tolist()
        cause = Cause(int(features[column]), expected, (high - low) / 4, basis=Basis.OVERALL)
        if not replaced[row] or at in grounds:
            given = [own for own in grounds.get(at, judge.predictor.given[column]) if own >= 0]
            known = (int(features[own]) for own in given if not np.isnan(rest.cells[at, own]))
            cause = cause._replace(basis=Basis.ROW, given=tuple(known))
        related = [own for own in judge.predictor.given[column] if own >= 0 and at not in grounds]
        cause = cause._replace(related=tuple(features[related].tolist()))
        if column < numbers:
            cause = cause._replace(limits=(low, high))
            if wrong_sign[at, column]:
                cause = cause._replace(symptom=Symptom.UNUSUAL, statistic="sign")
        found[row].append(cause)
    return found


def _culprits(judge: Judge, table: CodedTable, surprises: Floats) -> tuple[Ints, Ints]:
    """For each row, columns in order of blame, and those that could stand in for a lone one."""
    blamed, rivals = np.full((2, len(surprises), _MOST_CAUSES), -1)
    rows = np.arange(len(surprises))
    hidden: Bools = np.zeros(surprises.shape, dtype=bool)
    unknown = np.isnan(table.cells[:, : surprises.shape[1]])
    unknown[:, judge.layout.categories] &= ~table.new
    surprises = np.where(unknown | judge.layout.context, -1.0, surprises)
    for (
        law
    ) in judge.siblings:  # Where two cells are unlike their siblings, the key may be what is wrong.
        if len(law.columns) > 1:
            keys = law.siblings.parts[law.siblings.parts < judge.layout.judged]
            second = np.sort(surprises[:, law.siblings.columns], axis=1)[:, [-2]]
            surprises[:, keys] = surprises[:, keys].clip(min=second * np.sign(surprises[:, keys]))
    for step in range(_MOST_CAUSES):
        suspects = np.argsort(-surprises.round(6), axis=1, kind="stable")[:, :_MOST_CAUSES]
        own = np.take_along_axis(surprises, suspects, axis=1)
        at, places = np.nonzero(own > np.maximum(SUSPECT, own[:, :1] / 3))
        trial = hidden[rows[at]]
        trial[np.arange(len(at)), suspects[at, places]] = True
        after = np.zeros((*suspects.shape, hidden.shape[1]))
        after[at, places] = judge.surprises(table.take(rows[at]).hiding(trial))
        left: Floats = np.full(suspects.shape, np.inf)
        # Hiding a cell also widens what its related cells may be, so its own surprise counts too.
        left[at, places] = judge.row_scores(after[at, places]) - own[at, places] / 4
        best = np.arange(len(rows)), left.round(6).argmin(axis=1)
        blamed[rows, step] = np.where(own[:, 0] >= 0, suspects[best], -1)
        hidden[rows, suspects[best]] = True
        if step == 0:
            order = np.argsort(left.round(6), axis=1, kind="stable")
            close = np.isfinite(left) & (left <= left[best][:, None] + _TOSS_UP)
            rivals[:, : order.shape[1]] = np.take_along_axis(
                np.where(close, suspects, -1), order, 1
            )
        # A total that was worked out from a wrong price looks wrong only once that is hidden.
        surprises = np.minimum(after[best], surprises) if judge.siblings else after[best]
        more = surprises.max(axis=1) > _STRANGE
        rows, surprises = rows[more], surprises[more]
    rivals[blamed[:, 1] >= 0] = -1
    return blamed, rivals


def _far_together(judge: Judge, table: CodedTable, surprises: Floats) -> Ints:
    """Related numbers that moved together each look right beside the others. Name the farthest."""
    numbers, count = judge.predictor.numbers, judge.layout.numbers
    named = np.full((len(surprises), _MOST_CAUSES), -1)
    if not count or judge.layout.context.any():
        return named
    seen = judge.predictor.predict(table.cells, table.coins)
    given_the_rest = surprises.copy()
    residual = judge.given_the_rest(table, seen)[0][:, :count]
    residual[numbers.depths(seen.points) > 0] = np.inf
    residual[numbers.wrong_sign(table.cells[:, :count])] = np.inf
    given_the_rest[:, :count] = np.fmin(residual, surprises[:, :count])
    low, high = numbers.quantiles[:, [STEPS // 20, -1 - STEPS // 20]].T
    sides = np.where(seen.points > numbers.medians, high, low) - numbers.medians
    deviations = np.maximum(np.abs(sides) / 1.645, numbers.resolutions)
    far = np.nan_to_num(((seen.points - numbers.medians) / deviations).clip(-1e9, 1e9) ** 2 / 2)
    vouched = (judge.among_siblings(table)[0][:, :count] < SUSPECT) & (
        surprises[:, :count] < _PLAIN
    )
    far *= (surprises[:, :count] > 0) & ~vouched
    order = np.argsort(-far.round(6), axis=1, kind="stable")[:, :_MOST_CAUSES]
    far, worst = np.take_along_axis(far, order, axis=1), given_the_rest.max(axis=1, keepdims=True)
    plain = np.take_along_axis(given_the_rest, order[:, :1], axis=1) < _PLAIN
    plain &= far.sum(axis=1, keepdims=True) > worst
    named[:, : order.shape[1]] = np.where(plain & (far >= np.maximum(far[:, :1] / 2, 2)), order, -1)
    return named


def _rare_together(judge: Judge, table: CodedTable, surprises: Floats) -> Ints:
    """The rarest levels, in a row where their rarity outweighs every cell's surprise."""
    named = np.full((len(surprises), _MOST_CAUSES), -1)
    if judge.rarity is None:
        return named
    levels = table.cells[:, judge.layout.categories]
    excesses = judge.rarity.of_cells(levels)
    order = np.argsort(-excesses.round(6), axis=1, kind="stable")[:, :_MOST_CAUSES]
    excesses = np.take_along_axis(excesses, order, axis=1)
    outweighs = judge.rarity.scores(levels) > surprises.max(axis=1)
    mentioned = outweighs[:, None] & (excesses > np.maximum(excesses[:, :1] / 2, 0))
    named[:, : order.shape[1]] = np.where(mentioned, judge.layout.numbers + order, -1)
    return named


def _sentinels(judge: Judge, table: CodedTable, surprises: Floats) -> Ints:
    """The rest of the row may predict such a value well, so it is told against its column."""
    named = np.full((len(surprises), _MOST_CAUSES), -1)
    if judge.sentinels is not None:
        found = judge.sentinels(table.cells[:, : judge.layout.numbers])
        found *= surprises[:, : judge.layout.numbers] > 0
        named[:, 0] = np.where(found.max(axis=1) > surprises.max(axis=1) / 2, found.argmax(1), -1)
    return named


def _expected(
    judge: Judge,
    observed: CodedTable,
    rest: CodedTable,
    columns: Ints,
    overall: Bools,
    strange: Bools,
) -> Floats:
    """Low, middle and high for one cell of each row. For a level, all are the likeliest other."""
    predictor, count, figures = judge.predictor, judge.layout.numbers, np.empty((len(columns), 3))
    for column in np.unique(columns[columns >= count]).tolist():
        rows = np.flatnonzero(columns == column)
        donors = predictor.donors(rest.cells[rows], rest.coins[rows], column)
        votes = (donors[:, None] == donors[:, :, None]).sum(axis=2)
        votes *= donors != observed.cells[rows, column, None]
        likeliest = donors[np.arange(len(rows)), votes.argmax(axis=1)].astype(np.int64)
        figures[rows] = np.append(judge.layout.levels[column - count], 0.0)[likeliest, None]

    rows = np.flatnonzero(columns < count)
    columns, scaling = columns[rows], predictor.numbers.scaling
    scaled, cell = scaling.apply(observed.cells[rows, :count]), (np.arange(len(rows)), columns)
    # Between two modes, residuals blur both. The column's own quantiles keep them apart.
    points, overall = scaled[cell], overall[rows] | predictor.numbers.in_gap(scaled)[cell]
    usual = judge.residuals.usual(predictor.predict(rest.cells[rows], rest.coins[rows]), columns)
    usual = np.where(overall[:, None], predictor.numbers.quantiles[columns], usual)
    inner, real = _inner(usual, points, strange[rows]), predictor.numbers.quantiles[columns]
    # The limits of a count or a flag are values that it really takes.
    nearest = np.take_along_axis(real, np.abs(inner[..., None] - real[:, None]).argmin(axis=2), 1)
    close = np.abs(nearest - inner) < 2 * predictor.numbers.resolutions[columns, None]
    inner = np.where(close & (nearest != points[:, None]), nearest, inner).clip(-700, 700)
    with np.errstate(over="ignore"):
        inner = scaling.centre[columns, None] + np.sinh(inner) * scaling.spread[columns, None]
    inner = _as_written(inner, judge, columns, observed.cells[rows, columns])
    figures[rows] = np.where(inner * predictor.numbers.signs[columns, None] < 0, 0.0, inner)
    return figures


def _as_written(figures: Floats, judge: Judge, columns: Ints, observed: Floats) -> Floats:
    """A column of whole numbers or of cents is not told to lie between two of them."""
    numbers = judge.predictor.numbers
    usual = numbers.scaling.undo(numbers.quantiles.T)[:, columns].clip(-1e15, 1e15)
    sizes = np.abs(usual).max(axis=0)
    for places in (2, 0):
        rounded = figures.clip(-1e15, 1e15).round(places)
        fits = np.abs(usual - usual.round(places)).max(axis=0) < 1e-6 * sizes.clip(max=1)
        fits &= (sizes < 1e9) & ((observed < rounded[:, 0]) | (observed > rounded[:, 2]))
        figures = np.where(fits[:, None], rounded, figures)
    return figures


def _by_siblings(
    judge: Judge, observed: CodedTable, rest: CodedTable, columns: Ints, figures: Floats
) -> dict[int, Ints]:
    """For each cell that is unlike its siblings, put theirs in `figures`, and give their key."""
    grounds: dict[int, Ints] = {}
    for law in judge.siblings:
        siblings = law.siblings
        for at, column in enumerate(siblings.columns.tolist()):
            rows = np.flatnonzero(columns == column)
            found = law.expected(rest.cells[rows], rest.ids[rows], at)
            cells = observed.cells[rows, column]
            is_new = np.isnan(cells) & ~np.isnan(found[:, 1])
            unlike = (cells < found[:, 0]) | (cells > found[:, 2]) | is_new
            rows, found = rows[unlike], found[unlike]
            if column >= judge.layout.numbers:
                found = judge.layout.levels[column - judge.layout.numbers][found.astype(np.int64)]
            figures[rows] = found
            timed = siblings.drifts[at] or not len(law.columns[at].changes)
            grounds |= dict.fromkeys(
                rows.tolist(), np.append(siblings.parts, siblings.order if timed else -1)
            )
    return grounds


def _inner(quantiles: Floats, observed: Floats, strange: Bools) -> Floats:
    """Where 95% lie. A strange value between two modes is told against the larger one."""
    count = quantiles.shape[1]
    below, above = (observed > quantiles.T).sum(axis=0), (observed < quantiles.T).sum(axis=0)
    first = np.where(strange & (above > below), count - above, 0)
    size = np.where(strange, np.maximum(np.maximum(below, above), 1), count)
    places = first[:, None] + np.outer(size - 1, _INNER).round().astype(np.int64)
    return np.take_along_axis(quantiles, places, axis=1)

"""Causes, in words."""

import math

from tocsin._feedback import listing
from tocsin.detectors.base import Basis, Cause, Symptom
from tocsin.model.scoring._batch import Batch
from tocsin.tables.parsing import as_text
from tocsin.tables.schema import Category, Column, DatePart, Entity, id_column

_LONGEST_LEVEL = 60
# Each symptom, and how it states the rows that it spans.
_SYMPTOMS = {
    Symptom.VALUE: ("", ""),
    Symptom.HIGH: ("high", "over the last {} rows"),
    Symptom.LOW: ("low", "over the last {} rows"),
    Symptom.JUMP: ("sudden change", ""),
    Symptom.ERRATIC: ("erratic", "over the last {} rows"),
    Symptom.STUCK: ("stuck", "for {} rows"),
    Symptom.STILL_STUCK: ("stuck", "for at least {} rows"),
    Symptom.NO_PAUSE: ("no pause", "in the last {} rows"),
    Symptom.PAST_LIMIT: ("", ""),
    Symptom.LIKE_LABELLED: ("the row is like the labelled anomalies", ""),
    Symptom.TEXT: ("", ""),
    Symptom.UNUSUAL: ("unusual {}", "over {:,} rows"),
}
_OF_WHOLE_ROWS = (Symptom.LIKE_LABELLED, Symptom.COPY)
_BASES = {
    Basis.OWN: "",
    Basis.OVERALL: "its usual range",
    Basis.CYCLE: "for this point of the cycle",
    Basis.OTHERS: "given the other sensors",
    Basis.ROW: "",
}
_IN_CONTEXT = "usual on its own, but not with the values around it"
_OPPOSITES = {"true": "False", "false": "True", "yes": "no", "no": "yes", "on": "off", "off": "on"}


def reasons(batch: Batch, causes: dict[int, list[Cause]]) -> dict[int, str]:
    """For each row with causes, a text such as "temp2 = 371.2, expected 352 ± 3; flow = …"."""
    if not causes:
        return {}
    schema, frame, values, rows = batch.schema, batch.frame, batch.values, list(causes)
    owners, features = schema.owners.tolist(), schema.features
    named = (at for own in causes.values() for cause in own for at in (cause.feature, *cause.given))
    blamed = {owners[feature] for feature in named}
    worded = {
        position: as_text(frame[column.name].iloc[rows]).to_pylist()
        for position, column in enumerate(schema.columns)
        if position in blamed
        and (isinstance(column, Category) or frame[column.name].dtype.kind not in "fiu")
    }
    texts = {}
    for at, (row, own) in enumerate(causes.items()):
        parts: dict[int, str] = {}
        for cause in own:
            if cause.symptom is Symptom.COPY:
                parts[-1] = _of_copy(batch, cause.span)
                continue
            position = owners[cause.feature]
            column, remark = schema.columns[position], _remark(cause, features)
            observed = float(values[row, cause.feature])
            cells = (
                _cell(schema.columns[owners[own]], values[row, own], worded.get(owners[own]), at)
                for own in cause.given
            )
            given = (
                f" given {' and '.join(cells)}" if cause.basis is Basis.ROW and cause.given else ""
            )
            if isinstance(column, Category):
                first = owners.index(position)
                indicator = cause.feature - first - 1
                text = _of_category(
                    column, worded[position][at], values[row, first], indicator, cause, given
                )
            elif isinstance(column, DatePart):
                text = _of_calendar(column, observed, cause)
            elif cause.symptom is Symptom.TEXT:
                text = (
                    f"{column.name} = {worded[position][at][:_LONGEST_LEVEL]!r}, expected a number"
                )
            elif cause.symptom is Symptom.PAST_LIMIT:
                side = "above" if observed > cause.expected else "below"
                unit = min(abs(observed - cause.expected) / 10, abs(observed) / 1_000)
                shown = f"{observed:.10g}" if observed % 1 == 0 else _rounded(observed, unit)
                text = f"{column.name} = {shown}, {side} its limit of {cause.expected:.10g}"
            elif _looks_ordinary(observed, cause):
                if parts and cause.symptom is Symptom.VALUE:
                    continue
                text = f"{column.name} = {observed:.6g} ({_symptom(cause) or _IN_CONTEXT})"
            elif position in worded and (word := worded[position][at].lower()) in _OPPOSITES:
                text = _of_flag(column.name, word, observed, cause, remark, given)
            else:
                text = _of_number(column.name, observed, cause, remark, given)
            parts.setdefault(position, text)
        texts[row] = "; ".join(parts.values())
    return texts


def blamed_cells(batch: Batch, causes: dict[int, list[Cause]]) -> dict[int, dict[str, Cause]]:
    """For each row, the columns whose cells its reason calls wrong, if it blames any cell."""
    names = [batch.schema.columns[position].name for position in batch.schema.owners]
    blamed: dict[int, dict[str, Cause]] = {}
    for row, its_causes in causes.items():
        for place, cause in enumerate(its_causes):
            is_aside = place and cause.symptom is Symptom.VALUE
            if cause.symptom in _OF_WHOLE_ROWS or (
                is_aside and _looks_ordinary(batch.values[row, cause.feature], cause)
            ):
                continue
            blamed.setdefault(row, {}).setdefault(names[cause.feature], cause)
    return blamed


def _looks_ordinary(observed: float, cause: Cause) -> bool:
    """Whether the value beside its expectation would contradict the alarm, as "0, expected 0"."""
    low, high = cause.limits or (cause.expected - cause.spread, cause.expected + cause.spread)
    if cause.symptom is Symptom.HIGH:
        return observed <= high
    if cause.symptom is Symptom.LOW:
        return observed >= low
    return low <= observed <= high or math.isclose(observed, cause.expected)


def _symptom(cause: Cause) -> str:
    symptom, span = _SYMPTOMS[cause.symptom]
    return (
        f"{symptom.format(cause.statistic)} {span.format(cause.span) if cause.span else ''}".strip()
    )


def _remark(cause: Cause, features: list[str]) -> str:
    """What goes in brackets after the expected value."""
    words = [_symptom(cause)]
    if cause.given and cause.basis is not Basis.ROW:
        words.append(f"given {listing((features[at] for at in cause.given), 2)}")
    else:
        words.append(_BASES[cause.basis])
    return " ".join(filter(None, words))


def _cell(column: Column, value: float, words: list[str] | None, at: int) -> str:
    """A cell that an expected value depends on. `words[at]` is its text, if it is text."""
    if isinstance(column, DatePart):
        return f"{column.features[0]} = {column.level(value)}"
    if isinstance(column, Category | Entity):
        return f"{column.name} = {(column.level(value) or '')[:_LONGEST_LEVEL]!r}"
    if words and (opposite := _OPPOSITES.get(words[at].lower())):
        return f"{column.name} = {_OPPOSITES[opposite.lower()]}"
    return f"{column.name} = {value:.{4 if abs(value) < 1000 else 12 if value % 1 == 0 else 6}g}"


def _of_number(name: str, observed: float, cause: Cause, remark: str, given: str) -> str:
    note = f" ({remark})" if remark else ""
    if cause.limits is not None:
        low, high = cause.limits
        unit = (high - low) / (5 if cause.basis in (Basis.ROW, Basis.OVERALL) else 60)
        # On a skewed scale the low end is small beside the width, and must not round to 0.
        ends = (_rounded(end, min(unit, max(abs(end), unit / 100))) for end in cause.limits)
        expected = " to ".join(dict.fromkeys(ends))
    elif (unit := cause.spread / 2) > 0:
        expected = f"{_rounded(cause.expected, unit)} ± {_rounded(cause.spread, unit)}"
    else:
        expected = _rounded(cause.expected, 0)
        note = note or " (it never varied)"
    is_cell = cause.basis in (Basis.ROW, Basis.OVERALL) and observed % 1 == 0
    shown = _rounded(observed, 1 if is_cell else min(unit, abs(observed)) / 10)
    return f"{name} = {shown}, expected {expected}{given}{note}"


def _of_copy(batch: Batch, twin: int) -> str:
    place = {} if batch.places is None else batch.places.iloc[twin].dropna()
    row = f"line {place['line']:.0f}" if "line" in place else f"row {place.get('row', twin + 1):,}"
    text = f"a copy of {row}" + (f" in {place['file']}" if "file" in place else "")
    if (name := id_column(batch.frame, batch.schema)) is None:
        return text
    cell = as_text(batch.frame[name].iloc[[twin]])[0].as_py()
    return f"{text} ({name} = {cell[:_LONGEST_LEVEL]!r})"


def _of_flag(name: str, word: str, observed: float, cause: Cause, remark: str, given: str) -> str:
    """In one spelling, so that a flag reads the same from a frame, a file and a request."""
    if abs(observed - cause.expected) > 0.5:
        opposite = _OPPOSITES[word]
        return f"{name} = {_OPPOSITES[opposite.lower()]}, expected {opposite}{given}"
    return _of_number(name, observed, cause, remark, given)


def _of_calendar(column: DatePart, observed: float, cause: Cause) -> str:
    seen = f"{column.features[0]} = {column.level(observed)}"
    if column.part == "weekday" or _looks_ordinary(observed, cause):
        return f"{seen} (unusual for such a row)"
    limits = cause.limits or (cause.expected - 2 * cause.spread, cause.expected + 2 * cause.spread)
    return f"{seen}, expected {' to '.join(map(column.level, limits))}"


def _of_category(
    column: Category, level: str, rarity: float, indicator: int, cause: Cause, given: str
) -> str:
    seen = f"{column.name} = {level[:_LONGEST_LEVEL]!r}"
    likeliest = column.levels[indicator] if indicator >= 0 and cause.expected > 0 else level
    if cause.basis is Basis.ROW:  # With no grounds to give, another level would read as a guess.
        likeliest = (given and column.level(cause.expected)) or level
    if likeliest.lower() != level.lower():
        seen += f", expected {likeliest[:_LONGEST_LEVEL]!r}{given}"
    count = round(math.exp(-rarity)) if math.isfinite(rarity) else 0
    if count <= 1:
        return f"{seen} (a new or one-off value)"
    if given and likeliest.lower() != level.lower():
        return seen
    return f"{seen} (seen in {count / column.counts.sum():.1%} of training rows)"


def _rounded(value: float, unit: float) -> str:
    """`value`, down to the leading digit of `unit`."""
    if not (0 < unit < math.inf and math.isfinite(value)):
        return f"{value:.10g}"
    places = -math.floor(math.log10(unit))
    value = round(value, places) + 0.0
    return f"{value:.{12 if abs(value) < 1e12 else 4}g}"

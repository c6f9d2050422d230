"""From cells as people write them to numbers, times, levels and labels."""

from tocsin.tables.parsing._clock import (
    Pace,
    filled_times,
    holds_times,
    in_time_order,
    iso_seconds,
    read_clock,
    runs_in_order,
)
from tocsin.tables.parsing._columns import (
    Wanted,
    checked_names,
    find_column,
    find_columns,
    match_columns,
    positional_names,
)
from tocsin.tables.parsing._dates import as_times
from tocsin.tables.parsing._epoch import could_be_epoch
from tocsin.tables.parsing._exclusion import Exclusion, excluded_rows
from tocsin.tables.parsing._labels import named_like_label, read_labels
from tocsin.tables.parsing._notation import Notation
from tocsin.tables.parsing._spans import Duration, Span
from tocsin.tables.parsing._spellings import (
    BLANK,
    MISSING,
    NUMBER,
    AmbiguousSpelling,
    is_value,
    is_word,
)
from tocsin.tables.parsing._values import (
    as_levels,
    as_numbers,
    as_text,
    cell_text,
    holds_dates,
    matches,
    parse_numbers,
    plain_numbers,
    present,
    row_name,
    spelled,
    spread_sample,
    typed,
    typed_cells,
)
from tocsin.tables.parsing._zones import (
    Clock,
    calendar_zone,
    is_zone,
    ordered_clock,
    written_offsets,
)

__all__ = [
    "BLANK", "MISSING", "NUMBER", "AmbiguousSpelling", "Clock", "Duration", "Exclusion", "Notation",
    "Pace", "Span", "Wanted", "as_levels", "as_numbers", "as_text", "as_times", "calendar_zone",
    "cell_text", "checked_names", "could_be_epoch", "excluded_rows", "filled_times", "find_column",
    "find_columns", "holds_dates", "holds_times", "in_time_order", "is_value", "is_word", "is_zone",
    "iso_seconds", "match_columns", "matches", "named_like_label", "ordered_clock", "parse_numbers",
    "plain_numbers", "positional_names", "present", "read_clock", "read_labels", "row_name",
    "runs_in_order", "spelled", "spread_sample", "typed", "typed_cells", "written_offsets",
]  # fmt: skip

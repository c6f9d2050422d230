"""How people write numbers, dates and missing values. Both `re` and Arrow read these patterns."""

import re

from tocsin.errors import TocsinError

MISSING = frozenset({
    "", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan",
    "nat", "null", "(null)", "\\n", "none", "nil", "missing", "(blank)",
    "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!",
})  # fmt: skip
TRUE = frozenset({"true", "yes", "on"})
FALSE = frozenset({"false", "no", "off"})

GROUP_MARKS = " '\u2019\u00a0\u202f"
CURRENCIES = "$€£¥₩₹"
_EXPONENT = r"(?:[eE][+-]?\d+)?"


def _number(decimal: str, group: str) -> str:
    marks = f"[{group}{GROUP_MARKS}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{marks}\d{{2}})*(?:{marks}\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"
    sign, money = "[-+−]?", f"(?:[{CURRENCIES}] ?)?"
    body = f"{money}{sign}{digits}(?:[ \u00a0]?[%{CURRENCIES}])?"
    return rf"^(?:{sign}{body}|\({body}\)|{digits}-)$"


PLAIN_NUMBER = rf"^[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|(?i:inf(?:inity)?))$"
POINT_NUMBER = _number(".", ",")
COMMA_NUMBER = _number(",", ".")

_HOUR = r"\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
_REST = rf"(?:(?:T|,? +){_HOUR} ?(?:Z|UTC|GMT|[+-]\d{{2}}(?::?\d{{2}})?)?)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\\.?"
YEAR_FIRST = rf"^(?:\d{{4}}[-/.] ?\d{{1,2}}[-/.] ?\d{{1,2}}{_REST}|\d{{4}}-(?:0[1-9]|1[0-2]))$"
YEAR_LAST = (
    r"^(?P<first>[0-3]?\d)(?P<mark>[-/.])(?P<second>[0-3]?\d)[-/.]"
    rf"(?P<year>\d{{4}}|\d{{2}})(?P<rest>{_REST})$"
)
NAMED_MONTH = (
    rf"^(?:[A-Za-z]{{3,9}},? )?(?:\d{{1,2}}[- ]{_MONTH}[- ,]+|{_MONTH} \d{{1,2}},? )"
    rf"(?:\d{{4}}|\d{{2}}){_REST}$"
)
TIME_OF_DAY = f"^{_HOUR}$"
DATE = "|".join([YEAR_FIRST, YEAR_LAST, NAMED_MONTH, TIME_OF_DAY])

_VALUE = re.compile("|".join([PLAIN_NUMBER, POINT_NUMBER, COMMA_NUMBER, DATE]))
_LONGEST_VALUE = 400


class AmbiguousSpelling(TocsinError):
    """A number or date that reads two ways. Its `args` are the finding, then the advice."""

    def __str__(self) -> str:
        return " ".join(self.args)


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, in any spelling."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.match(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell holds something other than a number, a date or a missing value."""
    return cell.lower() not in MISSING and not is_value(cell)

"""How people write numbers, dates and missing values. Both `re` and Arrow read these patterns."""

import re
import unicodedata

from tocsin.errors import TocsinError

MISSING = frozenset({
    "", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan",
    "nat", "null", "(null)", "\\n", "none", "nil", "missing", "(blank)",
    "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!",
})  # fmt: skip
# Among labels and categories, "none" is an answer, as in "defect: none".
BLANK = MISSING - {"none", "nil"}
TRUE = frozenset({"true", "yes", "on"})
FALSE = frozenset({"false", "no", "off"})

GROUP_MARKS = " '\u2019\u00a0\u202f"
CURRENCIES = "$€£¥₩₹"
FULL_WIDTH_DIGIT = "[\uff10-\uff19]"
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
NUMBER = "|".join([PLAIN_NUMBER, POINT_NUMBER, COMMA_NUMBER])

_MERIDIEM = "(?P<before>오전|오후|午前|午後|上午|下午)? ?"
TIME_OF_DAY = rf"^{_MERIDIEM}\d{{1,2}}:\d{{2}}(?::\d{{2}}(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?$"
# What may follow a date: 14:30:05.25, 2:30 PM, 14.30, 1430 or a bare 14, and then a zone.
TIME_AFTER_DATE = (
    rf"{_MERIDIEM}(?P<hour>[01]?\d|2[0-4])[時时시]?"
    r"(?:[:.h ]?(?P<minute>[0-5]\d)[分분]?"
    r"(?:[:. ]?(?P<second>[0-5]\d)(?:[.,:](?P<fraction>\d+))?[秒초]?)?)?"
    r"(?: ?(?P<after>[AaPp])\.?[Mm]\.?)?(?: ?(?P<utc>Z|UTC|GMT))?"
    r"(?: ?(?P<offset>[+-]\d{2}(?::?\d{2})?)(?: [A-Z]{3,4}| ?\[[A-Za-z_/]+\])?)?"
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _unnamed(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


_TIME = f"(?:(?:[T_]|,? +(?:at )?)(?P<time>{_unnamed(TIME_AFTER_DATE)}))?"
_DAY, _YEAR = r"(?P<day>[0-3]?\d)", r"(?P<year>\d{4}|\d{2})"
_MONTH = rf"(?P<month>(?i:{'|'.join(MONTHS)}))(?i:[a-z]{{0,6}})\.?"
_WEEKDAY = "(?:[A-Za-z]{3,9},? )?"
# Each has the groups year, month, day and time.
DATE_FORMS = (
    rf"^(?P<year>\d{{4}})[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?{_DAY}[.日일]?{_TIME}$",
    r"^(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)"
    r"[T ](?P<time>(?:[01]\d|2[0-4]):?[0-5]\d(?::?[0-5]\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)$",
    rf"^{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[-/ ]{_MONTH}[-/ ,]+{_YEAR}{_TIME}$",
    rf"^{_DAY}/?{_MONTH}/?(?P<year>\d{{4}})(?:[: ](?P<time>{_unnamed(TIME_AFTER_DATE)}))?$",
    rf"^{_WEEKDAY}{_MONTH}[- ]+{_DAY}(?:st|nd|rd|th)?,?[- ]{_YEAR}{_TIME}$",
    rf"^{_WEEKDAY}{_MONTH} +{_DAY} (?P<time>[0-2]\d:\d\d:\d\d(?: UTC| GMT)?) (?P<year>\d{{4}})$",
    rf"^(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}{_TIME}$",
)
YEAR_LAST = rf"^(?P<first>[0-3]?\d)(?P<mark>[-/.])(?P<second>[0-3]?\d)[-/.]{_YEAR}{_TIME}$"
CLEAR_DATE = _unnamed("|".join([*DATE_FORMS, r"^\d{4}-(?:0[1-9]|1[0-2])$"]))
DATE = _unnamed("|".join([CLEAR_DATE, YEAR_LAST, TIME_OF_DAY]))

_VALUE = re.compile(f"{NUMBER}|{DATE}")
_LONGEST_VALUE = 400


class AmbiguousSpelling(TocsinError):
    """A number or date that reads two ways. Its `args` are the finding, then the advice."""

    def __str__(self) -> str:
        return " ".join(self.args)


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, in any spelling."""
    if len(cell) > _LONGEST_VALUE:
        return False
    return bool(_VALUE.match(cell) or _VALUE.match(unicodedata.normalize("NFKC", cell)))


def is_word(cell: str) -> bool:
    """Whether a cell holds something other than a number, a date or a missing value."""
    return cell.lower() not in MISSING and not is_value(cell)

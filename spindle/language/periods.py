"""The stretch of time that a phrase means: "last week", "tháng trước", "in May 2023"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

from spindle.language.normalise import fold, unaccented

Unit = Literal["days", "weeks", "months", "years"]


@dataclass(frozen=True, slots=True)
class Period:
    written: str
    start: datetime
    end: datetime  # the first moment after it


_Span = tuple[datetime, datetime]
_Rule = Callable[[re.Match[str], datetime], _Span | None]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
# Not năm or sáu: without diacritics "tháng sau" is next month, and "tháng năm" begins a year.
_VIETNAMESE_MONTHS = {
    "muoi mot": 11, "muoi hai": 12, "gieng": 1, "mot": 1, "hai": 2, "ba": 3, "tu": 4, "bay": 7,
    "tam": 8, "chin": 9, "muoi": 10,
}  # fmt: skip
_THANG = rf"(?P<month>\d\d?|{'|'.join(_VIETNAMESE_MONTHS)})\b"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_WEEKDAYS = {
    "monday": 0, "tuesday": 1, "wednesday": 2, "thursday": 3, "friday": 4, "saturday": 5,
    "sunday": 6, "thu hai": 0, "thu ba": 1, "thu tu": 2, "thu nam": 3, "thu sau": 4, "thu bay": 5,
    "chu nhat": 6,
}  # fmt: skip
_UNITS: dict[str, Unit] = {
    "day": "days", "week": "weeks", "month": "months", "year": "years",
    "ngay": "days", "hom": "days", "tuan": "weeks", "thang": "months", "nam": "years",
}  # fmt: skip
_COUNTS = {
    "a": 1, "one": 1, "two": 2, "a couple of": 2, "three": 3, "a few": 3, "few": 3, "four": 4,
    "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10, "mot": 1, "hai": 2, "ba": 3,
    "vai": 3, "bon": 4, "nam": 5, "sau": 6, "bay": 7, "tam": 8, "chin": 9, "muoi": 10,
}  # fmt: skip
_DAYS_AWAY = {
    "the day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0,
    "this morning": 0, "tomorrow": 1, "hom kia": -2, "hom qua": -1, "dem qua": -1, "hom nay": 0,
    "toi qua": -1, "the day after tomorrow": 2,
    "sang nay": 0, "chieu nay": 0, "ngay mai": 1,
}  # fmt: skip
_STEPS = {
    "last": -1, "previous": -1, "this": 0, "next": 1,
    "truoc": -1, "ngoai": -1, "vua roi": -1, "vua qua": -1, "qua": -1, "roi": -1, "nay": 0,
    "sau": 1, "toi": 1,
}  # fmt: skip
# The end of "twenty two", "mười hai" or "1.5" is not the count.
_WHOLE_COUNT = r"(?<!ty )(?<!ty-)(?<!muoi )(?<!tram )(?<!hai )(?<!ba )(?<!\d[.,])"
_COUNT = rf"{_WHOLE_COUNT}(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})s?"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"
# "The last week of May" and "tháng trước khi …" are not counted from today.
_FROM_NOW = r"\b(?! of\b| khi\b| do\b| ngay\b| nam \d| cong nguyen\b)"
_OF_YEAR = rf"(?:,? ?(?:of )?{_YEAR}|,? (?:of )?(?P<step>last|this|next) year)"
_CUA_NAM = rf"(?:(?:,? nam |[/.-]){_YEAR}| nam (?P<step>ngoai|truoc|nay|sau)\b)"
_WORD = re.compile(r"\w+")
_SPELLINGS = {
    "nam": ("năm",), "tuan": ("tuần",), "thang": ("tháng",), "ngay": ("ngày",), "hom": ("hôm",),
    "toi": ("tới", "tối"), "qua": ("qua",), "sau": ("sau", "sáu"), "thu": ("thứ",),
}  # fmt: skip
_ALSO_NAMES = ("Nam", "Tuan", "Thang")
_MODAL_MAY = re.compile(r"\bmay\b")
_BOUND = re.compile(r"\b(?:(?P<before>before|truoc)|(?P<after>after|sau)|since|ke tu) $")
_NEAR = re.compile(r"(?:day|week|weekend|month|just|right|ngay|tuan|hom)s? $")
_FAR_DAYS = 200 * 365
_MIGHT_BE_ONE = re.compile(
    r"\d\d|day|week|month|year|night|morning|tomorrow|hom |dem |toi qua|nay"
    r"|ngay|tuan|thang|nam |thu |nhat"
    rf"|{'|'.join(_MONTHS)}"
)


def find_period(text: str, now: datetime) -> Period | None:
    """The most exact period in a text, read against `now` and in its time zone."""
    folded = fold(text)
    if not _MIGHT_BE_ONE.search(folded):
        return None
    aligned = text if len(text) == len(folded) else folded
    for pattern, rule in _RULES:
        for match in pattern.finditer(folded):
            try:
                span = rule(match, now) if _is_spelt_as_a_time(aligned, *match.span()) else None
            except (ValueError, OverflowError):  # 31 February
                continue
            if span:
                return _bounded(span, aligned, folded, *match.span())
    return None


def _is_spelt_as_a_time(text: str, start: int, end: int) -> bool:
    """Once folded, "Tuấn nay" is "tuần này", "Nam trước" is "năm trước", and "2 may" a date."""
    accented = unaccented(text) != text
    for word in _WORD.finditer(text, start, end):
        spellings = _SPELLINGS.get(fold(word[0]))
        if spellings and accented and word[0].lower() not in spellings:
            return False
        if word[0] in _ALSO_NAMES and word.start() > 0:
            return False
    return not _MODAL_MAY.search(text[start:end]) or bool(re.search(r"\d{4}|^in ", text[start:end]))


def _bounded(span: _Span, text: str, folded: str, start: int, end: int) -> Period:
    """ "Before May" is all but May. "The week before May 3" is near it, and stays as it is."""
    bound = _BOUND.search(folded, max(0, start - 20), start)
    if not bound or _NEAR.search(folded, max(0, bound.start() - 12), bound.start()):
        return Period(text[start:end], *span)
    far = timedelta(days=_FAR_DAYS)
    first = span[0] - far if bound["before"] else span[1] if bound["after"] else span[0]
    return Period(text[bound.start() : end], first, span[0] if bound["before"] else span[1] + far)


def _whole(unit: Unit, moment: datetime) -> _Span:
    """The calendar day, week (from Monday), month or year around a moment."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    start = {
        "days": day,
        "weeks": day - timedelta(days=day.weekday()),
        "months": day.replace(day=1),
        "years": day.replace(month=1, day=1),
    }[unit]
    return start, _shifted(start, unit, 1)


def _shifted(moment: datetime, unit: Unit, count: int) -> datetime:
    return moment + relativedelta(**{unit: count})  # type: ignore[arg-type]


def _date(match: re.Match[str], now: datetime) -> _Span:
    """Without a year, the latest such date that has begun."""
    day, month, year, step = map(match.groupdict().get, ("day", "month", "year", "step"))
    number = _month_number(month) if month else 1
    moment = datetime(int(year or now.year), number, int(day or 1), tzinfo=now.tzinfo)
    is_last = match[0].startswith("last ") and number == now.month
    if step or (not year and (moment > now or is_last)):
        moment = _shifted(moment, "years", _STEPS[step] if step else -1)
    return _whole("days" if day else "months" if month else "years", moment)


def _month_number(month: str) -> int:
    return (
        int(month)
        if month.isdigit()
        else _VIETNAMESE_MONTHS.get(month) or _MONTHS.index(month[:3]) + 1
    )


def _count(match: re.Match[str]) -> int:
    count = match.groupdict().get("count", "1")
    return _COUNTS.get(count) or int(count)


def _ago(match: re.Match[str], now: datetime) -> _Span:
    unit = _UNITS[match["unit"]]
    return _whole(unit, _shifted(now, unit, -_count(match)))


def _lately(match: re.Match[str], now: datetime) -> _Span:
    start = _shifted(now, _UNITS[match["unit"]], -_count(match))
    return _whole("days", start)[0], _whole("days", now)[1]


def _stepped(match: re.Match[str], now: datetime) -> _Span:
    unit = _UNITS[match["unit"]]
    return _whole(unit, _shifted(now, unit, _STEPS[match["step"]]))


def _named_day(match: re.Match[str], now: datetime) -> _Span:
    return _whole("days", now + timedelta(days=_DAYS_AWAY[match[0]]))


def _last_weekday(match: re.Match[str], now: datetime) -> _Span:
    back = (now.weekday() - _WEEKDAYS[match["weekday"]] - 1) % 7 + 1
    return _whole("days", now - timedelta(days=back))


def _weekday_of_week(match: re.Match[str], now: datetime) -> _Span:
    monday = _whole("weeks", _shifted(now, "weeks", _STEPS[match["step"]]))[0]
    return _whole("days", monday + timedelta(days=_WEEKDAYS[match["weekday"]]))


def _last_weekend(match: re.Match[str], now: datetime) -> _Span:
    monday = _whole("weeks", now)[0]
    return monday - timedelta(days=2), monday


_PATTERNS: tuple[tuple[str, _Rule], ...] = (
    (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _date),
    (rf"ngay {_DAY}(?: thang |[/.-]){_THANG}{_CUA_NAM}?", _date),
    (rf"(?P<day>1[3-9]|2\d|3[01])/(?P<month>\d\d?)/{_YEAR}", _date),  # only if it has one reading
    (rf"(?P<month>\d\d?)/(?P<day>1[3-9]|2\d|3[01])/{_YEAR}", _date),
    (rf"{_DAY} (?:of )?{_MONTH}{_OF_YEAR}?", _date),
    (rf"{_MONTH} {_DAY}{_OF_YEAR}?", _date),
    (rf"{_MONTH}{_OF_YEAR}", _date),
    (rf"thang {_THANG}{_CUA_NAM}?", _date),
    (rf"{_WEEKDAY} tuan (?P<step>truoc|nay|sau|toi|roi)\b", _weekday_of_week),
    (rf"(?:last|this past) {_WEEKDAY}{_FROM_NOW}", _last_weekday),
    (rf"{_WEEKDAY} vua (?:roi|qua)\b", _last_weekday),
    (rf"(?:(?:last|this past) weekend|cuoi tuan (?:truoc|roi|vua roi)){_FROM_NOW}", _last_weekend),
    (rf"{_COUNT} {_UNIT} (?:ago|truoc){_FROM_NOW}", _ago),
    (rf"cach day {_COUNT} {_UNIT}\b", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}{_FROM_NOW}", _lately),
    (r"past (?P<unit>week|month|year)\b", _lately),
    (rf"{_COUNT} {_UNIT} (?:qua|vua qua|gan day)\b", _lately),
    (rf"(?:{'|'.join(_DAYS_AWAY)})\b", _named_day),
    (rf"(?P<step>last|previous|this|next) (?P<unit>week|month|year){_FROM_NOW}", _stepped),
    (rf"(?P<unit>tuan|thang|nam) (?P<step>truoc|ngoai|vua roi|nay|sau){_FROM_NOW}", _stepped),
    (rf"(?P<unit>tuan|thang) (?P<step>vua qua|qua|roi|toi){_FROM_NOW}", _stepped),
    (rf"(?:in|during|last|early|late|mid|(?:end|start|beginning) of) {_MONTH}", _date),
    (rf"(?:in|during|(?:summer|winter|spring|autumn|fall)(?: of)?|nam) {_YEAR}", _date),
    (rf"(?:(?<=since )|(?<=before )|(?<=after )){_YEAR}", _date),
    (rf"(?:(?<=since )|(?<=before )|(?<=after )){_MONTH}", _date),
)
_RULES = [(re.compile(rf"\b{pattern}"), rule) for pattern, rule in _PATTERNS]

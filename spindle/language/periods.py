"""The stretch of time that a phrase means: "last week", "tháng trước", "in May 2023"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

from spindle.language.normalise import fold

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
    "sang nay": 0, "chieu nay": 0, "ngay mai": 1,
}  # fmt: skip
_STEPS = {
    "last": -1, "previous": -1, "this": 0, "next": 1,
    "truoc": -1, "ngoai": -1, "vua roi": -1, "vua qua": -1, "qua": -1, "roi": -1, "nay": 0,
    "sau": 1, "toi": 1,
}  # fmt: skip
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})s?"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"
# "The last week of May" and "tháng trước khi …" are not counted from today.
_FROM_NOW = r"\b(?! of\b| khi\b| do\b| cong nguyen\b)"
_MIGHT_BE_ONE = re.compile(
    r"\d\d|day|week|month|year|night|morning|tomorrow|hom |dem |nay|ngay|tuan|thang|nam |thu |nhat"
    rf"|{'|'.join(_MONTHS)}"
)


def find_period(text: str, now: datetime) -> Period | None:
    """The most exact period in a text, read against `now` and in its time zone."""
    folded = fold(text)
    if not _MIGHT_BE_ONE.search(folded):
        return None
    for pattern, rule in _RULES:
        if match := pattern.search(folded):
            try:
                span = rule(match, now)
            except (ValueError, OverflowError):  # 31 February
                continue
            if span:
                written = text[slice(*match.span())] if len(text) == len(folded) else match[0]
                return Period(written, *span)
    return None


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
    day, month, year = (match.groupdict().get(part) for part in ("day", "month", "year"))
    number = 1 if not month else int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    moment = datetime(int(year or now.year), number, int(day or 1), tzinfo=now.tzinfo)
    if not year and moment > now:
        moment = _shifted(moment, "years", -1)
    return _whole("days" if day else "months" if month else "years", moment)


def _count(match: re.Match[str]) -> int:
    return _COUNTS.get(match["count"]) or int(match["count"])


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
    (rf"ngay {_DAY}(?: thang |[/.-])(?P<month>\d\d?)\b(?:(?:,? nam |[/.-]){_YEAR})?", _date),
    (rf"(?P<day>1[3-9]|2\d|3[01])/(?P<month>\d\d?)/{_YEAR}", _date),  # only if it has one reading
    (rf"(?P<month>\d\d?)/(?P<day>1[3-9]|2\d|3[01])/{_YEAR}", _date),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _date),
    (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _date),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _date),
    (rf"thang (?P<month>\d\d?)\b(?:(?:,? nam |[/-]){_YEAR})?", _date),
    (rf"{_WEEKDAY} tuan (?P<step>truoc|nay|sau|toi|roi)\b", _weekday_of_week),
    (rf"(?:last|this past) {_WEEKDAY}{_FROM_NOW}", _last_weekday),
    (rf"{_WEEKDAY} vua (?:roi|qua)\b", _last_weekday),
    (rf"(?:(?:last|this past) weekend|cuoi tuan (?:truoc|roi|vua roi)){_FROM_NOW}", _last_weekend),
    (rf"{_COUNT} {_UNIT} (?:ago|truoc){_FROM_NOW}", _ago),
    (rf"cach day {_COUNT} {_UNIT}\b", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}{_FROM_NOW}", _lately),
    (rf"{_COUNT} {_UNIT} (?:qua|vua qua|gan day)\b", _lately),
    (rf"(?:{'|'.join(_DAYS_AWAY)})\b", _named_day),
    (rf"(?P<step>last|previous|this|next) (?P<unit>week|month|year){_FROM_NOW}", _stepped),
    (rf"(?P<unit>tuan|thang|nam) (?P<step>truoc|ngoai|vua roi|nay|sau){_FROM_NOW}", _stepped),
    (rf"(?P<unit>tuan|thang) (?P<step>vua qua|qua|roi|toi){_FROM_NOW}", _stepped),
    (rf"(?:in|during|last|early|late|mid|(?:end|start|beginning) of) {_MONTH}", _date),
    (rf"(?:in|during|of|summer|winter|spring|autumn|fall|nam) {_YEAR}", _date),
)
_RULES = [(re.compile(rf"\b{pattern}"), rule) for pattern, rule in _PATTERNS]

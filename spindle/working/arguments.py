"""What a caller gives by day, checked and cleaned once."""

from datetime import datetime, tzinfo
from numbers import Integral

from spindle.errors import InvalidInput, quoted
from spindle.language.normalise import clean
from spindle.store.items import TIERS, require_one_of

LONGEST_NOTE = 1_000_000  # characters
_LONGEST_NAME = 500
_INVISIBLE = " \u200b\u200c\u200d\u2060"
NOTE_KINDS = tuple(kind for kind in TIERS if kind not in ("concept", "passage"))


def text(value: object, what: str = "The text", longest: int = LONGEST_NOTE) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{what} should be a string, not {type(value).__name__}.")
    if len(value) > longest:
        advice = "Save it as a file and ingest that." if longest == LONGEST_NOTE else "Shorten it."
        raise InvalidInput(f"{what} is over {longest:,} characters. {advice}")
    cleaned = clean(value).strip()
    if not cleaned.strip(_INVISIBLE):
        raise InvalidInput(f"{what} is empty.")
    return cleaned


def name(value: object, what: str) -> str | None:
    """A key, an author or a conversation. Chat services number the last two."""
    if value is None:
        return None
    return text(str(value) if isinstance(value, Integral) else value, what, _LONGEST_NAME)


def relation(value: object) -> str:
    return "_".join(text(value, "The relation", 80).split())


def kind(value: str | None) -> str | None:
    require_one_of("kind of note", value, NOTE_KINDS)
    return value


def moment(value: object, now: datetime, zone: tzinfo) -> datetime:
    """A time that names no zone is in the user's."""
    if value is None:
        return now.astimezone(zone)
    if not isinstance(value, datetime):
        raise InvalidInput(f"at should be a datetime, not {quoted(value)}.")
    if not 1 < value.year < 9999:  # no room to shift it between zones
        raise InvalidInput(f"at is out of range: {value}.")
    return value.astimezone(zone) if value.tzinfo else value.replace(tzinfo=zone)


def links(value: object) -> list[tuple[str, object]]:
    pairs = [] if value is None else value
    if not isinstance(pairs, list | tuple | set) or any(
        not isinstance(pair, list | tuple) or len(pair) != 2 for pair in pairs
    ):
        raise InvalidInput('links should be pairs of a relation and an id: [("part_of", id)].')
    return [(relation(named), id) for named, id in pairs]


def budget(value: object) -> int:
    if not isinstance(value, Integral) or int(value) < 0:
        raise InvalidInput(f"budget should be a whole number of tokens, not {value!r}.")
    return int(value)

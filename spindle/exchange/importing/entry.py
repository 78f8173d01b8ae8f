"""What a reader makes of a file, whatever its format."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from spindle.errors import InvalidInput
from spindle.ids import digest, make_id
from spindle.ingest.limits import DEFAULT_LIMITS
from spindle.language.dates import Order, parse_moment
from spindle.language.normalise import clean
from spindle.settings.limits import LimitSettings


class Relation(NamedTuple):
    tail: str
    name: str
    head: str


@dataclass(frozen=True)
class Entry:
    """One old memory, or one turn."""

    text: str
    lines: tuple[int, int] | None = None
    headings: tuple[str, ...] = ()
    # What it is about, where its text may not say: "Port 5432" is one fact under Staging and
    # another under Production. Of a turn, its conversation's title.
    title: str | None = None
    at: datetime | None = None
    kind: str | None = None  # where the format says
    key: str | None = None
    ref: str | None = None  # the format's own id
    author: str | None = None
    about: tuple[str, ...] = ()  # names of concepts, as are the ends of `relations`
    mentions: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    role: str | None = None  # only a turn has one
    conversation: str | None = None  # which, if its file can hold several

    @cached_property
    def wording(self) -> str:
        return digest("wording", " ".join(self.text.split()))

    @cached_property
    def id(self) -> str:
        """It owes nothing to the file or the line, so that it outlasts a move."""
        if self.role and self.ref:
            return make_id("import", self.wording, self.ref)
        return make_id("import", self.wording, self.title, self.author, self.at and self.at.date())


class Reading:
    """Each thing that a reader meets goes into `entries`, `links`, `skipped` or `unreadable`."""

    def __init__(
        self,
        zone: tzinfo,
        now: datetime,
        order: Order | None = None,
        limits: LimitSettings = DEFAULT_LIMITS,
    ) -> None:
        self.zone, self.now, self.order, self.limits = zone, now, order, limits
        self.entries: list[Entry] = []
        self.links: list[Relation] = []  # between entries, by their `ref`
        self.skipped = Counter[str]()  # by reason
        self.unreadable: list[str] = []  # each with its place, and never its text
        self.warnings: list[str] = []
        self.bad_times: list[str] = []

    @property
    def size(self) -> int:
        return len(self.entries) + len(self.links) + self.skipped.total() + len(self.unreadable)

    def moment(self, value: object, place: str) -> datetime | None:
        """A time that cannot be read is noted, and costs its entry nothing else."""
        if value in (None, "", 0):
            return None
        try:
            return parse_moment(value, self.order, self.zone).astimezone(self.zone)
        except InvalidInput as error:
            self.bad_times.append(f"{place}: {error}")
        except OverflowError:
            self.bad_times.append(f"{place}: the year is out of range")
        return None


def words(value: object) -> str:
    """A field as clean text. It is empty unless the field is a string or a number."""
    is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
    return clean(str(value)).strip() if is_scalar else ""

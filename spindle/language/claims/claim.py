"""What one clause says: of what, in which tense, and how surely."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from spindle.language.claims.lexicon import Word

Tense = Literal["present", "perfect", "past", "future"]
Words = tuple[Word, ...]

TIMES = ("clock", "date", "day", "month", "period")
TIME_SORTS = frozenset({"clock", "day", "period"})
VERBS = ("verb", "change", "end", "single", "measure", "tie", "choice", "many", "holder", "dated")
# Words that say how a claim stands, and nothing of what it is about.
_FRAMING = frozenset(
    {"now", "news", "still", "ended", "negation", "break", "to", "from", "instead", "self"}
    | {"adverb", "passive", "joiner", "pointer", "also", "by"}
)


@dataclass(frozen=True)
class Claim:
    """Articles, copulas and the lightest prepositions are gone, and live on as tags and roles."""

    subject: Words
    predicate: Words
    verb: Word | None  # after a copula, the word that follows it
    tense: Tense
    copular: bool
    changed: bool  # its verb reports a change: "moved", "was renamed"
    stopped: bool  # its verb reports an end: "quit", "was cancelled"
    doubtful: bool  # asked, supposed, wished or reported
    cues: frozenset[str]  # the words in its sentence that hint at a change

    @cached_property
    def words(self) -> Words:
        return self.subject + self.predicate

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for word in self.words for tag in word.tags)

    @cached_property
    def about(self) -> Words:
        """The subject's content. Empty for "I" and for an order."""
        return tuple(word for word in self.subject if word.tags.isdisjoint(_FRAMING))

    @cached_property
    def says(self) -> Words:
        """The predicate's content, without a verb that only reports a change or an end."""
        marker = self.verb if self.changed or self.stopped else None
        return tuple(w for w in self.predicate if w.tags.isdisjoint(_FRAMING) and w is not marker)

    @cached_property
    def keys(self) -> frozenset[str]:
        return keys(self.about + self.says)

    @cached_property
    def hints(self) -> frozenset[str]:
        """The topics and the kinds of value that it touches."""
        return frozenset(hint for word in self.words for hint in word.topics | word.kinds)

    @property
    def negated(self) -> bool:
        return self.stopped or self.has("negation", "ended")

    @property
    def passive(self) -> bool:
        return any_has(self.predicate, "passive") or (self.copular and self.verb_is("past"))

    @property
    def marked(self) -> bool:
        """It says that something is not as it was."""
        return self.changed or self.stopped or self.has("now", "news", "ended", "instead")

    @property
    def bygone(self) -> bool:
        """It tells what once happened, which stays true whatever happens next."""
        if self.verb_is("state") and (self.tense == "perfect" or not self.copular):
            return False  # "has been disabled", "đã tắt"
        return self.tense in ("past", "perfect") and not (self.changed or self.stopped)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def verb_is(self, *tags: str) -> bool:
        return self.verb is not None and self.verb.has(*tags)


def keys(words: Iterable[Word]) -> frozenset[str]:
    return frozenset(word.key for word in words)


def lacking(words: Iterable[Word], others: frozenset[str]) -> list[Word]:
    """Those that the other note does not have, unless they only tie a thing to its value."""
    return [word for word in words if word.key not in others and not word.has("light")]


def any_has(words: Iterable[Word], *tags: str) -> bool:
    return any(word.has(*tags) for word in words)


def sorts(words: Iterable[Word]) -> set[str]:
    return {sort_of(word) for word in words}


def sort_of(word: Word) -> str:
    """Only a value of the same sort can take a value's place."""
    if word.has("clock"):
        return "clock"
    if word.has("period"):
        return "period"
    if word.has("date", "day", "month"):
        return "day"
    if word.has("number", "literal"):
        return "number"
    if word.has("unit", "duration"):
        return "unit"
    return "name" if word.has("name") or (word.kinds and not word.has("state")) else "word"

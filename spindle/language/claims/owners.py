"""Whose thing a note speaks of, where only a pronoun says: "my birthday" is not "his birthday"."""

import re

from spindle.language.normalise import fold

_OTHERS = re.compile(
    r"\b(?:his|her|their|your|(?:anh|chi|co|ong|ba|em|chu|cau|ban) ay|cua (?:ho|no|ban))\b"
)
_SPEAKER = re.compile(r"\b(?:my|our|toi|minh)\b")


def owners(note: str) -> frozenset[str]:
    """Other than the speaker."""
    return frozenset(_OTHERS.findall(fold(note)))


def have_other_owners(earlier: str, later: str) -> bool:
    """Not where one has a name instead, which the other's "her" may stand for."""
    first, second = (
        owners(note) | ({"my"} if _SPEAKER.search(fold(note)) else set())
        for note in (earlier, later)
    )
    return bool(first and second) and first.isdisjoint(second)

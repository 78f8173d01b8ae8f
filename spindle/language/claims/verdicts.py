"""Every answer that a comparison can give."""

from dataclasses import dataclass
from typing import Literal

Relation = Literal["same", "update", "extends", "unsure", "different"]


@dataclass(frozen=True)
class Verdict:
    relation: Relation
    reason: str  # a fixed phrase: it goes into the journal, which holds none of a note's text


SAME_WORDS = Verdict("same", "the same words")
REWORDED = Verdict("same", "the same thing in other words or another order")
NEW_VALUE = Verdict("update", "a new value for the same thing")
NEW_HOLDER = Verdict("update", "another has taken that place")
ENDED = Verdict("update", "it says that this has ended")
OPPOSITE = Verdict("update", "it says the opposite")
MORE_DETAIL = Verdict("extends", "the same, with more detail")
PARTLY_CHANGED = Verdict("unsure", "it changes only a part of the earlier note")
MAYBE_CHANGED = Verdict("unsure", "it may be newer word on the same thing")
LESS_DETAIL = Verdict("unsure", "it repeats a part of the earlier note")
ANOTHER_DAY = Verdict("different", "the same words about another day")
SEPARATE = Verdict("different", "separate facts")

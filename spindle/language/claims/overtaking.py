"""How likely a later note is to answer a question in an earlier one's place.

The question shows what the earlier note is about: the words that it asks with are the subject, and
the rest is the answer. The later note has to keep to that subject, and give another answer.
"""

import math
import re
from typing import NamedTuple

from spindle.language.claims.lexicon import Word
from spindle.language.claims.likelihood import (
    CHANGE,
    OVERLAP,
    Logistic,
    Rarity,
    change_of,
    displaced,
    overlap_of,
)
from spindle.language.claims.restating import restates
from spindle.language.claims.statement import Statement, read, sorts
from spindle.language.normalise import clean, fold
from spindle.language.terms import WORD, word_terms

_FORMER = re.compile(
    r"\b(?:(?<!\bis )(?<!\bare )(?<!\bbe )used to|did \w+(?: \w+)? use to|before|at first"
    r"|(?:previous|former|original)(?:ly)?|(?<!how )old"
    r"|truoc (?:day|kia|do|khi)|(?:hoi|luc|ngay) (?:truoc|xua)|(?:luc|ban) dau|da tung)\b"
)
_UNRELATED = 0.01  # the overlap below which no other sign could make up for it
_MEASURES = frozenset({"number", "clock", "day"})


class Signs(NamedTuple):
    """What speaks for and against the later note as the answer."""

    overlap: float  # the log of the likelihood that it is about the same as the earlier note
    change: float  # the log odds that it changes what that note says
    score: float  # how well it matches the question, as a share of how well the earlier does
    strays: float  # it lacks a word of the subject, and tells of no change
    singled_out: float  # it lacks a name, number or qualifier of the subject
    displaced: float  # it narrows the subject down in another way
    remark: float  # it has no new value, no word of the earlier answer, and no plain change
    tentative: float  # the share of its clauses that only ask, wish or suppose
    same_sort: float  # it has another number, time or name, where the earlier answer is one
    no_value: float  # the earlier answer is one of those, and it has neither that nor another
    no_answer: float  # the question has all of the earlier note's words, as in "Do I speak Thai?"


# Fitted by logistic regression to what recall finds for the questions of model-labelled pairs.
_OVERTAKES = Logistic(
    -0.7,
    Signs(
        overlap=1.4,
        change=0.7,
        score=1.4,
        strays=-0.7,
        singled_out=-1.5,
        displaced=-2.1,
        remark=-0.4,
        tentative=-1.0,
        same_sort=0.8,
        no_value=-0.8,
        no_answer=-0.5,
    ),
)


def asks_for_the_former(question: str, earlier: str) -> bool:
    """Tell whether a question is after an old value. "Before" is no sign of that where the note
    itself says "before committing"."""
    phrases = _FORMER.findall(fold(question)) + re.findall(r"\b(?:cũ|từng)\b", question)
    return any(fold(phrase) not in fold(earlier) for phrase in phrases)


def overtaking(
    earlier: str,
    later: str,
    question: str,
    *,
    score: float,
    cosine: float,
    rarity: Rarity,
) -> float:
    """Return how likely the later note is to be the answer, where the earlier one seems to be.

    `score` is as in `Signs`.
    """
    old, new = read(clean(earlier), clean(later))
    if not (old.content and new.content) or restates(old, new):
        return 0
    new = new.in_the_words_of(old)
    overlap = OVERLAP.likelihood(overlap_of(old, new, cosine, rarity))
    if overlap < _UNRELATED:
        return 0
    return _OVERTAKES.likelihood(_signs(old, new, question, score, overlap, rarity))


def _signs(
    earlier: Statement,
    later: Statement,
    question: str,
    score: float,
    overlap: float,
    rarity: Rarity,
) -> Signs:
    """Measure the signs for one pair of notes and one question."""
    terms = {word_terms(word)[0] for word in WORD.findall(question)}
    asked = [word for word in earlier.content if _is_among(word, terms)]
    answer = [word for word in earlier.content if word not in asked]
    missing = [word for word in earlier.beyond(later) if word in asked]
    was, now = sorts(answer) - {"word"}, sorts(later.beyond(earlier))
    change = change_of(earlier, later, rarity)
    has_an_answer = change.has_value or any(later.says(w) for w in answer if not w.has("light"))
    is_changing = change.hint or change.denies or "state" in now
    return Signs(
        overlap=math.log(overlap),
        change=CHANGE.log_odds(change),
        score=min(score, 1),
        strays=bool(missing) and not is_changing,
        singled_out=any(w.has("qualifier", "name", "literal", *_MEASURES) for w in missing),
        displaced=any(word in asked for word in displaced(earlier, later)),
        remark=not (has_an_answer or change.changed or change.now or change.denies),
        tentative=change.tentative,
        same_sort=bool(was & now),
        no_value=bool(was) and not has_an_answer,
        no_answer=all(word.has("light") for word in answer) and not is_changing,
    )


def _is_among(word: Word, terms: set[str]) -> bool:
    """Of "tháng 6" it is the 6 that counts."""
    own = [word_terms(token)[0] for token in WORD.findall(word.text)]
    return not terms.isdisjoint([term for term in own if term[:1].isdigit()] or own)

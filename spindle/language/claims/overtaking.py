"""Whether a later note answers a question in an earlier one's place. A wrong yes costs one rank.

The question shows what the earlier note is about: the words that it asks with are the subject, and
the rest is the answer. The later note must keep to that subject and have another answer.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from spindle.language.claims.claim import TIME_SORTS, VERBS, Claim, any_has, keys, sort_of, sorts
from spindle.language.claims.comparison import compare, read
from spindle.language.claims.lexicon import Word
from spindle.language.claims.owners import have_other_owners
from spindle.language.claims.suspecting import leaves_it_standing
from spindle.language.detect import is_vietnamese
from spindle.language.normalise import fold
from spindle.language.terms import WORD, word_terms

_FORMER = re.compile(
    r"\b(?:(?<!\bis )(?<!\bare )(?<!\bbe )used to|did \w+(?: \w+)? use to|before|at first"
    r"|(?:previous|former|original)(?:ly)?|(?<!how )old"
    r"|truoc (?:day|kia|do|khi)|(?:hoi|luc|ngay) (?:truoc|xua)|(?:luc|ban) dau|da tung)\b"
)
_GRAMMAR = ("frame", "light", "modal", "binder", "support_verb", "support_noun", "cue", "self")
_TYING = ("attribute", "setting", "unit", "duration", *VERBS)  # easily said in another way
_MEASURES = frozenset({"number", *TIME_SORTS})


def overtakes(
    earlier: str,
    later: str,
    *,
    asked: Collection[str],
    missing: Collection[str],
    question: str,
    kept_apart: bool = False,
) -> bool:
    """`asked` are the question's words in the earlier note, and `missing` those of them that the
    later lacks. Of two notes that were `kept_apart`, not even a plain update is taken on trust."""
    if 3 * len(missing) > 2 * len(asked) + 3 or _asks_for_the_former(question, earlier):
        return False
    if len(asked) - len(missing) < 2 and is_vietnamese(earlier) != is_vietnamese(later):
        return False  # "can" and "do" are words of both
    if have_other_owners(earlier, later):
        return False
    if not kept_apart and compare(earlier, later).relation == "update":
        return True
    old, new = read(earlier, later)
    if not old or all(leaves_it_standing(old[0], claim) for claim in new):
        return False
    pair = _Pair(old, new, asked)
    if pair.is_told_apart() or not pair.has_another_answer():
        return False
    relation = compare(earlier, later).relation  # the slowest step, so the last
    return relation != "same" and pair.keeps_the_subject(suspected=relation in ("update", "unsure"))


def _asks_for_the_former(question: str, earlier: str) -> bool:
    """ "Before" does not, where the note itself says "before committing"."""
    phrases = _FORMER.findall(fold(question)) + re.findall(r"\b(?:cũ|từng)\b", question)
    return any(fold(phrase) not in fold(earlier) for phrase in phrases)


class _Pair:
    def __init__(self, old: Sequence[Claim], new: Sequence[Claim], asked: Collection[str]) -> None:
        self.old, self.new = old, new
        was, now = ([word for claim in note for word in claim.words] for note in (old, new))
        self.was, self.now = _content(old), _content(new)
        terms = {term for word in asked for term in word_terms(word)}
        lost = terms.difference(*map(_terms, now))
        roots = {word.root for word in now}
        self.subject = [word for word in self.was if _is_among(word, terms)]
        self.lacks = [word for word in was if _is_among(word, lost) and word.root not in roots]
        self.missing = [word for word in self.subject if word in self.lacks]
        self.answer = [word for word in self.was if word not in self.subject]
        self.novel = [word for word in self.now if word.key not in keys(was)]
        self.plain = [w for w in self.novel if sort_of(w) in ("word", "name") and not w.has(*VERBS)]
        self.denied = any(claim.negated for claim in new) != any(claim.negated for claim in old)
        cues = [frozenset[str]().union(*(claim.cues for claim in note)) for note in (old, new)]
        reached = any(word.role == "to" and word.has("number") for word in self.novel)
        self.signalled = self.denied or reached or bool(cues[1] - cues[0])
        self.remeasured = bool(sorts(self.answer) & sorts(self.novel) & _MEASURES)
        self.verbs = keys(claim.verb for claim in old if claim.verb and not claim.copular)

    def keeps_the_subject(self, *, suspected: bool) -> bool:
        """It has enough of the question's words, or tells of a change to the earlier answer."""
        if not suspected:
            kept = len(self.subject) - len(self.missing)
            if self.signalled:
                return kept > max(1, len(self.missing))
            return kept > 1 and self.remeasured and not (self.missing or self.plain)
        nouns = [word for word in self.subject if not self._is_verb(word)] or self.subject
        kept = sum(word not in self.missing for word in nouns)
        if kept and 2 * kept >= len(nouns) + any_has(nouns, "head_first"):  # syllables are cheap
            return True
        named = [word for word in self.answer if self.denied or word.has("name", "opener")]
        if self.signalled and keys(named) & keys(self.now):  # "Sold the Skoda"
            return True
        on_topic = all(
            word.topics or word.has("attribute") or self._is_verb(word) for word in self.missing
        )
        return on_topic and any(
            one.hints & other.hints and (other.marked or other.bygone) and not other.about
            for one in self.old
            for other in self.new
        )

    def has_another_answer(self) -> bool:
        """A note with no number or time in it does not replace one, nor does any an event."""
        if self.denied:
            return True
        if not self.signalled and (not self.answer or all(claim.bygone for claim in self.old)):
            return False
        measures = sum(sort_of(word) in (*_MEASURES, "unit") for word in self.answer)
        if not measures:
            return bool(sorts(self.novel) - {"number", "unit"})
        return bool(
            sorts(self.novel) & _MEASURES or (self.novel and 2 * measures <= len(self.answer))
        )

    def is_told_apart(self) -> bool:
        """The question has a word of the earlier note for which the later has a rival."""
        if any_has(self.missing, "qualifier"):
            return True
        if sorts(self.missing) & sorts(self.novel) & {"name", *_MEASURES}:
            return True
        telling = [word for word in self.missing if not word.has(*_TYING)]
        if any(word.has("qualifier") and word in self.novel for c in self.new for word in c.about):
            return bool(self.missing) or len(self.subject) == 1
        if not self.signalled:  # with no sign of a change, only the way to say it may differ
            lacks = [word for word in self.lacks if not word.has("frame", "self", "passive")]
            acts = any(claim.verb in self.novel and not claim.copular for claim in self.new)
            if acts or not self.remeasured:
                return bool(lacks)
            others = self.plain or len(sorts(self.novel) - {"unit"}) > 1
            return bool(others) and not all(word.has(*VERBS, "attribute") for word in lacks)
        if any(c.has("negation") and c.verb and c.verb.key in self.verbs for c in self.new):
            return bool(telling and self.plain)  # it denies that of something else
        if any(word.has("many") for word in self.missing) and not self.denied:
            return not any(one.hints & other.hints for one in self.old for other in self.new)
        anchors = keys(self.subject) - keys(self.missing)
        nouns = [word for word in self.missing if not self._is_verb(word)]
        return bool(_places(nouns, self.was, anchors) & _places(self.plain, self.now, anchors))

    def _is_verb(self, word: Word) -> bool:
        return word.key in self.verbs or (word.has(*VERBS) and not word.role)


def _places(words: Sequence[Word], note: Sequence[Word], anchors: frozenset[str]) -> set[str]:
    """Where they stand: after "for" or "of", or beside a word that they narrow down."""
    places = {word.role for word in words if word.role in ("for", "of")}
    for one, other in pairwise(note):
        attached = one.phrase == other.phrase
        if other in words and one.key in anchors and (one.has("head_first") or not attached):
            places.add(f"{one.key} {'' if attached else other.role or 'is'} …")
        if one in words and other.key in anchors and attached and not one.has("head_first"):
            places.add(f"… {other.key}")
    return places


def _terms(word: Word) -> list[str]:
    return [word_terms(token)[0] for token in WORD.findall(word.text)]


def _is_among(word: Word, terms: set[str]) -> bool:
    """Of "tháng 6" it is the 6 that counts."""
    own = _terms(word)
    return not terms.isdisjoint([term for term in own if term[:1].isdigit()] or own)


def _content(note: Sequence[Claim]) -> list[Word]:
    return [word for claim in note for word in claim.about + claim.says if not word.has(*_GRAMMAR)]

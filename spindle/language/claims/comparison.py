"""From two notes to one verdict, trying the surest answers first."""

import re
from collections.abc import Sequence
from functools import lru_cache

from spindle.language.claims import verdicts
from spindle.language.claims.claim import Claim
from spindle.language.claims.lexicon import Reading
from spindle.language.claims.owners import have_other_owners, owners
from spindle.language.claims.parsing import claims_of
from spindle.language.claims.replacing import replacement
from spindle.language.claims.restating import extends, restates, spelled_alike
from spindle.language.claims.suspecting import may_replace, shared_words
from spindle.language.claims.verdicts import Verdict
from spindle.language.detect import FUNCTION_WORDS, is_vietnamese
from spindle.language.normalise import clean, fold, unaccented

_LONGEST_NOTE = 600  # characters; anything longer is a document, and makes too many claims to weigh
_MOST_CLAIMS = 3  # a note with more is talk, in which a shared word or two means nothing
_CODE = re.compile(r"\w[(\[][^)s]|[{}]|;$|==|=>|&&|\|\||^[ \t]+\S|```|\d[¹²³⁰-⁹]", re.MULTILINE)
_PUNCTUATION = re.compile(r"(?<!\bno)(?<![.,;:!…])[.,;:!…]++(?!\S)|[\"“”`]", re.IGNORECASE)
_EXACT = re.compile(r"\b(?:pass(?:word|phrase|code)|mat khau|key|token|secret|username|branch)\b")
# Enough to tell "Port cua server la 80", where most words are English, from English.
_VIETNAMESE_GRAMMAR = re.compile(r"\b(?:la|cua|khong|duoc|toi|doi|chuyen|dung|bay gio|luc|chay)\b")
_ENGLISH_GRAMMAR = FUNCTION_WORDS - {"a", "an", "in", "to", "do", "so", "no", "me", "my", "can"}


def compare(earlier: str, later: str) -> Verdict:
    """How a note stands to one that the same author wrote on an earlier day.

    "same" and "update" cost a memory its place, so they are given only when the rules are sure.
    """
    earlier, later = clean(earlier).strip(), clean(later).strip()
    if _is_code(earlier) or _is_code(later):
        return verdicts.SAME_WORDS if earlier == later else verdicts.SEPARATE
    if max(len(earlier), len(later)) > _LONGEST_NOTE:
        return verdicts.SAME_WORDS if _have_the_same_words(earlier, later) else verdicts.SEPARATE
    verdict = _by_claims(earlier, later)
    if verdict.relation == "same" and _differ_in_exact_case(earlier, later):
        return verdicts.NEW_VALUE
    if verdict.relation != "different" and owners(earlier) != owners(later):
        return verdicts.SEPARATE if have_other_owners(earlier, later) else verdicts.MAYBE_CHANGED
    return verdict


def _differ_in_exact_case(earlier: str, later: str) -> bool:
    """In a password, a path or a host's name, unless one writer never used a capital, or always."""
    if any(note.islower() or note.isupper() for note in (earlier, later)):
        return False
    first, second = (_PUNCTUATION.sub("", note).split()[1:] for note in (earlier, later))
    spelt = {word.lower(): word for word in first}
    recased = [word for word in second if word not in first and word.lower() in spelt]
    is_exact = _EXACT.search(fold(later)) is not None
    return any(is_exact or not word.replace("'", "").isalpha() for word in recased)


def _by_claims(earlier: str, later: str) -> Verdict:
    old, new = read(earlier, later)
    if _have_the_same_words(earlier, later):
        repeat = verdicts.SAME_WORDS
    elif old and len(old) == len(new) and all(map(restates, old, new)):
        repeat = verdicts.REWORDED
    else:
        return _weigh(old, new)
    return verdicts.ANOTHER_DAY if any(claim.has("passing") for claim in new) else repeat


def read(earlier: str, later: str) -> tuple[Sequence[Claim], Sequence[Claim]]:
    """The claims of each, with both read in one language and one spelling. Code makes none."""
    if _is_code(earlier) or _is_code(later):
        return (), ()
    reading = Reading(
        vietnamese=_is_vietnamese(earlier) or _is_vietnamese(later),
        accents=_has_accents(earlier) and _has_accents(later),
    )
    return claims_of(earlier, reading), claims_of(later, reading)


def _weigh(old: Sequence[Claim], new: Sequence[Claim]) -> Verdict:
    if not old or not new:
        return verdicts.SEPARATE
    if max(len(old), len(new)) > _MOST_CLAIMS:
        return _weigh_talk(old, new)
    repeated = [any(restates(claim, c) or extends(claim, c) for c in new) for claim in old]
    if all(repeated):
        return verdicts.MORE_DETAIL
    replaced = [_replacement_among(claim, new) for claim in old]
    changes = [
        change for change, kept in zip(replaced, repeated, strict=True) if change and not kept
    ]
    if changes and not _are_shuffled(old, new):
        covered = len(changes) + sum(repeated) == len(old)
        return changes[0] if covered else verdicts.PARTLY_CHANGED
    if all(any(restates(c, claim) or extends(claim, c) for c in old) for claim in new):
        return verdicts.LESS_DETAIL
    if any(may_replace(claim, later) for claim in old for later in new):
        return verdicts.MAYBE_CHANGED
    return verdicts.SEPARATE


def _are_shuffled(old: Sequence[Claim], new: Sequence[Claim]) -> bool:
    """ "In at 9 and out at 5" and "In at 5 and out at 9" have no new value between them."""
    before, after = ({word.key for claim in note for word in claim.words} for note in (old, new))
    return before == after


def _replacement_among(claim: Claim, new: Sequence[Claim]) -> Verdict | None:
    """A "too" or a "for now" anywhere in the later note leaves the earlier standing."""
    if any(later.has("also", "loose") for later in new):
        return None
    return next(filter(None, (replacement(claim, later) for later in new)), None)


def _weigh_talk(old: Sequence[Claim], new: Sequence[Claim]) -> Verdict:
    pairs = [(one, other) for one in old for other in new if not one.keys.isdisjoint(other.keys)]
    if all(any(restates(claim, later) for one, later in pairs if one is claim) for claim in old):
        return verdicts.MORE_DETAIL
    for claim, later in pairs:
        if replacement(claim, later):
            return verdicts.PARTLY_CHANGED
        if later.marked and len(shared_words(claim, later)) > 1 and may_replace(claim, later):
            return verdicts.MAYBE_CHANGED
    return verdicts.SEPARATE


def _have_the_same_words(earlier: str, later: str) -> bool:
    if not (_has_accents(earlier) and _has_accents(later)):
        earlier, later = unaccented(earlier), unaccented(later)
    first, second = (_PUNCTUATION.sub("", note).split() for note in (earlier, later))
    return len(first) == len(second) and all(
        one.casefold() == other.casefold() and spelled_alike(one, other)
        for one, other in zip(first, second, strict=True)
    )


@lru_cache(maxsize=2048)
def _has_accents(note: str) -> bool:
    return unaccented(note) != note


def _is_code(note: str) -> bool:
    """In code every character counts, and the order of its words says nothing of its meaning."""
    return _CODE.search(note) is not None


@lru_cache(maxsize=2048)
def _is_vietnamese(note: str) -> bool:
    if is_vietnamese(note):
        return True
    english = any(len(word) > 1 and word in _ENGLISH_GRAMMAR for word in note.lower().split())
    return not english and _VIETNAMESE_GRAMMAR.search(fold(note)) is not None

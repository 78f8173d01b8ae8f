"""Whether a claim says what another does: the same words, in an order that means the same."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise

from spindle.language.claims.claim import TIMES, VERBS, Claim, any_has, keys, lacking
from spindle.language.claims.lexicon import Word

_Pairs = list[tuple[Word, Word]]
_SIZES = ("kb", "mb", "gb", "tb")  # bits or bytes
_LONGEST = 40  # words in a claim whose order is worth working out


def restates(earlier: Claim, later: Claim) -> bool:
    if not _stand_alike(earlier, later) or len(earlier.keys ^ later.keys) > 1:
        return False
    if _is_passive(earlier) != _is_passive(later) and not earlier.has("trait"):
        passive, active = (earlier, later) if _is_passive(earlier) else (later, earlier)
        return _is_passive_of(passive, active)
    first, second = _essential(earlier, later), _essential(later, earlier)
    if Counter(word.key for word in first) != Counter(word.key for word in second):
        return False
    pairs = _paired(first, second)
    return (
        len(pairs) <= _LONGEST
        and _verbs_agree(earlier, later)
        and all(_is_one_word(*pair, verbs=(earlier.verb, later.verb)) for pair in pairs)
        and _binders_agree(first, second)
        and _roles_agree(first, second, loosely=earlier.has("trait"))
        and _order_is_harmless(first, second)
        and _sides_agree(earlier, later)
    )


def extends(earlier: Claim, later: Claim) -> bool:
    """Every word again and in order, of the same subject, and more besides."""
    if not _stand_alike(earlier, later) or not earlier.keys < later.keys or later.marked:
        return False
    if keys(earlier.about) != keys(later.about) or later.has("loose") or not earlier.says:
        return False
    if not _verbs_agree(earlier, later) or any_has(
        lacking(later.says, earlier.keys), "state", "modal"
    ):
        return False
    remaining = (word.key for word in later.says)
    return all(word.key in remaining for word in earlier.says)


def spelled_alike(first: str, second: str) -> bool:
    """Capitals tell "MB" from "Mb" and one password from another, if both writers used them."""
    if first == second or first.lower() != second.lower():
        return True
    careless = (first.islower() or second.islower()) and not first.startswith("-")
    return careless or (first.replace(" ", "").isalpha() and first.lower() not in _SIZES)


def _stand_alike(earlier: Claim, later: Claim) -> bool:
    return all(
        getattr(earlier, trait) == getattr(later, trait)
        for trait in ("tense", "doubtful", "negated")
    )


def _essential(claim: Claim, other: Claim) -> list[Word]:
    """Without what a restatement may leave out, and with "B and A" as "A and B"."""

    def optional(word: Word) -> bool:
        if word.has("now", "still") or word.key == "to":
            return True
        if word.has("auxiliary", "passive"):  # "is allergic" and "has an allergy"
            return claim.has("trait")
        return word is claim.words[0] and word.has("possessive") and other.words[0].has("definite")

    words = [word for word in claim.words if not optional(word)]
    if len(words) > 3 and words[-2].has("joiner") and not words[-1].has(*TIMES):
        before, first, joiner, second = words[-4:]
        if (before is claim.verb or before.phrase != first.phrase) and second.key < first.key:
            words[-3:] = second, joiner, first
    return words


def _paired(first: Sequence[Word], second: Sequence[Word]) -> _Pairs:
    """Each word with its counterpart. Repeated words are paired in the order that they come."""
    return list(zip(sorted(first, key=_identity), sorted(second, key=_identity), strict=True))


def _identity(word: Word) -> tuple[str, bool]:
    return word.key, word.has("possessive")


def _is_one_word(first: Word, second: Word, *, verbs: tuple[Word | None, ...]) -> bool:
    if not spelled_alike(first.text, second.text):
        return False
    if first.has("name", "opener") and second.has("name", "opener"):  # Robert is not Roberts
        lengths = len(first.text), len(second.text)
        abbreviated = first.text.isupper() or second.text.isupper() or bool(first.kinds)
        return abbreviated or lengths[0] == lengths[1]
    return first in verbs or second in verbs or first.has("past") == second.has("past")


def _verbs_agree(earlier: Claim, later: Claim) -> bool:
    """ "Ben is the owner of it" is "Ben owns it", and "Ben's owner is it" is not."""
    if earlier.copular == later.copular or earlier.has("trait"):
        return True
    if earlier.verb is None or later.verb is None:
        return True
    return earlier.verb.key == later.verb.key


def _binders_agree(first: Sequence[Word], second: Sequence[Word]) -> bool:
    """ "Only", "not" and "before" have the same word after them."""

    def bound(words: Sequence[Word]) -> list[tuple[str, str]]:
        return sorted((word.key, then.key) for word, then in pairwise(words) if word.has("binder"))

    return bound(first) == bound(second)


def _roles_agree(first: Sequence[Word], second: Sequence[Word], *, loosely: bool) -> bool:
    """The same owner, the same destination, the same place."""
    ours, theirs = ([w for w in words if not w.has(*TIMES)] for words in (first, second))
    for role in {word.role for word in ours} & {word.role for word in theirs} - {""}:
        one, other = (keys(w for w in words if w.role == role) for words in (ours, theirs))
        if not (one <= other or other <= one):
            return False
    unmoved = [word.key for word in ours] == [word.key for word in theirs]
    for word, counterpart in _paired(ours, theirs):
        roles = {word.role, counterpart.role}
        if len(roles) == 1 or "of" in roles or loosely or roles == {"", "to"}:
            continue
        # A phrase that is moved to the front has no clear end, so only its absence is forgiven.
        if unmoved or "" not in roles:
            return False
    return True


def _order_is_harmless(first: Sequence[Word], second: Sequence[Word]) -> bool:
    """Whole phrases may move. Words may not trade places, within a phrase or around another."""
    if any(_keys_tagged(first, time) != _keys_tagged(second, time) for time in TIMES):
        return False
    ours, theirs = ([w for w in ws if not w.has("adverb", *TIMES)] for ws in (first, second))
    by_key = (sorted(range(len(ws)), key=lambda i: _identity(ws[i])) for ws in (ours, theirs))
    moves = sorted(zip(*by_key, strict=False))
    crossed = [(one, other) for one, other in combinations(moves, 2) if one[1] > other[1]]
    if {one for one, _ in crossed} & {other for _, other in crossed}:
        return False
    return not any(
        ours[one[0]].phrase == ours[other[0]].phrase
        and theirs[one[1]].phrase == theirs[other[1]].phrase
        for one, other in crossed
    )


def _keys_tagged(words: Sequence[Word], tag: str) -> list[str]:
    return [word.key for word in words if word.has(tag)]


def _sides_agree(earlier: Claim, later: Claim) -> bool:
    """ "The server in Paris calls it" is not "The server calls it in Paris"."""
    if earlier.copular or later.copular or earlier.verb is None or later.verb is None:
        return True
    if any(claim.words[0].phrase for claim in (earlier, later)):  # it opens with "In …"
        return True
    one, other = (keys(w for w in claim.about if not w.has(*TIMES)) for claim in (earlier, later))
    return one == other or earlier.words[0].has(*TIMES) or later.words[0].has(*TIMES)


def _is_passive(claim: Claim) -> bool:
    return claim.has("passive") or (claim.copular and claim.verb_is("past"))


def _is_passive_of(passive: Claim, active: Claim) -> bool:
    """Turned round, it is the other word for word. An unnamed doer can only be "we"."""
    words = list(passive.words)
    if passive.has("passive"):  # object, "được", doer, verb
        mark = next(i for i, word in enumerate(words) if word.has("passive"))
        verb = next((i for i in range(mark + 1, len(words)) if words[i].has(*VERBS)), mark)
        turned = [*words[mark + 1 : verb + 1], *words[:mark], *words[verb + 1 :]]
        named = verb > mark + 1
    else:
        verb = next(i for i, word in enumerate(words) if word is passive.verb)
        doer = [word for word in words if word.role == "by" and not word.has("by")]
        rest = [word for word in words[verb + 1 :] if word.role != "by"]
        turned = [*doer, *words[len(passive.subject) : verb + 1], *passive.subject, *rest]
        named = bool(doer) and not any_has(doer, *TIMES)
    expected = [word.key for word in turned] if named else ["we", *(w.key for w in turned)]
    return expected == [word.key for word in active.words]

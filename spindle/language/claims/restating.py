"""Whether a claim says what another does, judged by what does not differ between them.

Every content word and value has its counterpart, so only the frame around them may change, and
nobody has taken another's part.
"""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise

from spindle.language.claims.claim import TIMES, VERBS, Claim, any_has, keys, lacking
from spindle.language.claims.lexicon import Word

_SIZES = ("kb", "mb", "gb", "tb")  # bits or bytes
_LONGEST = 40  # words in a claim whose order is worth working out
_FRAME = ("frame", "now", "still", "passive", "to", "by")
_SUPPORTS = ("support_verb", "support_noun", "self", "deictic", "means", "universal", "cycle")
_PERSONS = ("name", "opener", "qualifier")
_DOER = re.compile(r"[eo]rs?$")


def restates(earlier: Claim, later: Claim) -> bool:
    if not _stand_alike(earlier, later) or max(len(earlier.words), len(later.words)) > _LONGEST:
        return False
    first, second = _essential(earlier, later), _essential(later, earlier)
    if not first or sorted(w.root for w in first) != sorted(w.root for w in second):
        return False
    pairs = _paired(first, second)
    pivots = _pivots(earlier, later)
    reframed = keys(earlier.words) != keys(later.words) or bool(pivots)
    return (
        _frames_agree(earlier, later)
        and all(_is_one_word(*pair, verbs=(earlier.verb, later.verb)) for pair in pairs)
        and _bound(first) == _bound(second)
        and _roles_agree(first, second, reframed=reframed)
        and _order_is_harmless(first, second, pivots)
        and _sides_agree(earlier, later)
        and not (_turns_the_tables(earlier, later) or _turns_the_tables(later, earlier))
    )


def extends(earlier: Claim, later: Claim) -> bool:
    """Every word again and in order, of the same subject, and more besides."""
    if not _stand_alike(earlier, later) or not earlier.keys < later.keys or later.marked:
        return False
    if keys(earlier.about) != keys(later.about) or later.has("loose") or not earlier.says:
        return False
    if _turns_the_tables(earlier, later) or _turns_the_tables(later, earlier):
        return False
    remaining = (word.key for word in later.says)
    added = lacking(later.says, earlier.keys)
    return all(w.key in remaining for w in earlier.says) and not any_has(added, "state", "modal")


def spelled_alike(first: str, second: str) -> bool:
    """Capitals tell "MB" from "Mb" and one password from another, if both writers used them."""
    if first == second or first.lower() != second.lower():
        return True
    careless = (first.islower() or second.islower()) and not first.startswith("-")
    return careless or (first.replace(" ", "").isalpha() and first.lower() not in _SIZES)


def _stand_alike(earlier: Claim, later: Claim) -> bool:
    if (earlier.doubtful, earlier.negated) != (later.doubtful, later.negated):
        return False
    tenses = {earlier.tense, later.tense}
    # "It is written in Go" is what "We wrote it in Go" has left behind.
    lasting = any(
        c.tense == "present" and c.passive and c.verb_is("make") for c in (earlier, later)
    )
    return len(tenses) == 1 or tenses == {"past", "perfect"} or (lasting and "past" in tenses)


def _essential(claim: Claim, other: Claim) -> list[Word]:
    """Without its frame, and with "B and A" as "A and B"."""
    spare = [word for word in _unmatched(claim, other) if word.has(*_SUPPORTS)]
    words = [word for word in claim.words if not word.has(*_FRAME) and word not in spare]
    if len(words) > 3 and words[-2].has("joiner") and not words[-1].has(*TIMES):
        before, first, joiner, second = words[-4:]
        if (before is claim.verb or before.phrase != first.phrase) and second.key < first.key:
            words[-3:] = second, joiner, first
    return words


def _unmatched(claim: Claim, other: Claim) -> list[Word]:
    known = set(map(_identity, other.words))
    return [word for word in claim.words if _identity(word) not in known]


def _frames_agree(earlier: Claim, later: Claim) -> bool:
    """A supporting word may come or go, but not give way to another of its sort."""
    ours, theirs = _unmatched(earlier, later), _unmatched(later, earlier)
    for sort in ("doing", "support_noun", "self", "deictic", "means", "cycle"):
        was, now = (keys(w for w in words if w.has(sort)) for words in (ours, theirs))
        if was and now and was != now:
            return False
    for unmatched, other in ((ours, later), (theirs, earlier)):
        # To have a doctor is not to be one, nor is to live in Rome to be there.
        personal = not other.about or (len(other.about) == 1 and other.about[0].has(*_PERSONS))
        stative = other.copular and not other.passive and not other.has("trait", "frame", "deictic")
        if (
            any_has(unmatched, "support_verb")
            and stative
            and (personal or other.verb_is("indefinite"))
        ):
            return False
        # "Every" and "weekly" add nothing only to what is a rule already.
        general = other.tense == "present" and not other.negated
        plural = any(word.text.endswith("s") and word is not other.verb for word in other.words)
        if any_has(unmatched, "universal") and not (general and (plural or other.has(*TIMES))):
            return False
        if any_has(unmatched, "cycle") and not (general and other.has("clock", "day")):
            return False
    return True


def _paired(first: Sequence[Word], second: Sequence[Word]) -> list[tuple[Word, Word]]:
    """Each word with its counterpart. Repeated words are paired in the order that they come."""
    return list(zip(sorted(first, key=_identity), sorted(second, key=_identity), strict=False))


def _identity(word: Word) -> tuple[str, bool]:
    return word.root, word.has("possessive")


def _is_one_word(first: Word, second: Word, *, verbs: tuple[Word | None, ...]) -> bool:
    if not spelled_alike(first.text, second.text):
        return False
    if first.has("name", "opener") and second.has("name", "opener"):  # Robert is not Roberts
        abbreviated = (
            first.text.isupper() or second.text.isupper() or bool(first.kinds) or first.has(*TIMES)
        )
        return abbreviated or len(first.text) == len(second.text)
    if first.key != second.key:  # a noun may stand for its verb, but "import" is no "importer"
        return (first in verbs) != (second in verbs) or any_has((first, second), "past", *VERBS)
    return first in verbs or second in verbs or first.has("past") == second.has("past")


def _bound(words: Sequence[Word]) -> list[tuple[str, str]]:
    """What "only", "not" and "before" are said of."""
    pairs = pairwise(word for word in words if not word.has("means"))
    return sorted((word.root, then.root) for word, then in pairs if word.has("binder"))


def _roles_agree(first: Sequence[Word], second: Sequence[Word], *, reframed: bool) -> bool:
    """The same owner, the same destination, the same place."""
    ours, theirs = ([w for w in words if not w.has(*TIMES)] for words in (first, second))
    for role in {word.role for word in ours} & {word.role for word in theirs} - {""}:
        one, other = ({w.root for w in words if w.role == role} for words in (ours, theirs))
        if not (one <= other or other <= one):
            return False
    moved = [word.root for word in ours] != [word.root for word in theirs]
    for word, counterpart in _paired(ours, theirs):
        roles = {word.role, counterpart.role}
        if len(roles) == 1 or "of" in roles or roles == {"", "to"}:
            continue
        # A new frame may do without a preposition, but not put another in its place.
        if not (moved or reframed) or not (roles & {"", "aside"}):
            return False
    return True


def _pivots(earlier: Claim, later: Claim) -> set[str]:
    """The verb, if one claim has it in the passive or as a noun. Others may then pass round it."""
    if (earlier.passive, earlier.copular) == (later.passive, later.copular):
        return set()
    verbs = (claim.verb for claim in (earlier, later) if claim.passive == claim.copular)
    return {verb.root for verb in verbs if verb}


def _order_is_harmless(first: Sequence[Word], second: Sequence[Word], pivots: set[str]) -> bool:
    """Whole phrases may move. Words may not trade places, within a phrase or around another."""
    for sort in ("number", *TIMES):
        if [w.key for w in first if w.has(sort)] != [w.key for w in second if w.has(sort)]:
            return False
    ours, theirs = (
        [
            w
            for w in words
            if not w.has("adverb", "modal", "negation", "means", "support_noun", *TIMES)
        ]
        for words in ([w for w in each if w.root not in pivots] for each in (first, second))
    )
    by_root = (sorted(range(len(ws)), key=lambda i: _identity(ws[i])) for ws in (ours, theirs))
    moves = sorted(zip(*by_root, strict=False))
    crossed = [(one, other) for one, other in combinations(moves, 2) if one[1] > other[1]]
    if {one for one, _ in crossed} & {other for _, other in crossed}:
        return False
    return not any(
        ours[one[0]].phrase == ours[other[0]].phrase
        and theirs[one[1]].phrase == theirs[other[1]].phrase
        for one, other in crossed
    )


def _sides_agree(earlier: Claim, later: Claim) -> bool:
    """ "The server in Paris calls it" is not "The server calls it in Paris"."""
    if not (earlier.verb and later.verb and earlier.verb.root == later.verb.root):
        return True
    for claim in (earlier, later):
        if claim.copular or claim.passive or claim.words[0].phrase or claim.words[0].has(*TIMES):
            return True
    one, other = ([w for w in c.about if not w.has("frame", *TIMES)] for c in (earlier, later))
    return keys(one) == keys(other)


def _turns_the_tables(one: Claim, other: Claim) -> bool:
    """Who acts in the other is acted on in this one: "Ada pays Ben", but "Ada is paid by Ben" or
    "Ada's payer is Ben"."""
    doers = {w.root for w in other.words if w.role == "by"} if other.passive else set()
    if not other.passive and not other.copular:
        doers = {word.root for word in other.about} or {w.root for w in other.words[:1]}
    ours, theirs = (any(w.role == "of" and w.root in doers for w in c.words) for c in (one, other))
    names_a_post = any(w.has("holder") or _DOER.search(w.text) for w in one.words)
    if one.copular and names_a_post and ours and not theirs:
        return True
    if not one.passive or other.passive or one.verb is None:
        return False
    patient, rest = (
        [word.root for word in words if word.role != "place" and not word.has("frame", *TIMES)]
        for words in (one.subject, other.words)
    )
    if rest[: len(patient)] != patient:
        return False
    if one.has("passive"):  # "được" and "bị" are optional where nobody else could be acting
        after = [word for word in one.says if word is not one.verb]
        moved = rest[len(patient) :][:1] != [one.verb.root]
        acts = moved or any(word.has("name", "number") and not word.role for word in after)
        return acts or (one.verb_is("verb") and not (after and after[0].role))
    restyled = other.verb is not None and other.verb.root != one.verb.root
    restyled = restyled or one.has("trait")  # "scared" and "afraid"
    return one.has("by") or not (restyled and (other.copular or other.verb_is("support_verb")))

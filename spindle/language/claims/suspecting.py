"""Whether a claim may take another's place. A wrong yes only links two notes."""

from collections.abc import Sequence
from itertools import pairwise

from spindle.language.claims.claim import TIME_SORTS, Claim, any_has, keys, lacking, sorts
from spindle.language.claims.lexicon import Word

_IDENTIFYING = ("name", "number", "literal", "qualifier")
_ROOT = 5  # letters


def may_replace(earlier: Claim, later: Claim) -> bool:
    if leaves_it_standing(earlier, later):
        return False
    signalled = bool(later.cues - earlier.cues) or later.marked or later.negated != earlier.negated
    if not signalled and later.bygone and not _is_news(earlier, later):
        return False
    if _are_told_apart(earlier, later) or _have_other_subjects(earlier, later):
        return False
    shared = shared_words(earlier, later)
    if signalled:
        related = shared or _themes(earlier.words) & _themes(later.words)
        return bool(related or earlier.hints & later.hints) or _may_be_a_switch(earlier, later)
    old, new = lacking(earlier.says, later.keys), lacking(later.says, earlier.keys)
    if _trade_places(earlier, later):
        return False
    if sorts(old) & sorts(new) & {"number", *TIME_SORTS}:
        return bool(shared or earlier.hints & later.hints)
    if _adds_to_a_list(earlier, later):
        return False
    alike = "name" in sorts(old) & sorts(new) or any_has(shared, "attribute", "setting")
    same_frame = bool(keys(shared) - keys(earlier.about)) or (earlier.copular and later.copular)
    return bool(earlier.hints & later.hints) or (bool(shared) and (alike or same_frame))


def shared_words(earlier: Claim, later: Claim) -> list[Word]:
    return [
        word
        for word in earlier.about + earlier.says
        if word.key in later.keys and not word.has("binder", "modal")
    ]


def leaves_it_standing(earlier: Claim, later: Claim) -> bool:
    """It only asks or wishes, adds one more, or says that there was no change."""
    moving = later.verb_is("change", "end")
    return (
        (later.doubtful and not earlier.doubtful and not later.has("reported"))
        or (later.has("also") and not moving)
        or (moving and later.has("negation"))
        or (moving and later.has("modal") and not earlier.has("modal"))
    )


def _trade_places(earlier: Claim, later: Claim) -> bool:
    """ "Ada pays Ben" and "Ben pays Cy"."""
    moved = keys(later.about) & keys(earlier.says) - keys(earlier.about)
    return bool(moved) and _have_one_verb(earlier, later) and not (earlier.copular or later.copular)


def _is_news(earlier: Claim, later: Claim) -> bool:
    """An event that may have changed a standing fact: "I joined Hooli"."""
    if earlier.bygone or later.has("loose") or _have_one_verb(earlier, later):
        return False
    return bool(earlier.hints & later.hints or shared_words(earlier, later))


def _are_told_apart(earlier: Claim, later: Claim) -> bool:
    """Each has its own environment, relative, year or ticket."""

    def distinguished(claim: Claim, other: Claim) -> bool:
        return any(
            word.key not in other.keys
            and (
                (word.has("qualifier") and not word.has("state"))
                or (word.has("number") and before.has("label"))
                or (word.has("year") and before.has("number", "unit"))
            )
            for before, word in pairwise(claim.words[:1] + claim.words)
        )

    return distinguished(earlier, later) and distinguished(later, earlier) and not later.changed


def _have_other_subjects(earlier: Claim, later: Claim) -> bool:
    ours, theirs = lacking(earlier.about, later.keys), lacking(later.about, earlier.keys)
    if earlier.verb is None or later.verb is None:
        return False
    if ours and theirs:
        if earlier.has("holder") and keys(earlier.says) & keys(later.says):
            return bool(keys(earlier.about) & keys(later.about))
        if any_has(ours, *_IDENTIFYING) and any_has(theirs, *_IDENTIFYING):
            return True
        related = keys(earlier.about) & keys(later.about) or _themes(ours) & _themes(theirs)
        return not (related and later.marked)
    # The writer on one side, and somebody else on the other.
    other, speaker = (ours, later) if ours else (theirs, earlier)
    person = any_has(other, "qualifier", "name") or any(
        word.has("opener") and not word.kinds for word in other
    )
    alone = not speaker.about and any(word.key == "i" for word in speaker.subject)
    return person and alone and len(shared_words(earlier, later)) < 3


def _themes(words: Sequence[Word]) -> set[str]:
    """Their topics, and roots loose enough to join "therapy" and "therapist"."""
    roots = {word.key[:_ROOT] for word in words if len(word.key) > _ROOT and word.key.isalpha()}
    return roots.union(*(word.topics for word in words))


def _may_be_a_switch(earlier: Claim, later: Claim) -> bool:
    """ "We use Jest", then "We switched to Vitest": nothing shared but the shape."""
    values = sorts(earlier.says) & sorts(later.says) - {"word", "unit"}
    if _have_one_verb(earlier, later):
        return True
    return not later.about and bool(values) and not earlier.verb_is("many")


def _have_one_verb(earlier: Claim, later: Claim) -> bool:
    return (
        earlier.verb is not None and later.verb is not None and earlier.verb.key == later.verb.key
    )


def _adds_to_a_list(earlier: Claim, later: Claim) -> bool:
    """One speaks several languages and uses many tools, but seldom two of a kind."""
    if not _have_one_verb(earlier, later):
        return False
    if earlier.verb_is("many"):
        return True
    purpose = keys(earlier.says[1:]) & keys(later.says)
    return earlier.verb_is("light") and not purpose and not earlier.hints & later.hints

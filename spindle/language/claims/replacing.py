"""Whether a claim surely takes another's place.

Either it says that the same thing has changed or ended, or it repeats the earlier claim with one
new value where there is room for only one. Anything less plain is left to `suspecting`.
"""

from collections.abc import Sequence

from spindle.language.claims import verdicts
from spindle.language.claims.claim import TIME_SORTS, TIMES, Claim, any_has, keys, lacking, sorts
from spindle.language.claims.lexicon import Word
from spindle.language.claims.verdicts import Verdict


def replacement(earlier: Claim, later: Claim) -> Verdict | None:
    if not _both_state_facts(earlier, later):
        return None
    if _has_new_holder(earlier, later):
        return verdicts.NEW_HOLDER
    if not _share_subject(earlier, later):
        return None
    if earlier.negated != later.negated and not later.changed:
        if [word.key for word in earlier.says] == [word.key for word in later.says]:
            return verdicts.ENDED if later.negated and later.marked else verdicts.OPPOSITE
        return verdicts.ENDED if later.negated and _has_ended(earlier, later) else None
    affirmed = not (earlier.negated or later.negated)
    return verdicts.NEW_VALUE if affirmed and _has_new_value(earlier, later) else None


def _both_state_facts(earlier: Claim, later: Claim) -> bool:
    for claim in (earlier, later):
        if claim.doubtful or claim.bygone or claim.verb is None or claim.has("loose", "also"):
            return False
        if any_has(claim.subject, "indefinite") or (claim.has("pointer") and not claim.about):
            return False
    modals = [keys(word for word in claim.words if word.has("modal")) for claim in (earlier, later)]
    return (
        modals[0] == modals[1]
        and not earlier.has("joiner", "passing")
        and not later.has("passing")
        and (later.tense != "future" or earlier.tense == "future")
    )


def _share_subject(earlier: Claim, later: Claim) -> bool:
    speakers = [keys(w for w in claim.subject if w.has("self")) for claim in (earlier, later)]
    if all(speakers) and speakers[0] != speakers[1]:
        return False
    if not (later.changed or later.stopped):
        return keys(earlier.about) == keys(later.about)
    # "We moved the standup" has the earlier subject as its object.
    return keys(later.about) <= keys(earlier.about) and not lacking(earlier.about, later.keys)


def _has_new_holder(earlier: Claim, later: Claim) -> bool:
    """ "Ada is the lead", then "Ben is the lead"."""
    for claim in (earlier, later):
        names = [word for word in claim.about if not word.has("light")]
        if not names or not all(word.has("name", "opener") for word in names) or claim.negated:
            return False
        if not (claim.copular and claim.verb_is("definite", "possessive")):
            return False
    same_post = keys(earlier.says) == keys(later.says) and any_has(earlier.says, "holder")
    return same_post and keys(earlier.about).isdisjoint(keys(later.about))


def _has_ended(earlier: Claim, later: Claim) -> bool:
    """ "I no longer play chess" ends "I play chess at noon", and not the other way round."""
    if later.stopped == later.has("negation", "ended") or not later.marked:
        return False
    ended = [word for word in later.says if word.key not in keys(earlier.about)]
    if later.verb_is("vague") and not any_has(ended, "name"):  # "I left the car"
        return False
    if not ended:  # "The demo was cancelled"
        return bool(earlier.about) and all(w.has("dated", *TIMES) for w in earlier.says)
    remaining = (word.key for word in earlier.says)
    if not all(word.key in remaining for word in ended):
        return False
    # What is left is a verb that ties to the ended thing, and its whens and wheres.
    last = max(word.phrase for word in earlier.says if word.key in keys(ended))
    return all(
        word.has("binder", *TIMES)
        or (word is earlier.verb and word.has("tie"))
        or (word.role and word.phrase > last)
        for word in lacking(earlier.says, keys(ended))
    )


def _has_new_value(earlier: Claim, later: Claim) -> bool:
    former = [w for w in later.says if w.role == "instead" or (later.changed and w.role == "from")]
    said = [word for word in later.says if word not in former]
    old, new = lacking(earlier.says, keys(said) | keys(later.about)), lacking(said, earlier.keys)
    if later.changed and earlier.verb_is("measure", "dated", "home"):  # "is due", "was moved"
        old = [word for word in old if word is not earlier.verb]
    if lacking(former, keys(old)) or not _are_rivals(old, new):
        return False
    if not (_is_outcome(earlier, old) and _is_outcome(later, new)):
        return False
    lead = earlier.says[: earlier.says.index(old[0])]
    if any_has(lead, "label", "number") or earlier.verb_is("many"):
        return False
    if later.changed:
        return sorts(old) <= {"number", *TIME_SORTS} or _holds_one(earlier, old, new)
    same_frame = keys(earlier.says) - keys(old) == keys(said) - keys(new)
    if not same_frame or _lead_in(old[0]) != _lead_in(new[0]):
        return False
    if later.marked and (sorts(old) <= {"number", *TIME_SORTS} or _kinds(old) & _kinds(new)):
        return True
    plain = all(word.has("light", "binder", "single", "measure", "dated") for word in lead)
    return plain and _holds_one(earlier, old, new)


def _are_rivals(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """One value each, of one sort. Where two things differ, one says what the other is of."""
    for values in (old, new):
        phrases = {word.phrase for word in values}
        if len(phrases) != 1 or sum(word.has("number") for word in values) > 1:
            return False
    was, now = _kinds(old), _kinds(new)
    # A city lies in a country, and "French" is not a person.
    akin = bool(was & now) or not ((was and now) or (was | now) & {"country", "tongue"})
    return akin and sorts(old) == sorts(new) and "unit" not in sorts(old)


def _is_outcome(claim: Claim, values: Sequence[Word]) -> bool:
    """ "Rose to 5" leaves a value behind. "Rose 5%" and "changed the oil in May" are events."""
    if not claim.changed or claim.verb_is("become") or values[0].role == "to":
        return True
    return any_has(claim.predicate, "to") and values[0].role == "place" and claim.verb_is("move")


def _lead_in(value: Word) -> tuple[str, bool]:
    """ "Is a Dell", "is Ubuntu" and "is in Berlin" answer three questions."""
    role = "" if value.role == "place" and value.has(*TIMES) else value.role  # "(on) Monday"
    return role, value.has("indefinite")


def _holds_one(claim: Claim, old: Sequence[Word], new: Sequence[Word]) -> bool:
    """Its verb or its subject leaves room for one such value: "lives in", "the port is"."""
    sort = sorts(old)
    if claim.verb_is("home"):  # one can also move to Linux
        return sort == {"name"} and _kinds(new) <= {"city", "country", "cloud"}
    if sort <= TIME_SORTS:  # "We are shut on 1 May" leaves room for more
        return bool(claim.about) and claim.has("dated") and not claim.has("indefinite")
    if not claim.copular or any_has(claim.about, "many"):
        return sort == {"number"} and bool(claim.about) and claim.verb_is("amount")
    if all(word.has("state") for word in (*old, *new)):
        return bool(_kinds(old) & _kinds(new)) and any_has(claim.about, "setting")
    if "word" in sort:
        single = len(old) == len(new) == 1 and not old[0].role
        described = any_has((*old, *new), "judgement", "state", "past", "qualifier")
        return single and not described and any_has(claim.about, "setting")
    return any_has(claim.about, "attribute", "setting")


def _kinds(words: Sequence[Word]) -> set[str]:
    return {kind for word in words for kind in word.kinds}

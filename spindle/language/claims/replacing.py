"""Whether a claim surely takes another's place. A rule says no unless all its signs are in."""

from collections.abc import Sequence
from dataclasses import replace

from spindle.language.claims import verdicts
from spindle.language.claims.claim import TIME_SORTS, TIMES, Claim, any_has, keys, lacking, sort_of
from spindle.language.claims.lexicon import Word
from spindle.language.claims.verdicts import Verdict

_NESTING = {"country", "tongue"}  # a city lies in a country, and "French" is not a person


def replacement(earlier: Claim, later: Claim) -> Verdict | None:
    if not _both_state_facts(earlier, later):
        return None
    if _has_new_holder(earlier, later):
        return verdicts.NEW_HOLDER
    if _opens_with_its_value(earlier) != _opens_with_its_value(later):
        earlier, later = (_turned(c) if _opens_with_its_value(c) else c for c in (earlier, later))
    if not _share_subject(earlier, later):
        return None
    if earlier.negated:
        opposite = not later.negated and _content(earlier) == _content(later)
        return verdicts.OPPOSITE if opposite and not later.changed else None
    if later.negated:
        if later.changed or not _is_denied(earlier, later):
            return None
        return verdicts.ENDED if later.marked else verdicts.OPPOSITE
    return verdicts.NEW_VALUE if _has_new_value(earlier, later) else None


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
        and (later.tense != "future" or earlier.tense == "future")
    )


def _opens_with_its_value(claim: Claim) -> bool:
    """ "Ada is my manager", which is "My manager is Ada"."""
    unique = claim.copular and any_has(claim.predicate, "definite", "self")
    return unique and _is_about_a_name(claim) and any_has(claim.says, "holder", "setting")


def _is_about_a_name(claim: Claim) -> bool:
    names = [word for word in claim.about if not word.has("light")]
    return bool(names) and all(word.has("name", "opener") for word in names)


def _turned(claim: Claim) -> Claim:
    value = tuple(word.tagged("name") for word in claim.subject)
    return replace(claim, subject=claim.predicate, predicate=value, verb=value[0])


def _share_subject(earlier: Claim, later: Claim) -> bool:
    speakers = [keys(w for w in claim.subject if w.has("self")) for claim in (earlier, later)]
    if all(speakers) and speakers[0] != speakers[1] and not later.changed:
        return False
    # "The price" and "the date" may be left out of a note that tells of a change, but not swapped.
    unmatched = keys(earlier.about) - later.keys, keys(later.about) - earlier.keys
    if all(unmatched) or (any(unmatched) and not later.marked):
        return False
    # "We moved the standup" has the earlier subject as its object.
    reported = later.changed or later.stopped or later.copular
    if lacking(earlier.about, later.keys if reported else keys(later.about)):
        return False
    strangers = lacking(later.about, keys(earlier.about))
    return all(word.key in earlier.keys and word.has("attribute", "setting") for word in strangers)


def _content(claim: Claim) -> list[str]:
    return [word.key for word in claim.about + claim.says]


def _has_new_holder(earlier: Claim, later: Claim) -> bool:
    """ "Ada is the lead", then "Ben is the lead" or "Ben took over"."""
    if earlier.negated or later.negated or keys(earlier.about) & keys(later.about):
        return False
    if not (_is_about_a_name(earlier) and _is_about_a_name(later)):
        return False
    if not any_has(earlier.says, "holder", "setting"):
        return False
    if earlier.has("indefinite") or later.has("indefinite"):
        return False
    if later.changed and later.verb_is("replace"):
        post = lacking(earlier.says, later.keys)
        return all(word.has("holder") for word in post) and not lacking(later.says, earlier.keys)
    unique = earlier.copular and any_has(earlier.predicate[:1], "definite", "possessive")
    return keys(earlier.says) == keys(later.says) and (
        unique or (later.marked and len(later.says) > 1)
    )


def _is_denied(earlier: Claim, later: Claim) -> bool:
    """ "I no longer play chess" ends "I play chess at noon", and not the other way round."""
    if later.stopped and later.has("negation", "ended"):
        return False
    denied = [word for word in later.says if word.key not in keys(earlier.about)]
    if not denied:  # "The demo was cancelled"
        return later.stopped and not later.verb_is("vague") and _is_appointment(earlier)
    if later.verb_is("vague") and not any_has(denied, "name"):  # "I left the car"
        return False
    remaining = (word.key for word in earlier.says)
    return all(word.key in remaining for word in denied) and _rests_on(earlier, denied)


def _is_appointment(claim: Claim) -> bool:
    times = all(word.has("dated", *TIMES) for word in claim.says)
    return times and claim.copular and bool(claim.about)


def _rests_on(claim: Claim, gone: Sequence[Word], kept: frozenset[str] = frozenset()) -> bool:
    """Without these words it has only a verb that ties to them, and its whens and wheres."""
    gone_keys = keys(gone)
    phrases = {word.phrase for word in claim.says if word.key in gone_keys}
    return all(
        word.has("binder", *TIMES)
        or (word is claim.verb and word.has("tie"))
        or (word.role and word.phrase > min(phrases) and word.phrase not in phrases)
        for word in lacking(claim.says, gone_keys | kept)
    )


def _has_new_value(earlier: Claim, later: Claim) -> bool:
    former = _former_value(later)
    said = [word for word in later.says if word not in former]
    if lacking(former, keys(earlier.says)):
        return False
    old, new = lacking(earlier.says, keys(said) | keys(later.about)), lacking(said, earlier.keys)
    if not old or not new or not _is_one_stretch(new):
        return False
    if not (_is_outcome(earlier, old) and _is_outcome(later, new)):
        return False
    if _has_moved(earlier, later, old, new):
        return True
    if later.changed and earlier.verb_is("measure", "dated", "home") and sort_of(new[0]) != "name":
        old = [word for word in old if word is not earlier.verb] or old  # "is due", "was moved"
    if former and keys(former) <= keys(earlier.says) and _rests_on(earlier, former, keys(said)):
        return True
    return _is_one_stretch(old) and _fills_the_same_slot(earlier, later, old, new)


def _former_value(claim: Claim) -> list[Word]:
    """What it names as given up: "from X", "instead of X", "replaced X with"."""
    roles = {"instead", "from"} if claim.changed else {"instead"}
    if claim.changed and claim.verb_is("replace") and any(w.role == "aside" for w in claim.says):
        roles.add("")
    return [word for word in claim.says if word.role in roles]


def _is_one_stretch(values: Sequence[Word]) -> bool:
    """Where two things differ ("5 in 2024", "6 in 2025"), one says what the other is of."""
    phrases = {word.phrase for word in values if not word.has("binder")}
    return len(phrases) == 1 or all(word.has(*TIMES) for word in values)


def _is_outcome(claim: Claim, values: Sequence[Word]) -> bool:
    """ "Rose to 5" leaves a value behind. "Rose 5%" and "changed the oil in May" are events."""
    if not claim.changed or claim.verb_is("become"):
        return True
    return any(word.role == "to" for word in values) or (
        any(word.has("to") for word in claim.predicate) and values[0].role in ("place", "aside")
    )


def _has_moved(earlier: Claim, later: Claim, old: list[Word], new: list[Word]) -> bool:
    """ "Lives in Leeds", then "moved to York", where the verbs differ as well as the places."""
    if not (later.changed and later.verb_is("move") and earlier.verb_is("home")):
        return False
    places = [word for word in old if word is not earlier.verb]
    named = all(sort_of(word) == "name" for word in places + new)
    if not (places and named and new[0].role in ("to", "place")):
        return False
    # One can also move to Linux.
    hosted = earlier.verb_is("attribute")
    return _are_rivals(places, new) and (hosted or _kinds(new) <= {"city", "country"})


def _fills_the_same_slot(earlier: Claim, later: Claim, old: list[Word], new: list[Word]) -> bool:
    was, now = {sort_of(word) for word in old}, {sort_of(word) for word in new}
    if not later.changed and _lead_in(old[0]) != _lead_in(new[0]):
        return False
    if not later.marked and keys(earlier.says) - keys(old) != keys(later.says) - keys(new):
        return False  # with no sign of a change, all but the value must be as it was
    if was <= TIME_SORTS and now <= TIME_SORTS | {"number"}:
        return _is_rescheduled(earlier, later, was, now)
    if "number" in was & now and was | now <= {"number", "unit"}:
        return _is_remeasured(earlier, later, old, new)
    if _names_an_attribute(earlier) and "name" in was & now and was | now <= {"name", "number"}:
        return _are_rivals(old, new) and _frame(earlier, old, "attribute", "setting", "name")
    if was == now == {"name"}:
        return _are_rivals(old, new) and _is_renamed(earlier, later, old, new)
    return was | now <= {"word", "name", "number"} and _is_reset(earlier, old, new)


def _lead_in(value: Word) -> tuple[str, bool]:
    """ "Is a Dell", "is Ubuntu" and "is in Berlin" answer three questions."""
    role = "" if value.role == "place" and value.has(*TIMES) else value.role  # "(on) Monday"
    return role, value.has("indefinite")


def _frame(claim: Claim, values: Sequence[Word], *tags: str) -> bool:
    """Between the subject and the value stand only words with these tags, or light ones."""
    lead = claim.says[: claim.says.index(values[0])]
    return all(word.has("light", "binder", "modal", *tags) for word in lead)


def _names_an_attribute(claim: Claim) -> bool:
    """ "The port is …", "My manager is …", but not "My friend is …"."""
    named = any_has(claim.about, "attribute", "setting") and not any_has(claim.about, "many")
    return named and (claim.copular or claim.changed)


def _is_rescheduled(earlier: Claim, later: Claim, was: set[str], now: set[str]) -> bool:
    if "number" in now and later.changed:  # "moved to 10"
        now = now - {"number"} | {"clock"}
    if not was <= now:
        return False
    if later.marked:
        return later.changed or not earlier.verb_is("many")
    # Without a marker, "I swim on Mondays" and "We are shut on 1 May" leave room for more.
    if was != now or not earlier.about or earlier.has("indefinite"):
        return False
    verbs = ("dated",) if "day" in was else ("dated", "measure")
    first_time = [word for word in earlier.says if word.has(*TIMES)]
    return _frame(earlier, first_time, *verbs) and (earlier.copular or earlier.verb_is(*verbs))


def _is_remeasured(earlier: Claim, later: Claim, old: list[Word], new: list[Word]) -> bool:
    units = [[word for word in words if sort_of(word) == "unit"] for words in (old, new)]
    if all(units) and not all(word.has("duration") for word in units[0] + units[1]):
        return False  # kilograms and centimetres
    if any(units) and not all(units) and not (later.changed and units[0]):  # "turned 7"
        return False
    before = earlier.says[: earlier.says.index(old[0])]
    if any_has(before, "label", "number") or any_has(old + new, "indefinite"):
        return False
    counts = [sum(sort_of(word) == "number" for word in words) for words in (old, new)]
    if counts != [1, 1] or (all(units) and earlier.has("each")):  # "per minute" and "per day"
        return False
    if earlier.verb_is("many") and not earlier.verb_is("measure"):
        return later.changed
    if later.marked:
        return True
    if not (earlier.copular or earlier.verb_is("measure", "single")):
        return False
    habit = not earlier.about and earlier.verb_is("light") and not earlier.verb_is("many")
    return not habit and _frame(earlier, old, "measure", "single", "attribute", "dated", "name")


def _are_rivals(old: Sequence[Word], new: Sequence[Word]) -> bool:
    was, now = _kinds(old), _kinds(new)
    return bool(was & now) or not ((was and now) or (was | now) & _NESTING)


def _kinds(words: Sequence[Word]) -> set[str]:
    return {kind for word in words for kind in word.kinds}


def _is_renamed(earlier: Claim, later: Claim, old: list[Word], new: list[Word]) -> bool:
    """One name for another. The verb or the kind of name must show that there is room for one."""
    if earlier.verb_is("many"):
        return False
    if later.marked and _kinds(old) & _kinds(new):
        return True
    if earlier.verb_is("single") and _frame(earlier, old, "single", "name"):
        in_town = ["city" in _kinds(words) for words in (old, new)]  # "at Acme" and "in Hanoi"
        comparable = in_town[0] == in_town[1] or earlier.verb_is("home")
        return comparable and earlier.verb is not None and earlier.verb.key in later.keys
    if _kinds(old) & _kinds(new):
        return earlier.verb_is("choice")
    purpose = [word for word in earlier.says if word.key in later.keys and word is not earlier.verb]
    if later.changed and later.verb_is("swap") and purpose:
        return True
    return later.marked and (any_has(purpose, "attribute") or earlier.verb_is("choice"))


def _is_reset(earlier: Claim, old: list[Word], new: list[Word]) -> bool:
    """An ordinary word for another: two states of one kind, or the value of a setting."""
    if not earlier.copular and not earlier.verb_is("state"):
        return False
    if all(word.has("state") for word in old + new):
        return bool(_kinds(old) & _kinds(new)) and _frame(earlier, old)
    if any_has(old + new, "judgement", "state", "past", "binder", "qualifier") or old[0].role:
        return False
    if any(len(words) > 1 and any_has(words, "number") for words in (old, new)):
        return False  # "12 characters" describes a password, and is not one
    setting = any_has(earlier.about, "setting") and _names_an_attribute(earlier)
    return setting and _frame(earlier, old)

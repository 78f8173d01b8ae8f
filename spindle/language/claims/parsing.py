"""A note as claims, one for each clause."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from spindle.language.claims.claim import TIMES, VERBS, Claim, Tense, any_has, keys
from spindle.language.claims.lexicon import Reading, Word
from spindle.language.claims.words import words_of
from spindle.language.sentences import sentence_spans

_HELPERS = ("copula", "auxiliary", "future", "modal", "already")
_ADVERBS = ("now", "news", "still", "ended", "negation", "adverb", "also", "filler", "modal")
_SILENT_ROLES = ("place", "of", "for")  # their prepositions stand in for each other too freely
_ROLES = ("to", "from", "by", "instead", "aside", *_SILENT_ROLES)
_ARTICLES = ("definite", "indefinite")
_SPOKEN = ("i", "we")


@lru_cache(maxsize=2048)
def claims_of(note: str, reading: Reading) -> tuple[Claim, ...]:
    claims: list[Claim] = []
    for start, end in sentence_spans(note):
        words = words_of(note[start:end], reading)
        cues = keys(word for word in words if word.has("cue"))
        words = _without_preamble(words)
        doubtful = "?" in note[start:end] or _asks(words) or any_has(words, "doubt", "question")
        previous = None
        for clause in _clauses(words, reading):
            previous = _claim(clause, reading, previous, cues, doubtful=doubtful)
            claims += [previous] if previous.words else []
    return tuple(claims)


def _without_preamble(words: list[Word]) -> list[Word]:
    """ "Correction: …" and "FYI, …" are not the subject of what follows."""
    if len(words) > 2 and words[1].text in (":", ",", "-") and words[0].has("preamble", *_ADVERBS):
        if words[0].has("negation"):  # "No, …" answers something else
            return [words[0]._replace(key="no,", tags=frozenset({"break"})), *words[2:]]
        return words[2:] if words[0].has("preamble") else [words[0], *words[2:]]
    return words


def _asks(words: Sequence[Word]) -> bool:
    return len(words) > 1 and words[0].has("asking") and not words[1].has("negation")


def _clauses(words: list[Word], reading: Reading) -> Iterator[list[Word]]:
    """Cut at "but" and "because", and at "and" or a comma that has a verb on either side."""
    cuts = [position for position, word in enumerate(words) if word.has("break", "joiner", "pause")]
    start = 0
    for cut, end in zip(cuts, [*cuts[1:], len(words)], strict=False):
        left, right = words[start:cut], words[cut + 1 : end]
        if words[cut].has("break"):
            yield left
            start = cut + (words[cut].text == ";")
        elif (
            left and not left[0].has(*_ROLES) and all(_has_verb(p, reading) for p in (left, right))
        ):
            yield left
            start = cut + 1
    yield words[start:]


def _has_verb(words: Sequence[Word], reading: Reading) -> bool:
    return _predicate_start(words, reading) is not None


def _predicate_start(words: Sequence[Word], reading: Reading) -> int | None:
    """Many verbs are nouns too ("the backup job runs"), so the surest sign is taken first."""
    first = next((i for i, w in enumerate(words) if not w.has("break", *_ADVERBS, *TIMES)), None)
    if first is None:
        return None
    if _is_speaker(words[first]):
        return first + 1
    opens_with_change = words[first].has("change", "end") and words[first].has("past")
    if opens_with_change:
        return first
    verbs = [i for i in range(first + 1, len(words)) if _may_be_verb(words, i, reading)]
    helpers = (*_HELPERS, "negation", "ended", "passive") if reading.vietnamese else _HELPERS
    signs = (
        [i for i, word in enumerate(words) if word.has(*helpers)],
        [i + 1 for i, word in enumerate(words) if _opens_main_clause(words, i)],
        [i for i in verbs if words[i].has("change", "end")],
        verbs,
        [first] if words[first].has(*VERBS) and not words[first].text.endswith("ing") else [],
        [i for i, word in enumerate(words) if i and reading.vietnamese and word.has("place")],
    )
    return next((positions[0] for positions in signs if positions), None)


def _is_speaker(word: Word) -> bool:
    return word.has("self") and not word.has("possessive")


def _opens_main_clause(words: Sequence[Word], position: int) -> bool:
    """ "I" always does. "Tôi" is also "me" and "my", so it needs a comma before it."""
    word = words[position]
    return word.text.lower() in _SPOKEN or (_is_speaker(word) and words[position - 1].has("pause"))


def _may_be_verb(words: Sequence[Word], position: int, reading: Reading) -> bool:
    word, before = words[position], words[position - 1]
    if reading.vietnamese:
        return word.has(*VERBS)
    if before.has("owner", "possessive", *_ARTICLES, *_ROLES) or word.has("name", *TIMES):
        return False
    if word.has("past"):
        return True
    inflected = word.text.split()[0].endswith("s")
    return word.has(*VERBS) and (inflected or before.text.endswith("s") or before.has(*_ADVERBS))


def _claim(
    words: list[Word],
    reading: Reading,
    previous: Claim | None,
    cues: frozenset[str],
    *,
    doubtful: bool,
) -> Claim:
    start = _predicate_start(words, reading)
    if start is None:
        return Claim(
            tuple(_phrased(words)), (), None, "present", False, False, False, doubtful, cues
        )
    rest = words[start:]
    at = next((i for i in range(len(rest)) if not _precedes_verb(rest, i)), len(rest))
    helpers = rest[:at]
    subject = tuple(_phrased(words[:start]))
    # "have" is the verb in "have a cat", and only a helper in "have moved".
    spoken = [word for word in helpers if not word.has("auxiliary")] + rest[at:]
    predicate = tuple(_phrased(spoken, after=subject[-1].phrase if subject else 0))
    if previous and all(word.has("break", *_ADVERBS) or word.key == "it" for word in subject):
        subject += previous.subject
    verb = next((w for w in predicate if not w.has("passive", *_ADVERBS)), None)
    tense = _tense(words, helpers, verb)
    copular = any_has(helpers, "copula") or (reading.vietnamese and any_has(rest[:1], "place"))
    # "Move it to Friday" and "I sell cars" report nothing. Vietnamese often leaves the tense out.
    done = tense == "past" or (verb is not None and verb.has("past"))
    done = done or (reading.vietnamese and any_has(words, "now", "news", "to", "replace"))
    changed = verb is not None and verb.has("change") and done
    stopped = verb is not None and verb.has("end") and done
    doubtful = doubtful or (verb is not None and verb.has("intent") and not verb.has("past"))
    return Claim(subject, predicate, verb, tense, copular, changed, stopped, doubtful, cues)


def _precedes_verb(words: Sequence[Word], position: int) -> bool:
    word = words[position]
    if word.has("auxiliary") and not word.has("filler"):
        following = (later for later in words[position + 1 :] if not later.has(*_ADVERBS))
        return any_has(islice(following, 1), "past")
    return word.has(*_HELPERS, *_ADVERBS)


def _tense(words: Sequence[Word], helpers: Sequence[Word], verb: Word | None) -> Tense:
    if any_has(words, "future"):
        return "future"
    if any(word.has("auxiliary") and not word.has("filler") for word in helpers):
        return "perfect"
    if any_has(words, "already") or any(w.has("past") and w.has(*_HELPERS) for w in words):
        return "past"
    return "past" if verb and verb.has("past") and not any_has(helpers, "copula") else "present"


def _phrased(words: Sequence[Word], *, after: int = 0) -> list[Word]:
    """The words that carry meaning, each with its phrase and the role that governs it."""
    kept: list[Word] = []
    role, phrase, articles = "", after, frozenset[str]()
    for word, following in zip(words, [*words[1:], None], strict=False):
        # "On" governs nothing in "the flag is on", and is then a word like any other.
        governs = following is not None and not following.has("copula", "pause", "place", "now")
        opened = next((name for name in _ROLES if name in word.tags and governs), None)
        if (
            opened
            or word.has("copula", "pause", "owner", "passive", "naming")
            or (kept and word.text == "I")
        ):
            role, phrase = opened or "", phrase + 1
        elif word.has(*_ARTICLES) and kept and kept[-1].phrase == phrase and kept[-1].has(*TIMES):
            role, phrase = "", phrase + 1  # "On Monday the shop …"
        if word.has("owner") and kept:
            kept[-1] = kept[-1]._replace(role="of")
        elif word.has(*_ARTICLES) and following:
            articles = word.tags.intersection(_ARTICLES)
        elif not (
            opened in _SILENT_ROLES or word.has("filler", "pause", "copula", "future", "already")
        ):
            own_role = "of" if word.has("possessive") else role
            kept.append(word._replace(tags=word.tags | articles, role=own_role, phrase=phrase))
            articles = frozenset()
    return kept

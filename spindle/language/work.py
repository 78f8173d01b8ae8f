"""Which piece of work a task or a milestone speaks of."""

from functools import lru_cache

from spindle.language.detect import FUNCTION_WORDS, is_vietnamese
from spindle.language.normalise import fold
from spindle.language.terms import WORD, word_terms
from spindle.language.wordlists import wordlist

_FRAMING = frozenset(word_terms(word)[0] for word in wordlist("work_framing"))
PAST_TENSES = dict(pair.split("=") for pair in wordlist("en_past_tenses"))
_READ = 600  # characters


@lru_cache(maxsize=4096)
def subject(text: str) -> frozenset[str]:
    """Its terms, less those that only say that it is to do or done, and when.

    "TODO: send Lan the report by Friday" and "Sent the report to Lan" → send, lan, report.
    """
    skipped = () if is_vietnamese(text) else FUNCTION_WORDS
    words = (fold(word) for word in WORD.findall(text[:_READ]))
    return (
        frozenset(word_terms(PAST_TENSES.get(w, w))[0] for w in words if w not in skipped)
        - _FRAMING
    )


def is_inflected_verb(word: str) -> bool:
    """By its look: "Upgraded", "Sent" and "Testing", but not "Fred" or "Ming"."""
    lower = word.lower()
    return lower in PAST_TENSES or (lower.isalpha() and lower[3:].endswith(("ed", "ing")))

"""Split a text into the stemmed terms by which it is indexed, searched and matched with tasks."""

import re
import threading
from functools import cache, lru_cache
from itertools import pairwise

import Stemmer

from spindle.language.detection import is_vietnamese
from spindle.language.normalise import fold, unaccented
from spindle.language.wordlists import FUNCTION_WORDS, PAST_TENSES, wordlist

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, CJK
_MARKS = "\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # vowel signs, which \w leaves out
WORD = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]+|[{_MARKS}])+")
_STARTS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PHRASE_END = re.compile(r"[.,;:!?()\"“”\n›]")
_QUESTION_WORDS = "|".join(sorted(wordlist("vi_question_words"), key=lambda w: (-len(w), w)))
_QUESTION_PHRASE = re.compile(rf"\b(?:{_QUESTION_WORDS.replace('_', ' ')})\b", re.IGNORECASE)
_UNACCENTED_QUESTION_PHRASE = re.compile(unaccented(_QUESTION_PHRASE.pattern), re.IGNORECASE)
_FRAMING_WORDS = wordlist("work_framing")
_TASK_CHARS = 600  # that are read of a task

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()  # a stemmer keeps state between calls


def index_terms(text: str) -> list[str]:
    """Return every term of a text, as often as it occurs.

    Function words stay, since "an" and "to" are Vietnamese words too.
    """
    terms = [term for word in WORD.findall(text) for term in word_terms(word)]
    return terms + _syllable_pairs(text) if is_vietnamese(text) else terms


def question_terms(question: str, *, vietnamese: bool) -> dict[str, str]:
    """Map each term worth matching to the word that it came from ("" for a pair of syllables)."""
    if not vietnamese:
        return {term: word for word in _content_words(question) for term in word_terms(word)}
    asking = _QUESTION_PHRASE if question != unaccented(question) else _UNACCENTED_QUESTION_PHRASE
    subject = rest if WORD.search(rest := asking.sub(",", question)) else question
    terms = {term: word for word in WORD.findall(subject) for term in word_terms(word)}
    return terms | dict.fromkeys(_syllable_pairs(subject), "")


def phrase_terms(phrase: str, *, vietnamese: bool) -> list[str]:
    """Return the terms that a text has if it has a phrase."""
    terms = [word_terms(word)[0] for word in WORD.findall(phrase)]
    return terms + _syllable_pairs(phrase) if vietnamese else terms


@lru_cache(maxsize=4096)
def task_terms(text: str) -> frozenset[str]:
    """Return the terms of a task or a milestone, less those that say to do, done or when.

    "TODO: send Lan the report by Friday" and "Sent the report to Lan" both give send, lan, report.
    """
    skipped = () if is_vietnamese(text) else FUNCTION_WORDS
    terms = set()
    for word in WORD.findall(text[:_TASK_CHARS]):
        folded = fold(word)
        term = word_terms(PAST_TENSES.get(folded, folded))[0]
        # Diacritics tell "thư", a letter, from the "thứ" of a weekday.
        frames = term in _framing_terms() and (word.isascii() or word.lower() in _FRAMING_WORDS)
        if not frames and folded not in skipped:
            terms.add(term)
    return frozenset(terms)


@lru_cache(maxsize=4096)
def whole_terms(text: str) -> tuple[str, ...]:
    """Return the first term of each word of a short text, which stands for the whole word."""
    return tuple(word_terms(word)[0] for word in WORD.findall(text))


@lru_cache(maxsize=1 << 16)
def word_terms(word: str) -> tuple[str, ...]:
    """Return the terms of one word.

    "Đường" gives duong; "runTargets" gives runtarget, run, target; "北京" gives 北京, 北, 京.
    """
    if _STARTS_UNSPACED.match(word):
        return (*map("".join, pairwise(word)), *word)
    bare = unaccented(word)
    folded = bare.casefold()
    whole = _stem(folded.replace("_", "") or folded)
    parts = _IDENTIFIER_PART.findall(bare) if bare.isascii() else []
    return (whole, *(_stem(part.lower()) for part in parts)) if len(parts) > 1 else (whole,)


def is_inflected_verb(word: str) -> bool:
    """Tell whether a word looks like "Upgraded", "Sent" or "Testing", unlike "Fred" or "Ming"."""
    lower = word.lower()
    return lower in PAST_TENSES or (lower.isalpha() and lower[3:].endswith(("ed", "ing")))


def _content_words(question: str) -> list[str]:
    """Return the words of a question without its function words. "IT" and "An" stay."""
    words = WORD.findall(question)
    shouted = question.isupper() or question.istitle()

    def counts(position: int, word: str) -> bool:
        capitalised = word.isupper() or (position > 0 and word.istitle())
        return word.lower() not in FUNCTION_WORDS or (capitalised and len(word) > 1 and not shouted)

    return [word for position, word in enumerate(words) if counts(position, word)] or words


def _syllable_pairs(text: str) -> list[str]:
    """Return each two adjacent syllables, since most Vietnamese words are two written apart."""
    phrases = (WORD.findall(phrase) for phrase in _PHRASE_END.split(fold(text)))
    return [f"{first} {second}" for words in phrases for first, second in pairwise(words)]


def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


@cache
def _framing_terms() -> frozenset[str]:
    return frozenset(word_terms(word)[0] for word in _FRAMING_WORDS)

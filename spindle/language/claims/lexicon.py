"""What is known of a word or a phrase, from data/claims.toml."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from spindle.language.normalise import fold
from spindle.language.terms import word_terms

_INFLECTION = re.compile(r"(?<=..)(?:(?<=([bdgmnprt]))\1(?:ed|ing)|i?ed?|y?ing|y)$")
_DERIVATION = re.compile(r"(?<=[a-z]{4})(?:at)?(?:[eo]r|ion|ment|al|e)?$")
_TONES = re.compile("[\u0300\u0301\u0303\u0309\u0323]")
_CUES = ("now", "news", "ended", "instead", "change", "end", "revised", "unsettling")
_LONGEST_PHRASE = 4  # words
_LONGEST_FALSE_FRIEND = 3  # letters: "day", "tin" and "ban" are Vietnamese in a Vietnamese note
SHAPES = frozenset({"past", "head_first"})  # tags that a word has without being on any list


class Reading(NamedTuple):
    """How both notes of a pair are read."""

    vietnamese: bool
    accents: bool  # diacritics tell words apart only where both notes have them


class Word(NamedTuple):
    key: str  # equal for its inflections and synonyms
    text: str
    tags: frozenset[str] = frozenset()  # the lists that it is on, and what its shape tells
    kinds: frozenset[str] = frozenset()
    topics: frozenset[str] = frozenset()
    role: str = ""  # the sort of preposition that governs it
    phrase: int = 0  # shared by words with no preposition, copula or comma between them

    @property
    def root(self) -> str:
        """Equal for a verb and the nouns that are made from it: approve, approver, approval."""
        return _DERIVATION.sub("", self.key)

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def tagged(self, *tags: str) -> "Word":
        return self._replace(tags=self.tags.union(tags))


class Lexicon:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._present: dict[str, str] = {}
        self._synonyms: dict[str, str] = {}
        self._grammar: dict[str, set[str]] = defaultdict(set)
        self._tags: dict[str, set[str]] = defaultdict(set)
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._topics: dict[str, set[str]] = defaultdict(set)

        own = _tables()["vi" if reading.vietnamese else "en"]
        self._ambiguous = set() if reading.accents else set(own.get("ambiguous", "").split())
        for row in own.get("irregular", ()):
            present, *past = row.split()
            self._present |= dict.fromkeys(past, present)
        for row in own["synonyms"]:
            first = self._stems(row.split()[0].split("_"))
            self._synonyms |= {self._stems(phrase): first for phrase in self._phrases(row)}
        for tag, row in own["grammar"].items():
            for phrase in self._phrases(row):
                self._grammar[" ".join(map(self.spelling, phrase))].add(tag)
        self._learn(own, shortest=1)
        if reading.vietnamese:
            self._learn(_tables()["en"], shortest=_LONGEST_FALSE_FRIEND + 1)
        known = (self._synonyms, self._grammar, self._tags, self._kinds, self._topics)
        self._openers = {key.split()[0] for table in known for key in table if " " in key}
        self._alone = lru_cache(maxsize=1 << 14)(self._read_alone)

    def first_word(self, tokens: Sequence[str]) -> tuple[Word, int]:
        """The longest known phrase that opens the tokens, or else the first, and its length."""
        alone, may_open = self._alone(tokens[0])
        for length in range(min(len(tokens), _LONGEST_PHRASE), 1, -1) if may_open else ():
            word = self.word(tokens[:length])
            if word.tags - SHAPES or word.kinds or word.topics or word.key in self._synonyms:
                return word, length
        return alone, 1

    def word(self, tokens: Sequence[str]) -> Word:
        spellings = [self.spelling(token) for token in tokens]
        key = self._key(tokens)
        tags = {*self._grammar.get(" ".join(spellings), ()), *self._tags.get(key, ())}
        first = spellings[0]
        regular = first.endswith("ed") and _stem(first) != first
        if not self._reading.vietnamese and (regular or first in self._present):
            tags.add("past")
        if self._reading.vietnamese:
            tags.add("head_first")  # a noun comes before the words that narrow it down
        if not tags.isdisjoint(_CUES):
            tags.add("cue")
        kinds, topics = self._kinds.get(key, ()), self._topics.get(key, ())
        return Word(key, " ".join(tokens), frozenset(tags), frozenset(kinds), frozenset(topics))

    def spelling(self, token: str) -> str:
        if not self._reading.accents or token.isascii():
            return fold(token)
        # "hòa" and "hoà" are one word, so the tone goes to the end.
        letters = unicodedata.normalize("NFD", token.casefold())
        return _TONES.sub("", letters) + "".join(_TONES.findall(letters))

    def _read_alone(self, token: str) -> tuple[Word, bool]:
        """And whether a known phrase begins with it. Most do not, which spares three look-ups."""
        forms = {self.spelling(token), self._stems([token])}
        return self.word([token]), not self._openers.isdisjoint(forms)

    def _learn(self, table: dict[str, Any], *, shortest: int) -> None:
        def keys(row: str) -> list[str]:
            return [self._key(p) for p in self._phrases(row) if len("".join(p)) >= shortest]

        for section, known in (
            ("vocabulary", self._tags),
            ("kinds", self._kinds),
            ("states", self._kinds),
            ("topics", self._topics),
        ):
            for name, row in table[section].items():
                for key in keys(row):
                    known[key].add(name)
                    if section == "states":
                        self._tags[key].add("state")

    def _phrases(self, row: str) -> Iterator[list[str]]:
        return (phrase.split("_") for phrase in row.split() if phrase not in self._ambiguous)

    def _key(self, tokens: Sequence[str]) -> str:
        stems = self._stems(tokens)
        return self._synonyms.get(stems, stems)

    def _stems(self, tokens: Sequence[str]) -> str:
        spellings = map(self.spelling, tokens)
        if self._reading.vietnamese:
            return " ".join(spellings)
        return " ".join(_stem(self._present.get(word, word)) for word in spellings)


@cache
def lexicon(reading: Reading) -> Lexicon:
    return Lexicon(reading)


@cache
def _tables() -> dict[str, Any]:
    import tomllib  # most commands compare nothing, and should not wait for it

    return tomllib.loads((files("spindle.language") / "data" / "claims.toml").read_text("utf-8"))


@lru_cache(maxsize=1 << 13)
def _stem(word: str) -> str:
    """Without its inflection only: the index's stem makes one word of product and production."""
    if not (word.isascii() and word.isalpha()):
        return word
    singular = word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word
    return max(word_terms(word)[0], _INFLECTION.sub("", singular), key=len)

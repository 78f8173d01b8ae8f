"""A sentence, ready to be matched against phrases."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from spindle.language.chat import LONGEST_SENTENCE, plain
from spindle.language.detect import is_vietnamese
from spindle.working.router.phrases import Language, pattern

_CLAUSES = 6  # that are read after the first, which bounds what any phrase can cost
_CLAUSE_END = re.compile(
    r"[,;:—] ?| [-–] | (?=(?:but|so|and (?:i|we)|nhưng|nên|nhung|nen) )"
    r"| (?:since|because|reminds? me|remembered|reali[sz]ed?|me think)(?: that)? (?=i |we )"
)
_PLAINLY_ENGLISH = re.compile(r"\b(?:i|we|you|is|are|was|and|of|for|with|that|this|it|have)\b")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Sentence:
    text: str  # verbatim
    spoken: str  # the same, with quotations masked
    listed: bool = False
    ticked: bool | None = None  # its check box, if it has one
    opens_paragraph: bool = False

    def opens(self, phrases: str) -> bool:
        """Whether the sentence or one of its clauses begins with one of the phrases."""
        for language in self.languages:
            match = pattern(language, phrases).match
            for start in self._clause_starts:
                if match(self.plain, start):
                    return True
        return False

    def has(self, phrases: str) -> bool:
        return any(pattern(language, phrases).search(self.plain) for language in self.languages)

    @cached_property
    def languages(self) -> tuple[Language, ...]:
        return languages_of(self.spoken)

    @cached_property
    def plain(self) -> str:
        """As phrases are written, and without an opening "ok, so"."""
        text = plain(self.spoken)
        return text[after_lead(text, 0, self.languages) :]

    @cached_property
    def _clause_starts(self) -> list[int]:
        settings = (pattern(language, "setting").match(self.plain) for language in self.languages)
        ends = [*filter(None, settings), *_CLAUSE_END.finditer(self.plain)]
        return [0, *(after_lead(self.plain, end.end(), self.languages) for end in ends[:_CLAUSES])]


def languages_of(text: str) -> tuple[Language, ...]:
    """English is always among them: Vietnamese chat is full of it.

    For the same reason a few Vietnamese words are enough: "toi can fix bug login".
    """
    text = unicodedata.normalize("NFC", text[:LONGEST_SENTENCE])
    lowered = text.lower()
    # A name keeps its diacritics in English, and often where all else is typed without.
    words = _WORD.findall(text)
    accented = any(not word.isascii() for n, word in enumerate(words) if word.islower() or not n)
    if accented or (text.isupper() and not text.isascii()):
        return ("vi", "en")
    unnamed = " ".join(word for n, word in enumerate(words) if not (n and word.istitle())).lower()
    common = len(pattern("vi_unaccented", "common_word").findall(unnamed))
    if common > len(_PLAINLY_ENGLISH.findall(lowered)) or is_vietnamese(text):
        return ("vi_unaccented", "en") if text.isascii() else ("vi", "vi_unaccented", "en")
    return ("en",)


def after_lead(text: str, start: int, languages: tuple[Language, ...]) -> int:
    """Where the text goes on after words such as "ok, and also"."""
    for language in languages:
        if lead := pattern(language, "lead").match(text, start):
            start = lead.end()
    return start

"""Split a turn into sentences and clauses, leaving out what its author quotes or pastes.

A `Sentence` serves to detect tasks and facts, and a `Clause` to parse reports of finished work.
Where a method takes `phrases`, that is the name of a set in data/.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

from spindle.language.completion import WorkPhrase, parse_work
from spindle.language.detection import is_vietnamese
from spindle.language.sentences import (
    LONGEST_SENTENCE,
    PASTED_BLOCK,
    QUOTATION,
    normalise_sentence,
    sentence_spans,
)
from spindle.notes.router.chatter import is_chatter
from spindle.notes.router.phrases import Language, inline_pattern, pattern

_MOST_CLAUSE_STARTS = 6  # after the first; this bounds the cost of matching a phrase
_CLAUSE_END = re.compile(
    r"[,;:—] ?| [-–] | (?=(?:but|so|and (?:i|we)|nhưng|nên|nhung|nen) )"
    r"| (?:since|because|reminds? me|remembered|reali[sz]ed?|me think)(?: that)? (?=i |we )"
)
_WORD = re.compile(r"[^\W\d_]+")

LONGEST_TYPED = 3000  # characters; of a longer turn, only the first paragraph is the author's
_LONGEST_OPENING = 600  # characters; a longer first paragraph is part of the paste
_WRAPPED_LINE = 70  # characters; a shorter line was ended on purpose
# Sentence ends that `sentence_spans` misses, because chat goes on in lower case.
_CHAT_END = re.compile(r"(?:[?!]|(?<=\w{3})(?<!etc)(?<!mrs)(?<!prof)\.)\s+|:[ \t]*\n", re.I)
_LINE = re.compile(r"[^\n]*\n")
_LIST_MARKER = re.compile(r"(?:[-*+•–]|\d{1,2}[.)]|(?=\[[ xX]?\]))(?:\s*\[([ xX]?)\])?\s+")

_MASK = re.compile(r'_{2,}(?:[.!?]")?')
_NOT_IN_A_NAME = re.compile(r"(?:[^\w.]|\.(?!\d))+")
_PUNCTUATION = re.compile(r"(?:[,;:]|\.{3}|…)(?: |$)|—| [-–]+ | -> | → |[()]")
_TICK = re.compile("[✅✔☑✓]\ufe0f?")
_TRAILING_PUNCTUATION = re.compile(r"[^\w%]+$")
# After these, "took the boots back" only says that they were moved.
_NOT_RETURNED = (
    r"(?! (?:out|in(?! the (?:morning|afternoon|end))|into|inside|off|from|up|down|home)\b)"
)
# Each verb of several words is replaced by a single word, so that tasks and reports compare.
_PHRASAL_VERBS = [
    (re.compile(rf"\b{phrase}\b"), word)
    for phrase, word in {
        r"back(ed|ing|) up": r"backup\1",
        r"wrap(?:p(ed|ing))? ((?:\S+ ){0,4})up": r"finish\1 \2",
        r"knock(ed|ing|) ((?:\S+ ){0,4})out": r"finish\1 \2",
        r"turn on": "enable",
        r"turned on": "enabled",
        r"turn off": "disable",
        r"turned off": "disabled",
        r"(?:turn|hand)(ed|) ((?:\S+ ){0,4})in": r"submit\1 \2",
        r"pick(ed|ing|) ((?:\S+ ){0,4})up": r"collect\1 \2",
        r"drop(?:p(ed|ing))? ((?:\S+ ){1,4}(?!off (?:of|my|our|the)\b)|)off": r"deliver\1 \2",
        r"(?:get rid of|tear down)": "remove",
        r"(?:got(?:ten)? rid of|tor[en] down)": "removed",
        r"make(?= an? (?:\w+ )?(?:appointment|appt|reservation))": "book",
        r"made(?= an? (?:\w+ )?(?:appointment|appt|reservation))": "booked",
        r"got off the phone": "spoke",
        r"get back to": "reply to",
        r"got(ten)? back to": "replied to",
        r"(?:bring|take|give) ((?:\S+ ){1,4})back" + _NOT_RETURNED: r"return \1",
        r"(?:brought|took|taken|gave|given) ((?:\S+ ){1,4})back" + _NOT_RETURNED: r"returned \1",
        r"(?<=\w)'s(?= (?:(?:on|in|at) (?:the|my|our)|all|now|finally)\b)": " is",
        r"(?:(?<=is )|(?<=are ))in the (?:post|mail)": "sent",
        r"(?:went|gone) (?:out|off)(?= to)": "sent",
        r"(?:found|worked) out(?= why)|found(?= why)|got to the bottom of": "figured out",
        r"(?<=\w)'s(?= (?:back|gone|up|off|on \d))": " is",
        # As one word, the "Anh" of a language is not taken for a pronoun.
        r"(ti[eế]ng) (anh|h[aà]n|nh[aậ]t|trung|vi[eệ]t|ph[aá]p|đức|duc|th[aá]i|nga)": r"\1\2",
        # Chat shorthand
        r"(?<= )w(?:/ ?| )(?!o\b)": "with ",
        r"(?<= )n(?= [a-z])": "and",
        r"thru": "through",
        r"đc": "được",
    }.items()
]
_TWO_NOUNS = r"(?!{past}|{done_state}\b|{not_a_noun}\b)\w+ and (?!{not_a_noun}\b)\w+ (is|are) "
_MOST_CLAUSES = 12  # that are read of one sentence


@dataclass(frozen=True)
class Sentence:
    """A sentence of a turn, ready to be matched against phrases."""

    text: str  # verbatim
    masked: str  # the same, with quotations masked
    listed: bool = False  # whether it follows a bullet or a list number
    ticked: bool | None = None  # its check box, if it has one
    opens_paragraph: bool = False

    def starts_with(self, phrases: str) -> bool:
        """Tell whether the sentence, or one of its clauses, begins with one of the phrases."""
        for language in self.languages:
            match = pattern(language, phrases).match
            for start in self._clause_starts:
                if match(self.normalised, start):
                    return True
        return False

    def has(self, phrases: str) -> bool:
        """Tell whether one of the phrases occurs anywhere in the sentence."""
        return any(
            pattern(language, phrases).search(self.normalised) for language in self.languages
        )

    @cached_property
    def languages(self) -> tuple[Language, ...]:
        """The languages whose phrases apply, the sentence's own first."""
        return _languages_of(self.masked)

    @property
    def vietnamese(self) -> bool:
        """Whether it is in Vietnamese, with or without diacritics."""
        return self.languages[0] != "en"

    @cached_property
    def normalised(self) -> str:
        """The text in the form that phrases are written for, without a lead-in such as "ok, so"."""
        text = normalise_sentence(self.masked)
        return text[skip_lead_in(text, 0, self.languages) :]

    @cached_property
    def _clause_starts(self) -> list[int]:
        settings = (
            pattern(language, "setting").match(self.normalised) for language in self.languages
        )
        ends = [*filter(None, settings), *_CLAUSE_END.finditer(self.normalised)]
        return [
            0,
            *(
                skip_lead_in(self.normalised, end.end(), self.languages)
                for end in ends[:_MOST_CLAUSE_STARTS]
            ),
        ]


def _languages_of(text: str) -> tuple[Language, ...]:
    """Return the languages whose phrases apply to a text.

    English always does, since Vietnamese chat is full of it. For the same reason, a few Vietnamese
    words are enough to add Vietnamese: "toi can fix bug login".
    """
    text = unicodedata.normalize("NFC", text[:LONGEST_SENTENCE])
    # A name keeps its diacritics in English, and often where all else is typed without.
    words = _WORD.findall(text)
    accented = any(not word.isascii() for n, word in enumerate(words) if word.islower() or not n)
    if accented or (text.isupper() and not text.isascii()):
        return ("vi", "en")
    if is_vietnamese(text, mixed=True):
        return ("vi_unaccented", "en") if text.isascii() else ("vi", "vi_unaccented", "en")
    return ("en",)


def skip_lead_in(text: str, start: int, languages: tuple[Language, ...]) -> int:
    """Return the offset after a lead-in at `start`, such as "ok, and also"."""
    for language in languages:
        if lead := pattern(language, "lead").match(text, start):
            start = lead.end()
    return start


@dataclass(frozen=True)
class OwnWords:
    """The sentences that a turn's author wrote as their own words."""

    sentences: tuple[Sentence, ...]
    pasted: bool  # whether quoted or pasted text was left out


def own_words(text: str) -> OwnWords:
    """Split a turn into sentences, without its code blocks, block quotes and pasted text."""
    pieces = [piece for piece in _between_blocks(text) if piece.strip()]
    if sum(map(len, pieces)) > LONGEST_TYPED:
        paragraph, ended, _ = pieces[0].lstrip()[:_LONGEST_OPENING].partition("\n\n")
        pieces = [paragraph] if ended else []
    sentences = []
    for sentence in chain.from_iterable(map(_split_sentences, pieces)):
        if sentence.starts_with("paste_follows") and not sentence.starts_with("task_heading"):
            colon = sentence.masked.find(":") + 1 or None
            sentences.append(Sentence(sentence.text[:colon], sentence.masked[:colon]))
            return OwnWords(tuple(sentences), pasted=True)
        sentences.append(sentence)
    return OwnWords(tuple(sentences), pasted=pieces != [text] and bool(text.strip()))


def _between_blocks(text: str) -> Iterator[str]:
    start = 0
    for block in PASTED_BLOCK.finditer(text):
        yield text[start : block.start()]
        start = block.end()
    yield text[start:]


def _mask(quotation: re.Match[str]) -> str:
    """Replace a quotation by underscores of the same length, keeping a final full stop."""
    last = quotation[0][-2]
    return (f'{last}"' if last in ".!?" else "").rjust(len(quotation[0]), "_")


def _split_sentences(text: str) -> Iterator[Sentence]:
    masked = QUOTATION.sub(_mask, text)
    cuts = {0, len(masked), *(start for start, _ in sentence_spans(masked))}
    cuts |= {end.end() for end in _CHAT_END.finditer(masked)}
    cuts |= {line.end() for line in _LINE.finditer(masked + "\n") if len(line[0]) < _WRAPPED_LINE}
    for start, end in pairwise(sorted(cuts)):
        piece = masked[start:end]
        start, end = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        marker = _LIST_MARKER.match(masked, start, end)
        start = marker.end() if marker else start
        if start < end:
            ticked = None if not marker or marker[1] is None else marker[1] in {"x", "X"}
            gap = masked.endswith(("\n\n", "\n\r\n"), 0, start)
            yield Sentence(text[start:end], masked[start:end], bool(marker), ticked, gap)


def is_only_questions(words: OwnWords) -> bool:
    """Tell whether a turn, apart from its chatter, is nothing but questions."""
    said = [sentence for sentence in words.sentences if not is_chatter(sentence.text)]
    return bool(said) and not words.pasted and all(map(is_question, said))


def is_question(sentence: Sentence) -> bool:
    """Tell whether a sentence asks for information, with or without a question mark."""
    if sentence.normalised.rstrip("!) ").endswith(("?", "？")) and not sentence.has("afterthought"):
        return True
    return sentence.starts_with("question")


@dataclass(frozen=True)
class Clause:
    """A normalised clause, without a lead-in such as "ok, so" or trailing punctuation."""

    text: str
    languages: tuple[Language, ...]
    opener: str = ""  # the conjunction or the word such as "also" that came before it

    @property
    def vietnamese(self) -> bool:
        """Whether its sentence is in Vietnamese."""
        return self.languages[0] != "en"

    def match(self, phrases: str) -> re.Match[str] | None:
        """Find one of the phrases at the start of the clause."""
        found = (pattern(language, phrases).match(self.text) for language in self.languages)
        return next(filter(None, found), None)

    def search(self, phrases: str) -> re.Match[str] | None:
        """Find the earliest of the phrases anywhere in the clause."""
        found = (pattern(language, phrases).search(self.text) for language in self._own_language)
        return min(filter(None, found), key=re.Match.start, default=None)

    def after(self, phrases: str) -> "Clause | None":
        """Return what follows one of the phrases, if the clause starts with one."""
        found = self.match(phrases)
        return self.part(found.end()) if found else None

    def before(self, phrases: str) -> "Clause":
        """Return what precedes the first of the phrases, or all of the clause."""
        found = self.search(phrases)
        return self.part(0, found.start()) if found else self

    def without(self, phrases: str) -> "Clause":
        """Return the clause with every occurrence of the phrases removed."""
        text = self.text
        for language in self._own_language:
            text = pattern(language, phrases).sub("", text)
        return Clause(" ".join(text.split()), self.languages)

    def part(self, start: int, end: int | None = None) -> "Clause":
        """Return a slice of the clause."""
        return Clause(self.text[start:end].strip(" :"), self.languages)

    def as_work(self, verb: str = "") -> WorkPhrase:
        """Parse the clause as the object of `verb`, ignoring times, quantities and asides."""
        phrase = self.before("aside").without("quantity").without("time").text
        return parse_work(phrase, verb, vietnamese=self.vietnamese)

    @property
    def _own_language(self) -> tuple[Language, ...]:
        """The languages to search in. In Vietnamese, "do", "can" and "no" are not English words."""
        return self.languages[:-1] or self.languages


def whole_clause(sentence: Sentence) -> Clause:
    """Return all of a sentence as one clause.

    A quotation becomes one word, `_buy_milk_`, so that it can name work but can report nothing.
    """

    def joined(mask: re.Match[str]) -> str:
        quotation = sentence.text[mask.start() : mask.end()]
        return f"_{_NOT_IN_A_NAME.sub('_', quotation).strip('_')}_"

    text = normalise_sentence(_TICK.sub(", done,", _MASK.sub(joined, sentence.masked)))
    text = text.replace("'s been ", " has been ")
    for phrasal, word in _PHRASAL_VERBS:
        text = phrasal.sub(word, text)
    return Clause(_TRAILING_PUNCTUATION.sub("", " ".join(text.split())), sentence.languages)


def split_clauses(whole: Clause) -> list[Clause]:
    """Split a sentence at its punctuation, and before each conjunction that starts a clause."""
    found = []
    for piece in _PUNCTUATION.split(whole.text)[:_MOST_CLAUSES]:
        breaks = pattern(whole.languages[0], "clause_break").finditer(piece)
        starts = sorted({0, *(each.start() for each in breaks if not _joins_nouns(each))})
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            text = _TRAILING_PUNCTUATION.sub("", piece[start:end].strip())
            lead = skip_lead_in(text, 0, whole.languages)
            if conjunction := Clause(text[lead:], whole.languages).match("report_lead"):
                lead += conjunction.end()
            if text[lead:].strip():
                found.append(Clause(text[lead:].strip(), whole.languages, text[:lead].strip()))
    return found[:_MOST_CLAUSES]


def _joins_nouns(conjunction: re.Match[str]) -> bool:
    """Tell whether an "and" joins two nouns and starts no clause: "drag and drop is live"."""
    piece = conjunction.string
    return conjunction.start() == piece.find(" ") + 1 and bool(
        inline_pattern("en", _TWO_NOUNS).match(piece)
    )

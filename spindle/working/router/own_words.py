"""The sentences that a turn's author speaks, apart from what they quote or paste."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from spindle.language.chat import BLOCK, QUOTATION
from spindle.language.sentences import sentence_spans
from spindle.working.router.sentence import Sentence

LONGEST_TYPED = 3000  # characters; of a longer turn, only the first paragraph is the author's
_OPENING = 600  # characters; a longer first paragraph is part of the paste
_WRAPPED_LINE = 70  # characters; a shorter line was ended on purpose

# Ends that `sentence_spans` passes over, since chat goes on in lower case.
_CHAT_END = re.compile(r"(?:[?!]|(?<=\w{3})(?<!etc)(?<!mrs)(?<!prof)\.)\s+|:[ \t]*\n", re.I)
_LINE = re.compile(r"[^\n]*\n")
_MARKER = re.compile(r"(?:[-*+•–]|\d{1,2}[.)]|(?=\[[ xX]?\]))(?:\s*\[([ xX]?)\])?\s+")


@dataclass(frozen=True)
class OwnWords:
    sentences: tuple[Sentence, ...]
    pasted: bool  # whether a block of other words was left out


def own_words(text: str) -> OwnWords:
    pieces = [piece for piece in _between_blocks(text) if piece.strip()]
    if sum(map(len, pieces)) > LONGEST_TYPED:
        paragraph, ended, _ = pieces[0].lstrip()[:_OPENING].partition("\n\n")
        pieces = [paragraph] if ended else []
    sentences = []
    for sentence in chain.from_iterable(map(_sentences, pieces)):
        if sentence.opens("paste_follows") and not sentence.opens("task_heading"):
            colon = sentence.spoken.find(":") + 1 or None
            sentences.append(Sentence(sentence.text[:colon], sentence.spoken[:colon]))
            return OwnWords(tuple(sentences), pasted=True)
        sentences.append(sentence)
    return OwnWords(tuple(sentences), pasted=pieces != [text] and bool(text.strip()))


def _between_blocks(text: str) -> Iterator[str]:
    start = 0
    for block in BLOCK.finditer(text):
        yield text[start : block.start()]
        start = block.end()
    yield text[start:]


def _masked(quotation: re.Match[str]) -> str:
    """As long as the quotation, so that offsets hold, and ending a sentence if it does."""
    last = quotation[0][-2]
    return (f'{last}"' if last in ".!?" else "").rjust(len(quotation[0]), "_")


def _sentences(text: str) -> Iterator[Sentence]:
    spoken = QUOTATION.sub(_masked, text)
    cuts = {0, len(spoken), *(start for start, _ in sentence_spans(spoken))}
    cuts |= {end.end() for end in _CHAT_END.finditer(spoken)}
    cuts |= {line.end() for line in _LINE.finditer(spoken + "\n") if len(line[0]) < _WRAPPED_LINE}
    for start, end in pairwise(sorted(cuts)):
        piece = spoken[start:end]
        start, end = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        marker = _MARKER.match(spoken, start, end)
        start = marker.end() if marker else start
        if start < end:
            ticked = None if not marker or marker[1] is None else marker[1] in {"x", "X"}
            gap = spoken.endswith(("\n\n", "\n\r\n"), 0, start)
            yield Sentence(text[start:end], spoken[start:end], bool(marker), ticked, gap)

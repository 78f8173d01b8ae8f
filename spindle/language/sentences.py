"""Where sentences end."""

import re
from collections.abc import Iterator
from itertools import pairwise

_END = re.compile(r"[.!?…][\"”’')\]]*+\s++|[。！？]\s*+")
# "Dr.", an initial, or the number that opens a list item or a clause.
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|No|Art|Fig|vs|TP|TS|ThS|PGS|GS|e\.g|i\.e|[A-Z])|^\s*\d+)$",
    re.MULTILINE,
)
_LINE = re.compile(r"\n(?![a-zà-ỹ](?!\)))")  # but not where a sentence was wrapped


def sentence_starts(text: str) -> Iterator[int]:
    """The offset of every sentence but the first."""
    for end in _END.finditer(text):
        if end.end() == len(text) or text[end.end()].islower():
            continue
        if not _ABBREVIATION.search(text, max(0, end.start() - 6), end.start()):
            yield end.end()


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Sentences, and lines that stand alone, without the space around them."""
    cuts = sorted({0, len(text), *sentence_starts(text), *(m.end() for m in _LINE.finditer(text))})
    pieces = ((start, text[start:end]) for start, end in pairwise(cuts))
    return [
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in pieces
        if piece.strip()
    ]

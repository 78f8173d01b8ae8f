"""Where sentences end."""

import re
from collections.abc import Iterator

_END = re.compile(r"[.!?…][\"”’')\]]*+\s++|[。！？]\s*+")
# "Dr.", an initial, or the number that opens a list item or a clause.
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|No|Art|Fig|vs|TP|TS|ThS|PGS|GS|e\.g|i\.e|[A-Z])|^\s*\d+)$",
    re.MULTILINE,
)


def sentence_starts(text: str) -> Iterator[int]:
    """The offset of every sentence but the first."""
    for end in _END.finditer(text):
        if end.end() == len(text) or text[end.end()].islower():
            continue
        if not _ABBREVIATION.search(text, max(0, end.start() - 6), end.start()):
            yield end.end()

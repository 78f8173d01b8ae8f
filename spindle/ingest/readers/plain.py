"""Plain text: paragraphs between blank lines."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from spindle.ingest.document import Block, Document


def read_plain(text: str) -> Document:
    return Document("text", blocks=tuple(paragraphs(text.split("\n"))))


def paragraphs(lines: Sequence[str], first_line: int = 1) -> Iterator[Block]:
    number = first_line
    for has_text, group in groupby(lines, key=lambda line: bool(line.strip())):
        stretch = list(group)
        if has_text:
            yield Block("\n".join(stretch).rstrip(), line=number)
        number += len(stretch)

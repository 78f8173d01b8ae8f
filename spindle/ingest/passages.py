"""Chunks as passages: their ids, and the documents that they make up."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spindle.ids import make_id
from spindle.ingest.chunking import Chunk


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    whole: str  # the id that the chunks of one record share; else the passage's own
    document: str  # shared by passages that follow each other
    index: int
    chunk: Chunk


def identify(chunks: Iterable[Chunk], source_id: str) -> Iterator[Passage]:
    """An id follows from the text, so it survives edits elsewhere, and so does its tombstone."""
    seen: Counter[tuple[str | None, ...]] = Counter()
    whole = ""
    for index, chunk in enumerate(chunks):
        record = chunk.record
        what = (chunk.text, record.source, record.ref) if record else (chunk.text,)
        seen[what] += 1  # equal texts stay separate
        id = make_id(source_id, *what, seen[what])
        whole = whole if record and chunk.part else id
        document = whole if record else source_id
        if record and record.source:
            document = make_id(source_id, record.source)
        yield Passage(id, whole, document, index, chunk)


def documents(passages: Iterable[Passage]) -> dict[str, list[Passage]]:
    groups: dict[str, list[Passage]] = {}
    for passage in passages:
        groups.setdefault(passage.document, []).append(passage)
    return groups

"""The enrich stage: turn chunks into passage rows with ids, concepts and edges.

Everything here is by rule. `llm_enrichment` adds what a language model writes.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import polars as pl

from spindle.ids import make_id
from spindle.ingest.chunking import Chunk
from spindle.ingest.concepts import find_concepts
from spindle.language.facets import tag as tag_facet
from spindle.language.period_in_text import find_period
from spindle.readers.document import Document
from spindle.readers.metadata import as_metadata
from spindle.store.edges import AMENDS, REPLACES
from spindle.store.memory_rows import index_columns
from spindle.store.schemas import COLUMNS, PASSAGE, frame
from spindle.store.source_changes import Subgraph

# Raise it when reading, chunking or enriching changes: stored sources are then read again.
RULES = 4
FIRST_RULES = 1  # of the first release, which neither masked secrets nor followed named files

_ACROSS_HEADINGS = 0.3  # the weight of `next` where a new heading begins a new subject


@dataclass(frozen=True, slots=True)
class Passage:
    """A chunk with its ids, and its position in the source."""

    id: str
    whole: str  # the id that the chunks of one record share; else the passage's own
    document: str  # shared by passages that follow each other
    index: int
    chunk: Chunk


def assign_ids(chunks: Iterable[Chunk], source_id: str) -> Iterator[Passage]:
    """Yield a passage for each chunk.

    An id is derived from the text, so the id and its tombstone survive edits elsewhere in the file.
    """
    seen: Counter[tuple[str | None, ...]] = Counter()
    whole = ""
    for index, chunk in enumerate(chunks):
        record = chunk.record
        what = (chunk.text, record.source, record.ref) if record else (chunk.text,)
        seen[what] += 1  # equal texts stay separate
        id = make_id(source_id, *what, seen[what])
        whole = whole if record and chunk.part else id
        document = whole if record else source_id
        if (member := chunk.member) and not record:
            document = make_id(source_id, *member.path, chunk.title, member.author, member.at)
        if record and record.source:
            document = make_id(source_id, record.source)
        yield Passage(id, whole, document, index, chunk)


def _by_document(passages: Iterable[Passage]) -> dict[str, list[Passage]]:
    groups: dict[str, list[Passage]] = {}
    for passage in passages:
        groups.setdefault(passage.document, []).append(passage)
    return groups


def enrich(passages: Sequence[Passage], source_id: str, file: Document) -> Subgraph:
    """Build the nodes, edges and concepts of one source's passages."""
    nodes: list[dict[str, Any]] = []
    edges: list[tuple[str, str, str, float]] = []
    concepts: dict[str, tuple[str, str]] = {}
    for document_id, document in _by_document(passages).items():
        edges += [(a.id, "next", b.id, _next_weight(a, b)) for a, b in pairwise(document)]
        found = find_concepts([passage.chunk for passage in document], document_id)
        for passage, subject in zip(document, found, strict=True):
            member = passage.chunk.member
            own = member.document if member else file
            nodes.append(_node(passage, subject.facets, as_metadata(own.metadata)[0], own.tags))
            related = {
                "about": subject.about,
                "mentions": subject.mentions,
                REPLACES: subject.replaces,
                AMENDS: subject.amends,
            }
            for relation, named in related.items():
                for key, name in named.items():
                    if key not in concepts:
                        concepts[key] = (make_id("concept", key), name)
                    edges.append((passage.id, relation, concepts[key][0], 1.0))
    provenance = {
        "source_id": pl.lit(source_id),
        "extractor": pl.lit(f"{file.extractor}, rules {RULES}"),
    }
    return Subgraph(
        frame("nodes", nodes).with_columns(**provenance),
        _edges(edges).with_columns(**provenance),
        frame(
            "concepts", [{"id": id, "key": k, "text": name} for k, (id, name) in concepts.items()]
        ),
    )


def _node(
    passage: Passage, facets: list[str], metadata: Mapping[str, Any], tags: Sequence[str]
) -> dict[str, Any]:
    """Return a passage's row. `metadata` and `tags` are the file's, to which a record adds."""
    chunk, record = passage.chunk, passage.chunk.record
    if record:
        metadata, tags = {**metadata, **record.metadata}, [*dict.fromkeys((*tags, *record.tags))]
    at = (record.at if record else None) or (chunk.member.at if chunk.member else None)
    period = find_period(chunk.text, at) if at else None
    row = {
        "id": passage.id,
        "kind": "passage",
        "stored_as": PASSAGE,
        "ref": record and record.ref,
        "text": chunk.text,
        "title": chunk.title,
        "source": record and record.source,
        "author": chunk.author,
        "at": at,
        "told_start": period and period.start,
        "told_end": period and period.end,
        "document": passage.document,
        "whole": passage.whole,
        "position": passage.index,
        "content": chunk.content,
        "confidence": chunk.confidence,
        "pages": list(chunk.pages),
        "headings": list(chunk.headings),
        "lines": list(chunk.lines or ()),
        "context": chunk.context,
        "facets": [*facets, *sorted(set(map(tag_facet, tags)))],
        "tags": list(tags) or None,
        "metadata": json.dumps(metadata, ensure_ascii=False) if metadata else None,
    }
    return row | index_columns(row)


def _next_weight(first: Passage, second: Passage) -> float:
    return 1.0 if first.chunk.headings == second.chunk.headings else _ACROSS_HEADINGS


def _edges(rows: list[tuple[str, str, str, float]]) -> pl.DataFrame:
    given = {name: COLUMNS["edges"][name] for name in ("tail", "relation", "head", "weight")}
    ruled = pl.DataFrame(rows, given, orient="row").with_columns(made_by=pl.lit("rule"))
    return ruled.match_to_schema(COLUMNS["edges"], missing_columns="insert")

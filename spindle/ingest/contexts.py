"""The model's part of enrichment: for each passage, a context and the concepts that it bears on.

It works on a source's rows, so it serves an ingest and a backfill alike. A reply can reach its own
passage's context and edges, and nothing else.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any

import polars as pl

from spindle import progress
from spindle.ids import make_id
from spindle.ingest.annotation import Annotation, read_annotation
from spindle.language.detect import language_name
from spindle.language.secrets import mask_secrets
from spindle.models.llm import Model, Query
from spindle.models.tokens import count_tokens
from spindle.store.changes import Subgraph
from spindle.store.passages import BY_MODEL, as_line, rewritten
from spindle.store.schemas import frame

_SHOWN = ("id", "text", "title", "source", "author", "at", "pages", "headings", "document")
_GAP = "[…]"
_MENTION = 0.7  # the weight of a concept that only a model saw; those found by rule have 1

Row = dict[str, Any]


def carried_over(graph: Subgraph, stored: Subgraph) -> Subgraph:
    """An edited file keeps what was paid for, on the passages that the edit left alone."""
    written = stored.nodes.drop_nulls("model_context")
    kept = written.join(graph.nodes, on=["id", "context"], how="semi", nulls_equal=True)
    by_model = {row.pop("id"): row for row in kept.select("id", *BY_MODEL).to_dicts()}
    edges = stored.edges.filter(pl.col("origin").is_in(by_model.keys()))
    return replace(graph, nodes=rewritten(graph.nodes, by_model), edges=_joined(graph.edges, edges))


def with_contexts(graph: Subgraph, wanted: Collection[str], model: Model) -> tuple[Subgraph, int]:
    """Also returns how many were written. A passage for which the model fails stays as it was."""
    if not wanted:
        return graph, 0
    source_id, wanted = graph.nodes["source_id"][0], set(wanted)
    documents = graph.nodes.sort("position").select(_SHOWN).partition_by("document")
    places = [
        (document, at)
        for document in (_Document([_masked(row) for row in rows.to_dicts()]) for rows in documents)
        for at, row in enumerate(document.rows)
        if row["id"] in wanted
    ]

    def annotate(place: tuple[_Document, int]) -> Annotation | None:
        return model.ask("context", partial(place[0].query, place[1]), source_id)

    found = {}
    for done, annotation in enumerate(model.each(annotate, places)):
        progress.advance("contexts", done + 1, len(places))
        if annotation:
            document, at = places[done]
            found[document.rows[at]["id"]] = annotation
    made_by = {"model": model.name, "prompt": model.prompts["context"].version}
    return _annotated(graph, found, made_by, source_id), len(found)


def _masked(row: Row) -> Row:
    """Mask a row for the model. A backfill also meets rows that were stored with their secrets."""
    masked = {
        name: mask_secrets(row[name]).text
        for name in ("text", "title", "source", "author")
        if row[name]
    }
    return row | masked | {"headings": [mask_secrets(each).text for each in row["headings"]]}


def _annotated(
    graph: Subgraph, found: dict[str, Annotation], made_by: Row, source_id: str
) -> Subgraph:
    concept = partial(make_id, "concept")
    provenance = made_by | {"made_by": "model", "source_id": source_id, "extractor": "context"}
    edges = [
        provenance | {"tail": a, "relation": relation, "head": b, "weight": weight, "origin": id}
        for id, each in found.items()
        for a, relation, b, weight in (
            *((id, "mentions", concept(key), _MENTION) for key in each.concepts),
            *((concept(a), relation, concept(b), 1.0) for a, relation, b in each.relations),
        )
    ]
    concepts = [
        {"id": concept(key), "key": key, "text": name}
        for each in found.values()
        for key, name in each.concepts.items()
    ]
    by_model = {id: made_by | {"model_context": each.context} for id, each in found.items()}
    others = graph.edges.filter(~pl.col("origin").is_in(found.keys()).fill_null(False))
    return Subgraph(
        rewritten(graph.nodes, by_model),
        _joined(others, frame("edges", edges)),
        pl.concat([graph.concepts, frame("concepts", concepts)]),
    )


def _joined(edges: pl.DataFrame, by_model: pl.DataFrame) -> pl.DataFrame:
    """A passage names a concept once, and the rules' word comes first."""
    return pl.concat(
        [
            edges,
            by_model.join(
                edges.filter(made_by="rule"), on=["tail", "head"], how="anti", maintain_order="left"
            ),
        ]
    )


@dataclass(eq=False)
class _Document:
    rows: Sequence[Row]

    def __post_init__(self) -> None:
        self._stretch = cache(self._stretch_text)
        self._stretches = cache(self._stretch_numbers)

    def query(self, at: int, window: int) -> Query[Annotation]:
        row = self.rows[at]
        shown = self._stretch(self._stretches(window)[at], window)
        fields = {
            "title": row["title"] or row["source"] or "",
            "document": shown,
            "place": self._place(at),
            "passage": self._texts[at],
            "language": language_name(f"{row['text']}\n{shown}"),
        }
        seen = "\n".join([fields["title"], *row["headings"], row["text"], shown])
        return Query(fields, partial(read_annotation, shown=seen))

    def _stretch_numbers(self, window: int) -> list[int]:
        """A long document is shown in fixed stretches, so that their passages share a prefix."""
        if sum(self._sizes) <= window:
            return [0] * len(self.rows)
        room = max(window - self._sizes[0] - max(self._sizes), 1)
        return [(end - 1) // room for end in accumulate(self._sizes)]

    def _stretch_text(self, number: int, window: int) -> str:
        """With the document's opening, which says what it is."""
        inside = [at for at, each in enumerate(self._stretches(window)) if each == number]
        has_room = inside[0] > 0 and sum(self._sizes[at] for at in (0, *inside)) <= window
        parts = [self._texts[0]] * has_room + [_GAP] * (inside[0] > 0)
        parts += [self._texts[at] for at in inside] + [_GAP] * (inside[-1] < len(self.rows) - 1)
        return "\n\n".join(parts)

    def _place(self, at: int) -> str:
        row, last_page = self.rows[at], max(self.rows[-1]["pages"], default=0)
        place = f"part {at + 1} of {len(self.rows)}"
        if row["pages"]:
            place = f"page {row['pages'][0]} of {last_page}"
        return place + (f", under {' › '.join(row['headings'])}" if row["headings"] else "")

    @cached_property
    def _texts(self) -> list[str]:
        return list(map(as_line, self.rows))

    @cached_property
    def _sizes(self) -> list[int]:
        return [count_tokens(text) + 1 for text in self._texts]

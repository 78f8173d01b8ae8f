"""The relations between memories, and `Edge`: one edge, as notes, corrections and nights use it."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from spindle.ids import make_id
from spindle.results import DoubtKind, Step
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot

ASSOCIATIVE = ("similar", "related_to")
DISTINCT = "distinct_from"  # a verdict that both of two notes hold, so they are not compared again
# Doubts lead from the later memory to the earlier. Their weight is how likely they are to be real.
MAY_UPDATE, MAY_REPEAT, MAY_CLOSE = DOUBTS = ("may_update", "may_repeat", "may_close")
DOUBT_KINDS: dict[str, DoubtKind] = {MAY_UPDATE: "update", MAY_REPEAT: "same", MAY_CLOSE: "done"}
REVIEW_THRESHOLD = 0.5  # the weight from which a doubt is put to the user
CLOSES = "closes"  # from a report of finished or dropped work to its task
# From a passage to another document, or to its number or name: all of that document is replaced.
REPLACES, REPEALS = ENDS_DOCUMENT = ("replaces", "repeals")
AMENDS = "amends"  # from a passage to the article of a law that it changes
CONCEPT_RELATIONS = ("about", "mentions")  # a concept lives while one of these reaches it
# These belong to one wording of a memory, so a memory that takes its place does not inherit them.
POSITIONAL = (*CONCEPT_RELATIONS, "next", "summary_of", "supersedes", DISTINCT, *DOUBTS)

# `Edge.fades`, for a frame.
EDGE_FADES = pl.col("relation").is_in(ASSOCIATIVE) & (pl.col("made_by") != "user")

KEY_COLUMNS = ["tail", "relation", "head"]
EdgeKey = tuple[str, str, str]


class Edge(NamedTuple):
    """A row of `edges`, without its provenance. It leads from `tail` to `head`."""

    tail: str
    relation: str
    head: str
    weight: float = 1.0
    made_by: str = "rule"
    restored_at: float | None = None  # when it was made, last walked or last confirmed

    @property
    def key(self) -> EdgeKey:
        """What identifies the edge: its tail, relation and head."""
        return self[:3]

    @property
    def fades(self) -> bool:
        """Whether it loses energy, which an association does unless the user made it."""
        return self.relation in ASSOCIATIVE and self.made_by != "user"

    def other_end(self, id: str) -> str:
        """Return the end that is not `id`."""
        return self.head if self.tail == id else self.tail


def inherited_edges(edges: Iterable[Edge], old: str, new: str) -> list[Edge]:
    """Return copies of memory `old`'s edges for memory `new`, which takes its place."""
    return [
        edge._replace(tail=new) if edge.tail == old else edge._replace(head=new)
        for edge in edges
        if edge.other_end(old) != new
        and edge.relation != "supersedes"
        and (edge.relation not in POSITIONAL or edge.made_by == "user")
    ]


def edges_on_path(path: Sequence[Step]) -> list[EdgeKey]:
    """Return the keys of the edges that a recall's path follows."""
    return [
        (b.id, b.relation or "", a.id) if b.backward else (a.id, b.relation or "", b.id)
        for a, b in pairwise(path)
    ]


def read_edges(snapshot: Snapshot, since: int = 0, **among: Collection[str] | None) -> list[Edge]:
    """Return the edges that match, filtered as by `Snapshot.rows`."""
    return as_edges(snapshot.rows("edges", Edge._fields, since, **among))


def as_edges(rows: pl.DataFrame) -> list[Edge]:
    """Convert rows of the table to `Edge`s."""
    return [Edge(*row) for row in edge_fields(rows).iter_rows()]


def edge_fields(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the columns that an `Edge` has, with weights rounded to what 32 bits kept of them."""
    exact = pl.col("weight").cast(pl.Float64).round(4)
    return rows.select(Edge._fields).with_columns(exact)


def edge_rows(edges: Iterable[Edge], extractor: str | None = None) -> pl.DataFrame:
    """Convert `Edge`s to rows of the table."""
    return frame("edges", [edge._asdict() | {"extractor": extractor} for edge in edges])


def edges_touching(snapshot: Snapshot, ids: Collection[str]) -> pl.DataFrame:
    """Return the rows of the edges that have either end among the ids."""
    ends = [snapshot.rows("edges", tail=ids), snapshot.rows("edges", head=ids)]
    return pl.concat(ends).unique("serial", maintain_order=True)


def existing_ids(snapshot: Snapshot, ids: Collection[str]) -> set[str]:
    """Return those of the ids that name a stored memory or concept."""
    found = set(snapshot.rows("nodes", ["id"], id=ids)["id"])
    return found | set(snapshot.rows("concepts", ["id"], id=set(ids) - found)["id"])


def doubt_id(relation: str, later: str, earlier: str) -> str:
    """Return the id that `settle` takes. It is the same before and after a night."""
    return make_id("doubt", relation, later, earlier)


def doubt_id_of(doubt: Edge) -> str:
    """Return the id of the doubt that an edge stands for."""
    return doubt_id(doubt.relation, doubt.tail, doubt.head)

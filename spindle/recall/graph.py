"""The edges of a scope as arrays. A vertex is a memory's slot, or below zero for a concept."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from spindle.recall.postings import Floats, Ints, Postings, grown

# A way is a relation and a direction: way 2r follows relation r, and way 2r + 1 goes against it.
RELATIONS = ("about", "mentions", "next")
WAYS = 2 * len(RELATIONS)
ABOUT, ABOUT_BACK, MENTIONS, MENTIONS_BACK, NEXT, NEXT_BACK = range(WAYS)


@dataclass(frozen=True, slots=True)
class Arcs:
    """Edges as they are walked, in parallel arrays."""

    which: Ints  # the position of its tail among the vertices asked for
    tails: Ints
    heads: Ints
    ways: Ints
    weights: Floats
    fan: Ints  # how many arcs leave its tail the same way


class Concept(NamedTuple):
    id: str
    name: str


class Graph:
    def __init__(self) -> None:
        self.by_key: dict[str, int] = {}  # concepts' vertices
        self._concepts: list[tuple[str, str]] = []  # vertex -1 is the first
        self.edge_count = 0
        self._concept_vertices: dict[str, int] = {}
        self._adjacency = Postings()  # vertex and way → edges
        self._size = 0
        self._serials = np.zeros(0, np.int64)  # -1 once removed
        self._ends = np.zeros((0, 2), np.int64)
        self._runs_on = np.zeros(0, bool)

    def concept(self, vertex: int) -> Concept:
        return Concept(*self._concepts[~vertex])

    def add_concepts(self, rows: pl.DataFrame) -> None:
        for id, name, key in rows.select("id", "text", "key").rows():
            vertex = self._concept_vertices.setdefault(id, ~len(self._concepts))
            self._concepts[~vertex : ~vertex + 1] = [(id, name)]
            self.by_key[key] = vertex

    def add_edges(self, rows: pl.DataFrame, slots: dict[str, int]) -> None:
        concepts = self._concept_vertices
        tails, heads = (
            np.array([concepts.get(id) or slots[id] for id in rows[end].to_list()], np.int64)
            for end in ("tail", "head")
        )
        ways = 2 * rows["relation"].cast(pl.Enum(RELATIONS)).to_physical().to_numpy().astype(int)
        edges = np.arange(self._size, self._size + len(rows))
        self._size += len(rows)
        self.edge_count += len(rows)
        self._serials = grown(self._serials, self._size, -1)
        self._ends = grown(self._ends, self._size)
        self._runs_on = grown(self._runs_on, self._size)
        self._serials[edges] = rows["serial"].to_numpy()
        self._ends[edges] = np.c_[tails, heads]
        self._runs_on[edges] = (ways == NEXT) & (rows["weight"].to_numpy() >= 1)
        keys = np.r_[tails * WAYS + ways, heads * WAYS + ways + 1]
        self._adjacency.add(keys, np.tile(edges, 2), np.tile(rows["weight"].to_numpy(), 2))

    def keep_only(self, serials: Ints) -> None:
        gone = (self._serials >= 0) & ~np.isin(self._serials, serials)
        self._serials[gone] = -1
        self._runs_on[gone] = False
        self.edge_count -= int(gone.sum())
        self._adjacency.remove(gone)

    def successions(self) -> tuple[Ints, Ints]:
        """Each memory that runs on into another with no heading between, and that other."""
        pairs = self._ends[self._runs_on]
        return pairs[:, 0].copy(), pairs[:, 1].copy()

    def count(self, vertices: Ints, way: int) -> Ints:
        return self._adjacency.count(vertices * WAYS + way)

    def arcs_from(self, vertices: Ints, most: int) -> Arcs:
        """All but those of a way on which a vertex has more than `most`."""
        keys = (vertices[:, None] * WAYS + np.arange(WAYS)).ravel()
        found, fan = self._adjacency.find(keys, most)
        ways = found.which % WAYS
        heads = self._ends[found.values, 1 - ways % 2]
        which = found.which // WAYS
        return Arcs(which, vertices[which], heads, ways, found.weights, fan[found.which])

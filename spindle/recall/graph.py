"""The edges of a scope as arrays. A vertex is a memory's slot, or below zero for a concept."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spindle.recall.postings import Floats, Ints, Postings, grown
from spindle.store.edges import ASSOCIATIVE

# A way is a family of relations and a direction: way 2f follows family f, and 2f + 1 goes back.
WAYS = 12
(
    ABOUT,
    ABOUT_BACK,
    MENTIONS,
    MENTIONS_BACK,
    NEXT,
    NEXT_BACK,
    SUMMARY_OF,
    SUMMARY_OF_BACK,
    ASSOCIATED,
    ASSOCIATED_BACK,
    LINKED,  # by any other relation, or by a user
    LINKED_BACK,
) = range(WAYS)
_WAY_OF = {"about": ABOUT, "mentions": MENTIONS, "next": NEXT, "summary_of": SUMMARY_OF}
_WAY_OF |= dict.fromkeys(ASSOCIATIVE, ASSOCIATED)

Columns = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Arcs:
    """Edges as they are walked, in parallel arrays."""

    which: Ints  # the position of its tail among the vertices asked for
    tails: Ints
    heads: Ints
    ways: Ints
    weights: Floats
    fan: Ints  # how many arcs leave its tail the same way
    edges: Ints


class Concept(NamedTuple):
    id: str
    name: str
    stored_at: float


class Graph:
    def __init__(self) -> None:
        self.by_key: dict[str, int] = {}  # concepts' vertices
        self.by_id: dict[str, int] = {}
        self.linked: set[int] = set()  # the vertices that have had a typed relation
        self.relations: list[str] = []  # by edge, as is the next
        self.makers: list[str] = []
        self.restored = np.zeros(0)
        self._concepts: list[tuple[str, str, float]] = []  # vertex -1 is the first
        self._adjacency = Postings()  # vertex and way → edges
        self._serials = np.zeros(0, np.int64)  # -1 once removed
        self._ends = np.zeros((0, 2), np.int64)
        self._runs_on = np.zeros(0, bool)

    def concept(self, vertex: int) -> Concept:
        return Concept(*self._concepts[~vertex])

    def add_concepts(self, rows: Columns) -> None:
        for id, name, key, at in zip(
            rows["id"], rows["text"], rows["key"], rows["stored_at"], strict=True
        ):
            vertex = self.by_id.setdefault(id, ~len(self._concepts))
            self._concepts[~vertex : ~vertex + 1] = [(id, name, at)]
            self.by_key[key] = vertex

    def add_edges(self, rows: Columns, slots: dict[str, int]) -> None:
        concepts = self.by_id
        tails, heads = (
            np.array([concepts.get(id) or slots[id] for id in rows[end]], np.int64)
            for end in ("tail", "head")
        )
        pairs = zip(rows["relation"], rows["made_by"], strict=True)
        ways = np.array([LINKED if by == "user" else _WAY_OF.get(r, LINKED) for r, by in pairs])
        weights = np.asarray(rows["weight"], np.float32)
        edges = np.arange(len(self.relations), len(self.relations) + len(ways))
        self.relations += map(sys.intern, rows["relation"])
        self.makers += map(sys.intern, rows["made_by"])
        size = len(self.relations)
        self._serials = grown(self._serials, size, -1)
        self._ends = grown(self._ends, size)
        self._runs_on = grown(self._runs_on, size)
        self.restored = grown(self.restored, size)
        self._serials[edges] = rows["serial"]
        self._ends[edges, 0], self._ends[edges, 1] = tails, heads
        self._runs_on[edges] = (ways == NEXT) & (weights >= 1)
        self.restored[edges] = np.asarray(rows["restored_at"], float)
        self.linked.update(tails[ways == LINKED].tolist(), heads[ways == LINKED].tolist())
        keys = np.concatenate([tails * WAYS + ways, heads * WAYS + ways + 1])
        self._adjacency.add(keys, np.tile(edges, 2), np.tile(weights, 2))

    @property
    def serials(self) -> Ints:
        return self._serials[self._serials >= 0]

    def keep_only(self, serials: Ints) -> None:
        gone = (self._serials >= 0) & ~np.isin(self._serials, serials)
        self._serials[gone] = -1
        self._runs_on[gone] = False
        self._adjacency.remove(gone)

    def successions(self) -> tuple[Ints, Ints]:
        """Each memory that runs on into another with no heading between, and that other."""
        pairs = self._ends[self._runs_on]
        return pairs[:, 0].copy(), pairs[:, 1].copy()

    def count(self, vertices: Ints, way: int) -> Ints:
        return self._adjacency.count(vertices * WAYS + way)

    def arcs_from(self, vertices: Ints, most: int | None = None) -> Arcs:
        """All but those of a way on which a vertex has more than `most`."""
        keys = (vertices[:, None] * WAYS + np.arange(WAYS)).ravel()
        found, fan = self._adjacency.find(keys, most)
        ways = found.which % WAYS
        heads = self._ends[found.values, 1 - ways % 2]
        which = found.which // WAYS
        return Arcs(
            which, vertices[which], heads, ways, found.weights, fan[found.which], found.values
        )

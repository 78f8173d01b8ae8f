"""The part of a scope that is drawn: its nodes, numbered from 0, and the edges among them."""

from dataclasses import dataclass

import numpy as np

from spindle.language.normalise import one_line
from spindle.recall import lookup
from spindle.recall.arrays import Floats, Ints, Mask
from spindle.recall.index import Index
from spindle.recall.index.graph import ABOUT, MENTIONS
from spindle.results import Item

_LABEL = 60  # characters; the page cuts a label further where it has less room


@dataclass(frozen=True, slots=True)
class Node:
    item: Item
    label: str
    full_energy: float | None  # what it was born with; None for what does not fade


@dataclass(frozen=True, slots=True)
class Network:
    nodes: list[Node]
    ends: Ints  # by edge, its tail and its head; the next two are by edge too
    relations: list[str]
    weights: Floats

    @property
    def is_concept(self) -> Mask:
        return np.array([node.item.kind == "concept" for node in self.nodes], bool)

    @property
    def degrees(self) -> Ints:
        return np.bincount(self.ends.ravel(), minlength=len(self.nodes))


def read_network(index: Index, *, deep: bool) -> Network:
    """A concept is drawn only if a drawn memory names it, or it would give the archive away."""
    slots = np.flatnonzero(index.listed if deep else index.current)
    if not len(slots):
        return Network([], np.zeros((0, 2), np.int64), [], np.zeros(0, np.float32))
    naming = index.graph.arcs_from(slots)
    concepts = naming.heads[np.isin(naming.ways, (ABOUT, MENTIONS)) & (naming.heads < 0)]
    vertices = np.union1d(concepts, slots)
    arcs = index.graph.arcs_from(vertices)
    drawn = (arcs.ways % 2 == 0) & np.isin(arcs.heads, vertices) & (arcs.heads != arcs.tails)
    return Network(
        [_node(index, vertex) for vertex in vertices.tolist()],
        np.searchsorted(vertices, np.column_stack([arcs.tails[drawn], arcs.heads[drawn]])),
        [index.graph.relation(edge) for edge in arcs.edges[drawn].tolist()],
        arcs.weights[drawn],
    )


def _node(index: Index, vertex: int) -> Node:
    item = lookup.item(index, vertex)
    full = None if item.energy is None else float(index.states["birth"][vertex])
    return Node(item, one_line(lookup.step(index, vertex).label, _LABEL), full)

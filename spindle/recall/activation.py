"""Spreading activation, from the best direct matches along the graph's edges.

A memory receives from a seed the seed's weight times the conductances on the strongest path
between them. With −log conductance as an edge's length that is the shortest path, which igraph
finds for all seeds in one call, on a capped neighbourhood and never on the whole graph.
"""

from dataclasses import dataclass

import igraph
import numpy as np

from spindle.language.names import KEY_WORD
from spindle.language.normalise import fold
from spindle.recall.graph import ABOUT_BACK, MENTIONS, MENTIONS_BACK, NEXT, NEXT_BACK, WAYS, Arcs
from spindle.recall.index import Index
from spindle.recall.postings import Floats, Ints, Mask
from spindle.recall.similarity import Match
from spindle.tuning import Tuning

_FAINT = 0.03  # activation that could not change a ranking, so is not carried on
_FRONTIER = 12  # memories from which a later hop starts
_FEW_MENTIONS = 3


@dataclass(frozen=True)
class Spread:
    slots: Ints  # the memories reached, sorted
    received: Floats  # by each, from the seed that gave it most
    origins: Ints  # that seed
    _vertices: Ints
    _graph: igraph.Graph
    _ways: Ints
    _lengths: list[float]

    def path(self, position: int) -> list[tuple[int, int | None]]:
        """The vertices from the seed to `slots[position]`, each with the way that led to it."""
        origin = int(self.origins[position])
        ends = self._vertices.searchsorted([origin, self.slots[position]]).tolist()
        arcs = self._graph.get_shortest_path(*ends, weights=self._lengths, output="epath")
        heads = (self._vertices[self._graph.es[arc].target] for arc in arcs)
        return [
            (origin, None),
            *((int(v), int(self._ways[a])) for v, a in zip(heads, arcs, strict=True)),
        ]


def spread(
    seeds: Ints,
    weights: Floats,
    question: str,
    match: Match,
    visible: Mask,
    index: Index,
    tuning: Tuning,
) -> Spread | None:
    """None where no edge leads from a seed to another memory."""
    tails, heads, ways, conductance = _neighbourhood(
        seeds, weights, question, visible, index, tuning
    )
    vertices, local = np.unique(np.concatenate([seeds, tails, heads]), return_inverse=True)
    ends = local[len(seeds) :].reshape(2, -1)
    graph = igraph.Graph(len(vertices), ends.T.tolist(), directed=True)
    lengths = (-np.log(conductance)).tolist()
    first = int(vertices.searchsorted(0))  # concepts come before it
    slots = vertices[first:]
    distances = graph.distances(
        local[: len(seeds)].tolist(), range(first, len(vertices)), lengths or None
    )
    strength = np.exp(-np.array(distances)) * (seeds[:, None] != slots)
    if not strength.any():
        return None
    received = strength * weights[:, None] * _relevance(seeds, slots, match, index, tuning)
    best = np.minimum(received.max(axis=0), 1)
    return Spread(slots, best, seeds[received.argmax(axis=0)], vertices, graph, ways, lengths)


def _neighbourhood(
    seeds: Ints, weights: Floats, question: str, visible: Mask, index: Index, tuning: Tuning
) -> tuple[Ints, Ints, Ints, Floats]:
    """The arcs that could carry more than a faint activation, with their conductances."""
    asked = f" {' '.join(KEY_WORD.findall(fold(question)))} "
    gathered: list[tuple[Ints, Ints, Ints, Floats]] = []
    expanded: set[int] = set()

    def expand(strengths: dict[int, float], keep: float) -> dict[int, float]:
        vertices = np.array(sorted(strengths.keys() - expanded), np.int64)
        expanded.update(strengths)
        arcs = index.graph.arcs_from(vertices, tuning.most_arcs)
        conductance = keep * _conductance(arcs, asked, index, tuning)
        held = np.array([strengths[vertex] for vertex in vertices.tolist()])
        carried = conductance * held[vertices.searchsorted(arcs.tails)]
        open_ = (carried > _FAINT) & ((arcs.heads < 0) | visible[np.maximum(arcs.heads, 0)])
        order = np.flatnonzero(open_)[carried[open_].argsort(kind="stable")]
        gathered.append(
            (arcs.tails[order], arcs.heads[order], arcs.ways[order], conductance[order])
        )
        return dict(
            zip(arcs.heads[order].tolist(), carried[order].tolist(), strict=True)
        )  # the strongest

    frontier = dict(zip(seeds.tolist(), weights.tolist(), strict=True))
    for hop in range(tuning.hops):
        reached = expand(frontier, tuning.later_hop if hop else 1)
        concepts = {vertex: strength for vertex, strength in reached.items() if vertex < 0}
        reached = (expand(concepts, 1) if concepts else {}) | reached
        new = sorted(reached.keys() - expanded, key=lambda vertex: -reached[vertex])
        if not (frontier := {vertex: reached[vertex] for vertex in new[:_FRONTIER]}):
            break
    tails, heads, ways, conductance = map(np.concatenate, zip(*gathered, strict=True))
    return tails, heads, ways, conductance


def _conductance(arcs: Arcs, asked: str, index: Index, tuning: Tuning) -> Floats:
    base, fan_power = np.ones(WAYS), np.zeros(WAYS)
    base[[ABOUT_BACK, MENTIONS_BACK]] = tuning.about, tuning.mentions
    base[[NEXT, NEXT_BACK]] = tuning.next, tuning.previous
    fan_power[[ABOUT_BACK, MENTIONS_BACK]] = tuning.about_fan, tuning.mentions_fan
    others = np.maximum(arcs.fan - (arcs.ways == MENTIONS_BACK), 1)  # than the one it came from
    conductance = arcs.weights * base[arcs.ways] / others ** fan_power[arcs.ways]

    if len(into := np.flatnonzero(arcs.heads < 0)):
        concepts = arcs.heads[into]
        mentions = np.maximum(index.graph.count(concepts, MENTIONS_BACK) / _FEW_MENTIONS, 1)
        named = [f" {index.graph.concept(vertex).folded} " in asked for vertex in concepts.tolist()]
        conductance[into] *= (
            np.where(named, tuning.named_concept, 1) / mentions**tuning.common_concept
        )
    if index.has_turns:
        from_turn = (arcs.tails >= 0) & index.memories["turn"][np.maximum(arcs.tails, 0)]
        conductance[from_turn & (arcs.ways == MENTIONS)] *= tuning.turn_concept
        onward = from_turn & (arcs.heads >= 0)
        conductance[onward] *= index.leaning(tuning.short_turn)[arcs.heads[onward]]
    return np.asarray(conductance)


def _relevance(seeds: Ints, slots: Ints, match: Match, index: Index, tuning: Tuning) -> Floats:
    """By seed and memory: a factor for how much the memory adds to what the seed answers."""
    lacking = ~match.words.has(seeds) * match.words.rarity
    supplied = lacking @ match.words.has(slots).T / (lacking.sum(axis=1, keepdims=True) + 1e-9)
    factor = 1 + tuning.unanswered * supplied
    if match.cosine is not None and match.trusted:
        cosine = np.maximum(match.cosine[slots], 0)
        factor *= 1 - tuning.off_topic * (1 - cosine / (cosine.max() or 1))
    if authors := [cue.slots for cue in match.cues if cue.kind in ("author", "role")]:
        by_other = index.memories["turn"].copy()
        by_other[np.concatenate(authors)] = False
        factor *= np.where(by_other[slots], tuning.other_author, 1)
    return np.asarray(factor)

"""Spreading activation, from the best direct matches along the graph's edges.

A memory receives from a seed the seed's weight times the conductances on the strongest path
between them. With −log conductance as an edge's length that is the shortest path, which igraph
finds for all seeds in one call, on a capped neighbourhood and never on the whole graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import igraph
import numpy as np

from spindle.recall.arrays import Floats, Ints
from spindle.recall.neighbourhood import Wiring
from spindle.recall.similarity import Match
from spindle.tuning import Tuning

# The vertices from a seed on, each with the edge that led to it and the way that was walked.
Path = list[tuple[int, int | None, int]]

_NOTICEABLE = 0.1  # activation from which the graph counts as having found a memory


@dataclass(frozen=True)
class Spread:
    slots: Ints  # the memories reached, sorted
    received: Floats  # by each, from the seed that gave it most
    origins: Ints  # that seed
    _vertices: Ints
    _graph: igraph.Graph
    _wiring: Wiring

    def paths(self, slots: Sequence[int]) -> dict[int, Path]:
        """For those of the slots that received a noticeable activation."""
        by_origin: dict[int, list[int]] = {}
        positions = np.minimum(self.slots.searchsorted(slots), len(self.slots) - 1)
        for slot, at in zip(slots, positions.tolist(), strict=True):
            if self.slots[at] == slot and self.received[at] >= _NOTICEABLE:
                by_origin.setdefault(int(self.origins[at]), []).append(slot)
        found = {}
        heads, edges, ways = self._wiring.heads, self._wiring.edges, self._wiring.ways
        for origin, targets in by_origin.items():
            start, *ends = self._vertices.searchsorted([origin, *targets]).tolist()
            routes = self._graph.get_shortest_paths(start, ends, "length", output="epath")
            for slot, arcs in zip(targets, routes, strict=True):
                walked = ((int(heads[a]), int(edges[a]), int(ways[a])) for a in arcs)
                found[slot] = [(origin, None, 0), *walked]
        return found


def spread(
    seeds: Ints, weights: Floats, wiring: Wiring, match: Match, tuning: Tuning
) -> Spread | None:
    """None where no edge leads from a seed to another memory."""
    if not len(wiring.tails):
        return None
    ends = np.concatenate([seeds, wiring.tails, wiring.heads])
    vertices, local = np.unique(ends, return_inverse=True)
    graph = igraph.Graph(
        len(vertices), local[len(seeds) :].reshape(2, -1).T.tolist(), directed=True
    )
    graph.es["length"] = (-np.log(wiring.conductance)).tolist()
    first = int(vertices.searchsorted(0))  # concepts come before it
    slots = vertices[first:]
    distances = graph.distances(local[: len(seeds)].tolist(), range(first, len(vertices)), "length")
    strength = np.exp(-np.array(distances)) * (seeds[:, None] != slots)
    if not strength.any():
        return None
    relevance = _relevance(match.field.place(seeds), match.field.place(slots), match, tuning)
    received = strength * weights[:, None] * relevance
    best = np.minimum(received.max(axis=0), 1)
    return Spread(slots, best, seeds[received.argmax(axis=0)], vertices, graph, wiring)


def _relevance(seeds: Ints, places: Ints, match: Match, tuning: Tuning) -> Floats:
    """By seed and memory: a factor for how much the memory adds to what the seed answers."""
    query, field, words = match.query, match.field, match.words
    lacking = ~words.has(seeds) * query.terms.rarity
    supplied = lacking @ words.has(places).T / (lacking.sum(axis=1, keepdims=True) + 1e-9)
    factor = 1 + tuning.unanswered * supplied
    topical = match.cosine if match.cosine is not None and query.trusted else words.scores
    closeness = np.maximum(topical[places], 0) / max(topical[seeds].max(), 1e-9)
    # A short text can be to the point without resembling the question; a long one hardly can.
    loss = tuning.off_topic * (1 - field.leaning(tuning.short_text)[places] / 2)
    factor *= 1 - loss * np.maximum(1 - closeness, 0)
    if authors := [cue.slots for cue in query.cues if cue.kind in ("author", "role")]:
        by_other = field["turn"].copy()
        by_other[field.places(np.concatenate(authors))] = False
        factor *= np.where(by_other[places], tuning.other_author, 1)
    return np.asarray(factor)

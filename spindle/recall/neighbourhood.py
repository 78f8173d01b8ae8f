"""The arcs around the seeds that could carry activation, and how well each conducts."""

from typing import NamedTuple

import numpy as np

from spindle.recall.arrays import Floats, Ints, Mask
from spindle.recall.index import Index
from spindle.recall.index.field import leaning
from spindle.recall.index.graph import (
    ABOUT_BACK,
    ASSOCIATED_BACK,
    LINKED,
    LINKED_BACK,
    MENTIONS,
    MENTIONS_BACK,
    NEXT,
    NEXT_BACK,
    SUMMARY_OF,
    SUMMARY_OF_BACK,
    WAYS,
    Arcs,
)
from spindle.recall.question import Question
from spindle.tuning import Tuning

_FAINT = 0.04  # activation that could hardly change a ranking, so is not carried on
_FRONTIER = 8  # memories from which a later hop starts
_FEW_MENTIONS = 3  # a concept with no more is not marked down as common


class Wiring(NamedTuple):
    tails: Ints
    heads: Ints
    ways: Ints
    conductance: Floats
    edges: Ints


class Neighbourhood:
    """Gathered outward from the seeds. A hop is memory → memory, or memory → concept → memory."""

    def __init__(self, question: Question, visible: Mask, index: Index, tuning: Tuning) -> None:
        self._visible, self._index, self._tuning = visible, index, tuning
        self._named = set(index.graph.by_key.known([*question.phrases.values()]).values())
        self._base, self._fan_power = np.ones(WAYS), np.zeros(WAYS)
        self._base[ABOUT_BACK], self._fan_power[ABOUT_BACK] = tuning.about, tuning.about_fan
        self._base[MENTIONS_BACK] = tuning.mentions
        self._fan_power[MENTIONS_BACK] = tuning.mentions_fan
        self._base[NEXT], self._base[NEXT_BACK] = tuning.next, tuning.previous
        # Up to a summary and down again, everything would lead to everything.
        self._base[SUMMARY_OF], self._base[SUMMARY_OF_BACK] = tuning.summary_of, 0
        self._base[LINKED] = self._base[LINKED_BACK] = tuning.linked
        self._gathered: list[Wiring] = []
        self._sent: dict[int, float] = {}  # the strength with which each vertex was expanded

    def around(self, seeds: Ints, weights: Floats) -> Wiring:
        reached = self._hop(dict(zip(seeds.tolist(), weights.tolist(), strict=True)), 1)
        keep = self._tuning.later_hop
        for _ in range(self._tuning.hops - 1):
            news = self._news(reached, keep)
            if not (strongest := sorted(news, key=news.__getitem__)[-_FRONTIER:]):
                break
            reached = self._hop({vertex: news[vertex] for vertex in strongest}, keep)
        return Wiring(*map(np.concatenate, zip(*self._gathered, strict=True)))

    def _hop(self, frontier: dict[int, float], keep: float) -> dict[int, float]:
        """Returns the most that each memory receives."""
        near = self._expand(frontier, keep, from_concepts=False)
        reached = [near]
        for _ in range(2):  # a user may have linked one concept to another
            if concepts := {v: s for v, s in self._news(reached[-1], 1).items() if v < 0}:
                reached.append(self._expand(concepts, 1, from_concepts=True))
        most: dict[int, float] = {}
        for found in reversed(reached):
            most |= {v: s for v, s in found.items() if v >= 0 and s > most.get(v, 0)}
        return most

    def _news(self, reached: dict[int, float], keep: float) -> dict[int, float]:
        """The vertices with more to pass on than they have. A weak seed can be one."""
        return {v: s for v, s in reached.items() if keep * s > self._sent.get(v, _FAINT)}

    def _expand(
        self, held: dict[int, float], keep: float, *, from_concepts: bool
    ) -> dict[int, float]:
        """Gather the arcs that leave some vertices. Returns the most that each head receives."""
        self._sent |= {vertex: keep * strength for vertex, strength in held.items()}
        arcs = self._index.graph.arcs_from(np.fromiter(held, np.int64), self._tuning.most_arcs)
        conductance = keep * arcs.weights * self._base[arcs.ways]
        conductance *= (
            self._leaving_concepts(arcs) if from_concepts else self._leaving_memories(arcs)
        )
        if (associated := (arcs.ways | 1) == ASSOCIATED_BACK).any():
            conductance[associated] *= self._index.vigour(arcs, associated)
        conductance = np.minimum(conductance, 1)  # a confirmed edge can weigh more
        carried = conductance * np.fromiter(held.values(), float)[arcs.which]
        kept = np.flatnonzero(carried > _FAINT)
        kept = kept[carried[kept].argsort(kind="stable")]  # so that the dict keeps the strongest
        heads = arcs.heads[kept]
        self._gathered.append(
            Wiring(arcs.tails[kept], heads, arcs.ways[kept], conductance[kept], arcs.edges[kept])
        )
        return dict(zip(heads.tolist(), carried[kept].tolist(), strict=True))

    def _leaving_concepts(self, arcs: Arcs) -> Floats:
        others = np.maximum(arcs.fan - (arcs.ways == MENTIONS_BACK), 1)  # than the one it came by
        slots = np.maximum(arcs.heads, 0)
        open_to = (arcs.heads < 0) | (self._visible[slots] & ~self._index.is_summary[slots])
        return np.asarray(open_to / others ** self._fan_power[arcs.ways])

    def _leaving_memories(self, arcs: Arcs) -> Floats:
        index, tuning = self._index, self._tuning
        to_concept, slots = arcs.heads < 0, np.maximum(arcs.heads, 0)
        mentions = index.graph.count(arcs.heads, MENTIONS_BACK)  # none, for a memory
        factor = np.maximum(mentions / _FEW_MENTIONS, 1) ** -tuning.common_concept
        factor *= to_concept | self._visible[slots]
        if self._named:
            named = np.fromiter(map(self._named.__contains__, arcs.heads.tolist()), bool)
            factor[named] *= tuning.named_concept
        if index.has_turns:
            from_turn = index.memories["turn"][arcs.tails]
            factor[from_turn & (arcs.ways == MENTIONS)] *= tuning.turn_concept
            onward = from_turn & ((arcs.ways | 1) == NEXT_BACK)
            factor[onward] *= leaning(index.memories["length"][slots[onward]], tuning.short_text)
        return np.asarray(factor)

"""A question's way through recall: query → shortlist → similarity → activation → ranking."""

from dataclasses import dataclass

import numpy as np

from spindle.recall import shortlist
from spindle.recall.activation import spread
from spindle.recall.arrays import Floats, Ints, Mask, best_of
from spindle.recall.familiarity import familiarity
from spindle.recall.index import Index
from spindle.recall.index.field import Field
from spindle.recall.neighbourhood import Neighbourhood
from spindle.recall.overviews import give_way
from spindle.recall.precedence import weighed, with_copies
from spindle.recall.priming import priming
from spindle.recall.query import attempt, warn_without
from spindle.recall.question import Question
from spindle.recall.ranking import Candidates, hits
from spindle.recall.request import Channel, Request
from spindle.recall.similarity import Match, Norms, Query, standing
from spindle.results import Hit
from spindle.settings import Settings


@dataclass(frozen=True, slots=True)
class _Scored:
    match: Match
    norms: Norms
    relative: Floats  # by place: the standing as a share of the best; -inf where filtered out
    visible: Mask  # by slot
    primed: Floats  # by place: the factor by which the conversation raised the standing


class Search:
    def __init__(
        self, request: Request, query: Query, visible: Mask, index: Index, settings: Settings
    ) -> None:
        self._request, self._query, self._visible, self._index = request, query, visible, index
        self._tuning, self._multilingual = settings.tuning, settings.embedder.multilingual

    def run(self, question: Question) -> list[Hit]:
        request, index, tuning = self._request, self._index, self._tuning
        scored = self._scored(*self._field())
        seeds, weights, known = self._seeds(scored)
        if known < request.min_score:
            return []
        reached = None
        if index.graph_fault:
            warn_without(request, "the graph", index.graph_fault)
        elif Channel.GRAPH in request.channels:
            # Beside given seeds, the concepts that the question names should conduct in full.
            asked = Question("") if request.seeds else question
            with attempt(request, "the graph"):
                wiring = Neighbourhood(asked, scored.visible, index, tuning).around(seeds, weights)
                field = shortlist.widened(
                    scored.match.field, wiring.heads[wiring.heads >= 0], index
                )
                if field is not scored.match.field:
                    scored = self._scored(field, scored.norms)
                reached = spread(seeds, weights, wiring, scored.match, tuning)
        found = Candidates(scored.relative, seeds, weights, known, scored.primed)
        return hits(request, scored.match, found, reached, index, tuning)

    def _field(self) -> tuple[Field, Norms | None]:
        request, index = self._request, self._index
        if index.live_count <= shortlist.LARGE:
            return index.everything, None
        field, norms = shortlist.shortlist(
            self._query, self._visible, request.limit, index, self._tuning
        )
        return shortlist.widened(field, np.array(request.seeds, np.int64), index), norms

    def _scored(self, field: Field, norms: Norms | None) -> _Scored:
        index, tuning, visible = self._index, self._tuning, self._visible
        match = Match.of(self._query, field, index, tuning)
        norms = norms or Norms.of(match, index)
        standings = standing(match, norms, index, tuning)
        primed = np.ones(len(standings))
        if (conversation := self._request.conversation) is not None:
            primed *= priming(conversation, field, index, self._multilingual, tuning)
            standings = np.maximum(standings, standings * primed)
        if index.states:
            standings = weighed(standings, field, index, tuning)
            visible = give_way(standings, visible, field, index, tuning)
        standings[~visible[field.taken]] = -np.inf
        if not self._query.by_cues_alone:  # a filter can leave only what is below the average
            standings += max(1 - standings.max(), 0)
        return _Scored(match, norms, standings / max(standings.max(), 1e-9), visible, primed)

    def _seeds(self, scored: _Scored) -> tuple[Ints, Floats, float]:
        """Their slots and weights, and how familiar the question is."""
        request, index, tuning = self._request, self._index, self._tuning
        if request.seeds:
            return np.array(request.seeds), np.ones(len(request.seeds)), 1
        field, best = scored.match.field, best_of(scored.relative, tuning.seeds)
        seeds, relative = field.slots[best], scored.relative[best]
        weights = np.exp((relative - 1) / tuning.seed_softness) * (relative > 0)
        places = field.places(with_copies(seeds, index))
        return seeds, weights, familiarity(scored.match, places, index, tuning, request.doubt)

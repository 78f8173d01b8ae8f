"""From what the channels found to hits.

score = alpha × similarity + (1 − alpha) × activation
"""

from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap

import numpy as np

from spindle.recall import lookup
from spindle.recall.activation import Spread
from spindle.recall.index import Index
from spindle.recall.postings import Floats, Ints, Mask, best_of
from spindle.recall.precedence import Evidence, age, newer_first
from spindle.recall.request import Request
from spindle.recall.similarity import Match
from spindle.results import FoundBy, Hit
from spindle.tuning import Tuning

_RIVALS = 30  # the best memories, among which notes are set against each other


@dataclass(frozen=True, slots=True)
class Candidates:
    """The memories that could be hits, before `familiarity` scales their scores."""

    relative: Floats  # by slot: the standing as a share of the best; -inf where filtered out
    seeds: Ints
    seed_weights: Floats
    familiarity: float


def eligible(request: Request, index: Index) -> Mask:
    memories = index.memories
    mask = index.listed if request.deep else index.current
    mask = lookup.narrowed(mask, index, request.kind, request.source)
    if request.without:
        mask = mask.copy()
        mask[list(request.without)] = False
    if request.since or request.before:
        when = np.where(np.isnan(memories["at"]), memories["stored_at"], memories["at"])
        if request.since:
            mask = mask & (when >= request.seconds(request.since))
        if request.before:
            mask = mask & (when < request.seconds(request.before))
    return mask


def hits(
    request: Request,
    match: Match,
    found: Candidates,
    spread: Spread | None,
    index: Index,
    tuning: Tuning,
) -> list[Hit]:
    similarity = np.maximum(found.relative, 0)
    activation = np.zeros(len(similarity))
    alpha = request.alpha if spread or request.seeds else 1
    if spread:
        activation[spread.slots] = spread.received
    if spread or request.seeds:
        activation[found.seeds] = np.maximum(activation[found.seeds], found.seed_weights)
    evidence = Evidence(similarity, activation, alpha)
    nudge = 1e-9 * found.relative  # orders what scores alike, and leaves out what is filtered
    if request.deep:
        evidence.parts[:, ~index.current] *= tuning.archived
    if index.states:
        age(evidence, index, tuning)
        rivals = best_of(evidence.scores() + nudge, _RIVALS)
        newer_first(evidence, rivals, request.question, match.words, index, tuning)
    scores, (similarity, activation) = evidence.scores(), evidence.parts
    results = []
    step = cache(partial(lookup.step, index))  # paths share their first steps
    best = _one_for_each_record(scores + nudge, request.limit, index)
    paths = spread.paths(best) if spread and alpha < 1 else {}
    for slot in best:
        if (score := float(scores[slot]) * found.familiarity) < request.min_score:
            break
        path = tuple(starmap(step, paths.get(slot, ())))
        found_by: FoundBy = "direct"
        if path:
            found_by = "both" if similarity[slot] >= tuning.direct else "graph"
        hit = Hit(
            **lookup.fields(index, slot),
            score=score,
            similarity=float(similarity[slot]) * found.familiarity,
            activation=float(activation[slot]) * found.familiarity,
            found_by=found_by,
            path=path,
            words=match.words.words_of(slot),
            cues=tuple(str(cue) for cue in match.cues if (cue.slots == slot).any()),
        )
        results.append(hit)
    return results


def _one_for_each_record(scores: Floats, limit: int, index: Index) -> list[int]:
    wholes = index.memories["whole"]
    count = 3 * limit
    while True:
        slots = best_of(scores, count)
        firsts = np.sort(np.unique(wholes[slots], return_index=True)[1])
        if len(firsts) >= limit or len(slots) < count:
            return [int(slot) for slot in slots[firsts[:limit]]]
        count *= 4

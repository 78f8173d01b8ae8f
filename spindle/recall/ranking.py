"""From what the channels found to hits.

score = alpha × similarity + (1 − alpha) × activation
"""

from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap

import numpy as np

from spindle.language.normalise import clean, one_line
from spindle.recall.activation import Spread
from spindle.recall.graph import RELATIONS
from spindle.recall.index import Index
from spindle.recall.postings import Floats, Ints, Mask
from spindle.recall.request import Request
from spindle.recall.similarity import Match
from spindle.results import FoundBy, Hit, Step
from spindle.store.items import item_fields
from spindle.store.naming import sources_named
from spindle.tuning import Tuning

_LABEL = 80  # characters of a passage that name it on a path


@dataclass(frozen=True, slots=True)
class Candidates:
    """The memories that could be hits, before `familiarity` scales their scores."""

    relative: Floats  # by slot: the standing as a share of the best; -inf where filtered out
    seeds: Ints
    seed_weights: Floats
    familiarity: float


def eligible(request: Request, index: Index) -> Mask:
    memories = index.memories
    mask: Mask = memories["live"] if request.deep else index.current
    if request.kind is not None:
        mask = mask & memories.among("kind", [request.kind])
    if request.source is not None:
        labelled = memories.among("source", [clean(str(request.source))]) & memories["live"]
        files = sources_named(request.source, index.sources.values(), is_label=bool(labelled.any()))
        mask = mask & (labelled | memories.among("source_id", [file.id for file in files]))
    if request.since or request.before:
        when = np.where(np.isnan(memories["at"]), memories["stored_at"], memories["at"])
        if request.since:
            mask = mask & (when >= request.seconds(request.since))
        if request.before:
            mask = mask & (when < request.seconds(request.before))
    return mask


def best_first(values: Floats, count: int) -> Ints:
    """The slots of the largest finite values. Equal ones keep the order they were stored in."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    slots = np.flatnonzero(values >= max(least, np.finfo(float).min))
    return slots[np.argsort(-values[slots], kind="stable")[:count]]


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
    alpha = request.alpha if spread else 1
    if spread:
        activation[spread.slots] = spread.received
        activation[found.seeds] = np.maximum(activation[found.seeds], found.seed_weights)
    scores = alpha * similarity + (1 - alpha) * activation
    if request.deep:
        scores[~index.current] *= tuning.archived
    results = []
    step = cache(partial(_step, index))  # paths share their first steps
    # The nudge orders what scores alike, and leaves out what is filtered.
    best = _one_for_each_record(scores + 1e-9 * found.relative, request.limit, index)
    paths = spread.paths(best) if spread and alpha < 1 else {}
    for slot in best:
        if (score := float(scores[slot]) * found.familiarity) < request.min_score:
            break
        path = tuple(starmap(step, paths.get(slot, ())))
        found_by: FoundBy = "direct"
        if path:
            found_by = "both" if similarity[slot] >= tuning.direct else "graph"
        row = index.memories.row(slot)
        hit = Hit(
            **item_fields(row, index.sources[row["source_id"]]),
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
        slots = best_first(scores, count)
        firsts = np.sort(np.unique(wholes[slots], return_index=True)[1])
        if len(firsts) >= limit or len(slots) < count:
            return [int(slot) for slot in slots[firsts[:limit]]]
        count *= 4


def _step(index: Index, vertex: int, way: int | None) -> Step:
    relation, backward = (None, False) if way is None else (RELATIONS[way // 2], bool(way % 2))
    if vertex < 0:
        concept = index.graph.concept(vertex)
        return Step(concept.id, "concept", concept.name, relation, backward)
    row = index.memories.row(vertex)
    opened = [heading for heading in row["headings"] if heading[:_LABEL] in row["text"]]
    label = (row["ref"] and row["title"]) or (opened[-1] if opened else row["text"])
    return Step(row["id"], row["kind"], one_line(label, _LABEL), relation, backward)

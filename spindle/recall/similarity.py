"""How well each memory matches the question by itself, and whether the scope knows of it at all.

standing = share × z(cosine) + (1 − share) × z(BM25) + lifts within a conversation + cues
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spindle.recall.cues import Cue
from spindle.recall.index import Index
from spindle.recall.postings import Floats, Ints
from spindle.recall.words import WordMatch
from spindle.tuning import Tuning

# A z-score among three memories means little, and puts one below zero however well it matches.
# So a scope is taken to hold this many more, which match nothing.
_IMAGINED = 20


@dataclass(frozen=True, slots=True)
class Match:
    """What the channels found, by slot."""

    cosine: Floats | None  # None if there is none to be had
    vector_share: float
    words: WordMatch
    cues: Sequence[Cue]
    trusted: bool  # the embedder knows the question's language


def standing(match: Match, index: Index, tuning: Tuning, *, lift: bool) -> Floats:
    total = (1 - match.vector_share) * _z_scores(match.words.scores, index)
    if match.cosine is not None:
        total += match.vector_share * _z_scores(match.cosine, index)
    if lift and index.has_turns:
        total += _lifts(np.maximum(total, 0) * index.current, index, tuning)
    for cue in match.cues:
        total[cue.slots] += cue.weight
    return total


def familiarity(match: Match, best: Ints, tuning: Tuning) -> float:
    """From 0 to 1. A standing is relative, and something always stands highest; this is not."""
    if any(cue.kind in ("article", "law") for cue in match.cues):
        return 1.0
    span = max(tuning.familiar - tuning.unfamiliar, 1e-9)
    return min(max((evidence(match, best) - tuning.unfamiliar) / span, 0.0), 1.0)


def evidence(match: Match, best: Ints) -> float:
    words = match.words
    total = words.rarity.sum() + words.unknown or 1
    shares = words.has(best) @ words.rarity / total
    return float((shares + (0 if match.cosine is None else match.cosine[best])).max())


def _z_scores(values: Floats, index: Index) -> Floats:
    live = values if index.live_count == len(values) else values[index.memories["live"]]
    count = len(live) + _IMAGINED
    mean = float(live.sum()) / count
    deviation = max(float(live @ live) / count - mean**2, 0) ** 0.5
    return (values - mean) / (deviation or 1) + np.zeros(1)


def _lifts(standing: Floats, index: Index, tuning: Tuning) -> Floats:
    """A turn rises toward the question that it answers and the best of its conversation. It never
    passes them, so talk does not crowd out documents."""
    memories = index.memories
    previous, _ = index.neighbours
    asked = standing[previous] * memories["asks"][previous]
    answer = tuning.answer_lift * np.maximum(asked - standing, 0) * index.leaning(tuning.short_turn)
    best = np.zeros(len(memories.codes["document"]))
    np.maximum.at(best, memories["document"], standing)
    rest = best[memories["document"]] - standing - answer
    return np.asarray(answer + tuning.conversation_lift * rest * memories["turn"])

"""How well each memory matches the question by itself.

standing = share × z(cosine) + (1 − share) × z(BM25) + lifts within a conversation + cues
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spindle.recall.cues import Cue
from spindle.recall.index import Index
from spindle.recall.postings import Floats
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
    by_cues_alone: bool = False  # the question has no subject but who or when


def standing(match: Match, index: Index, tuning: Tuning, *, lift: bool) -> Floats:
    total = (1 - match.vector_share) * _z_scores(match.words.scores, index)
    if match.cosine is not None:
        total += match.vector_share * _z_scores(match.cosine, index)
    if lift and index.has_turns:
        total += _lifts(np.maximum(total, 0) * index.current, index, tuning)
    for cue in match.cues:
        total[cue.slots] += cue.weight
    return total


def _z_scores(values: Floats, index: Index) -> Floats:
    live = values if index.live_count == len(values) else values[index.memories["live"]]
    count = len(live) + _IMAGINED
    mean = float(live.sum()) / count
    deviation = max(float(live @ live) / count - mean**2, 0) ** 0.5
    return np.asarray((values - mean) / (deviation or 1), float)


def _lifts(standing: Floats, index: Index, tuning: Tuning) -> Floats:
    """A short reply gains from the question that it answers, and every turn rises a little toward
    the best of its conversation."""
    memories = index.memories
    previous, _ = index.neighbours
    follows = memories["turn"] & (previous != np.arange(len(previous)))
    replies = follows & memories["asks"][previous]
    answer = tuning.answer_lift * standing[previous] * replies * index.leaning(tuning.short_text)
    best = np.zeros(len(memories.codes["document"]))
    np.maximum.at(best, memories["document"], standing)
    behind = (best[memories["document"]] - standing) * memories["turn"]
    return np.asarray(answer + tuning.conversation_lift * behind)

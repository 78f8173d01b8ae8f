"""BM25, and which of the question's terms each memory has."""

from dataclasses import dataclass

import numpy as np

from spindle.language.terms import question_terms
from spindle.recall.index import Index
from spindle.recall.memories import hashed
from spindle.recall.postings import Floats, Found, Ints, Mask
from spindle.tuning import Tuning

# A memory's terms are bits of one number, summed as a float, which has 53. Of a longer question
# the rarest terms are kept, which also bounds its cost.
_MOST_TERMS = 52


@dataclass(frozen=True, slots=True)
class WordMatch:
    scores: Floats  # by slot
    written: list[str]  # by term: the question's word for it, or "" for a pair of syllables
    rarity: Floats  # by term
    unknown: float  # the rarity of the terms that the scope lacks, summed
    bits: Ints  # by slot

    @classmethod
    def nothing(cls, size: int) -> "WordMatch":
        return cls(np.zeros(size), [], np.zeros(0), 0.0, np.zeros(size, np.int64))

    def has(self, slots: Ints) -> Mask:
        """A row for each slot, a column for each term."""
        return (self.bits[slots, None] >> np.arange(len(self.rarity)) & 1).astype(bool)

    def words_of(self, slot: int) -> tuple[str, ...]:
        bits = int(self.bits[slot])
        return tuple(
            dict.fromkeys(w for term, w in enumerate(self.written) if w and bits >> term & 1)
        )


def rarity(having: Ints | int, size: int) -> Floats:
    """BM25's inverse document frequency, in the form that is never negative."""
    return np.asarray(np.log(1 + (size - having + 0.5) / (having + 0.5)))


def match_words(
    question: str, vietnamese: bool, index: Index, tuning: Tuning, *, borrow: bool
) -> WordMatch:
    """With `borrow`, a memory gets some credit for the terms of those before and after it."""
    memories, size = index.memories, len(index.memories)
    written = question_terms(question, vietnamese=vietnamese)
    keys = hashed(list(written))
    counts = memories.terms.count(keys)
    rarities = rarity(counts, index.live_count)
    known = np.flatnonzero(counts)
    kept = np.sort(known[np.argsort(counts[known], kind="stable")[:_MOST_TERMS]])

    found, _ = memories.terms.find(keys[kept])
    k1, b = tuning.bm25_k1, tuning.bm25_b
    damping = k1 * (1 - b + b * memories["length"][found.values] / index.mean_length)
    gains = rarities[kept][found.which] * found.weights * (k1 + 1) / (found.weights + damping)
    scores = np.bincount(found.values, gains, size).astype(float)
    bits = np.bincount(found.values, 1 << found.which, size).astype(np.int64)
    if borrow:
        scores += tuning.borrowed_terms * _borrowed(found, gains, bits, index, tuning)
    words = list(written.values())
    unknown = float(rarities[counts == 0].sum())
    return WordMatch(scores, [words[term] for term in kept], rarities[kept], unknown, bits)


def _borrowed(found: Found, gains: Floats, bits: Ints, index: Index, tuning: Tuning) -> Floats:
    """ "Yes, in Hanoi" answers a question only together with the turn before it."""
    previous, following = index.neighbours
    total, held = np.zeros(len(bits)), bits
    for lent_to, lender in ((following, previous), (previous, following)):
        slots = lent_to[found.values]  # a memory with no neighbour has itself, so borrows nothing
        lacks = 1 - (held[slots] >> found.which & 1)
        total += np.bincount(slots, gains * lacks, len(bits))
        held = held | bits[lender]
    return np.asarray(total * index.leaning(tuning.short_text))

"""A multimap in sorted arrays that takes additions without being rebuilt.

It serves as the inverted index of terms and tags, and as the graph's adjacency.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Found:
    """Parallel arrays, an entry for each posting."""

    which: Ints  # the position of its key among those asked for
    values: Ints
    weights: Floats


@dataclass(frozen=True, slots=True)
class _Segment:
    keys: Ints  # sorted and unique
    offsets: Ints  # key i owns entries offsets[i] to offsets[i + 1]
    values: Ints
    weights: Floats

    @classmethod
    def of(cls, keys: Ints, values: Ints, weights: Floats) -> "_Segment":
        order = np.argsort(keys, kind="stable")  # nearly free on sorted keys
        keys = keys[order]
        firsts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        return cls(keys[firsts], np.r_[firsts, len(keys)], values[order], weights[order])

    def entries(self) -> tuple[Ints, Ints, Floats]:
        return np.repeat(self.keys, np.diff(self.offsets)), self.values, self.weights

    def ranges(self, keys: Ints) -> tuple[Ints, Ints]:
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        starts = self.offsets[at]
        return starts, (self.offsets[at + 1] - starts) * (self.keys[at] == keys)


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, keys: Ints, values: Ints, weights: Floats) -> None:
        """Segments of like size are merged, so there are at most log n of them."""
        if not len(keys):
            return
        while self._segments and len(self._segments[-1].values) <= 4 * len(keys):
            old_keys, old_values, old_weights = self._segments.pop().entries()
            keys, values = np.r_[old_keys, keys], np.r_[old_values, values]
            weights = np.r_[old_weights, weights]
        narrow = values.astype(np.int32), weights.astype(np.float32)
        self._segments.append(_Segment.of(keys, *narrow))

    def remove(self, gone: Mask) -> None:
        """Drop the postings for which `gone[value]` is true."""
        segments = []
        for segment in self._segments:
            kept = ~gone[segment.values]
            if kept.all():
                segments.append(segment)
            elif kept.any():
                keys, values, weights = segment.entries()
                segments.append(_Segment.of(keys[kept], values[kept], weights[kept]))
        self._segments = segments

    def count(self, keys: Ints) -> Ints:
        return sum((s.ranges(keys)[1] for s in self._segments), np.zeros(len(keys), np.int64))

    def find(self, keys: Ints, most: int | None = None) -> tuple[Found, Ints]:
        """The keys' postings, and how many each has. A key with more than `most` gives none."""
        ranges = [segment.ranges(keys) for segment in self._segments]
        totals = sum((counts for _, counts in ranges), np.zeros(len(keys), dtype=np.int64))
        parts = []
        for segment, (starts, counts) in zip(self._segments, ranges, strict=True):
            taken = counts if most is None else counts * (totals <= most)
            which = np.arange(len(keys)).repeat(taken)
            at = np.arange(len(which)) + (starts - taken.cumsum() + taken).repeat(taken)
            parts.append((which, segment.values[at], segment.weights[at]))
        if len(parts) == 1:
            return Found(*parts[0]), totals
        return Found(*map(np.concatenate, zip(_NOTHING, *parts, strict=True))), totals


_NOTHING = (np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


def grown(array: NDArray[Any], size: int, fill: object = 0) -> NDArray[Any]:
    """The array with at least `size` rows. It grows by a share, so appending is cheap overall."""
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 8, *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    if fill:
        larger[len(array) :] = fill
    return larger


def best_of(values: Floats, count: int) -> Ints:
    """The positions of the largest finite values. Equal ones keep the order they were stored in."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    slots = np.flatnonzero(values >= max(least, np.finfo(float).min))
    return slots[np.argsort(-values[slots], kind="stable")[:count]]

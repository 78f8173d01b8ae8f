"""The memories' vectors, by slot."""

import numpy as np

from spindle.recall.arrays import Floats, Ints, grown

_BLOCK = 1024  # vectors that are copied at once, and so stay in the processor's cache


class Vectors:
    """In 32 bits a number, or once `coarse` in 8, which moves a cosine by about 0.0004."""

    def __init__(self, dimensions: int) -> None:
        self._values = np.zeros((0, dimensions), np.float32)
        self._scales = np.zeros(0, np.float32)
        self._size = 0

    @property
    def coarse(self) -> bool:
        return bool(self._values.dtype == np.int8)

    def reserve(self, size: int) -> None:
        self._values, self._scales = grown(self._values, size), grown(self._scales, size)
        self._size = max(self._size, size)

    def coarsen(self) -> None:
        if not self.coarse:
            fine, self._values = self._values, np.zeros(self._values.shape, np.int8)
            for start in range(0, self._size, _BLOCK):
                slots = np.arange(start, min(start + _BLOCK, self._size))
                self.put(slots, fine[slots])

    def put(self, slots: Ints, vectors: Floats) -> None:
        if self.coarse:
            scales = np.maximum(np.abs(vectors).max(axis=1), 1e-9) / 127
            self._scales[slots], vectors = scales, np.rint(vectors / scales[:, None])
        self._values[slots] = vectors

    def mean(self, slots: Ints) -> Floats:
        vectors = self._values[slots]
        return np.asarray((vectors * self._scales[slots, None] if self.coarse else vectors).mean(0))

    def cosines(self, vector: Floats, slots: Ints | None = None) -> Floats:
        """With every memory, if no slots are given."""
        if slots is None and not self.coarse:
            # Not `@`: BLAS's threads go on spinning, and slow whatever comes next by milliseconds.
            return np.asarray(np.vecdot(self._values[: self._size], vector))
        slots = np.arange(self._size) if slots is None else slots
        found = np.empty(len(slots), np.float32)
        for start in range(0, len(slots), _BLOCK):
            block = self._values.take(slots[start : start + _BLOCK], axis=0)
            found[start : start + _BLOCK] = np.vecdot(block.astype(np.float32, copy=False), vector)
        return found * self._scales[slots] if self.coarse else found

"""The labelled examples nearest to a turn. A model wrote and labelled them."""

import json
from functools import cached_property
from importlib.resources import files

import numpy as np

from spindle.models.embedder import Embedder, Vectors

_NEIGHBOURS = 3  # of each label; one alone would match the topic more than the intent


class Examples:
    def __init__(self, embedder: Embedder, *, multilingual: bool) -> None:
        self._embedder = embedder
        self._languages = ("en", "vi") if multilingual else ("en",)

    def nearness(self, vector: Vectors) -> dict[str, float]:
        """For each label, the mean cosine of its nearest examples."""
        return {
            label: float(np.sort(vectors @ vector)[-_NEIGHBOURS:].mean())
            for label, vectors in self._vectors.items()
        }

    @cached_property
    def _vectors(self) -> dict[str, Vectors]:
        shipped = files("spindle.working.router") / "data" / "examples.json"
        by_language = json.loads(shipped.read_text("utf-8"))
        examples = [
            (label, text)
            for language in self._languages
            for label, texts in by_language[language].items()
            for text in texts
        ]
        labels = np.array([label for label, _ in examples])
        vectors = self._embedder.embed([text for _, text in examples])
        return {label: vectors[labels == label] for label in by_language["en"]}

"""What Spindle needs of an embedder, and which one the settings ask for."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from spindle.settings import EmbedderSettings

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def identity(self) -> str:
        """Equal for embedders whose vectors can be compared. Known without loading the model."""

    @property
    def room(self) -> int:
        """How many tokens of a text are read."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text."""


@cache
def load_embedder(settings: EmbedderSettings) -> Embedder:
    """One embedder a process. Its weights are loaded when it is first used."""
    if settings.provider == "litellm":
        from spindle.models.litellm_embedder import LiteLLMEmbedder

        return LiteLLMEmbedder(settings)
    from spindle.models.onnx_embedder import OnnxEmbedder

    return OnnxEmbedder(settings)


def unit_length(vectors: NDArray[np.floating]) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)

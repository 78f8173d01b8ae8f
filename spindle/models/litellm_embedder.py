"""An embedder on a server: any that LiteLLM can call."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spindle import progress, telemetry
from spindle.errors import SpindleError
from spindle.models.embedder import Vectors, unit_length
from spindle.settings import EmbedderSettings

_BATCH = 64  # texts a request; within every provider's limit
_TIMEOUT = 60  # seconds; LiteLLM's own is ten minutes


class LiteLLMEmbedder:
    def __init__(self, settings: EmbedderSettings) -> None:
        self._settings = settings
        self.identity = f"litellm:{settings.model}"
        self.room = settings.max_tokens

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """By OpenAI's tokenizer, which LiteLLM ships: an estimate for other models."""
        return [len(self._litellm.encode(text=text)) for text in texts]

    def embed(self, texts: Sequence[str]) -> Vectors:
        vectors: list[list[float]] = []
        for start in range(0, len(texts), _BATCH):
            vectors += self._request(list(texts[start : start + _BATCH]))
            progress.advance("passages", len(vectors), len(texts))
        return unit_length(np.array(vectors))

    def _request(self, texts: list[str]) -> list[list[float]]:
        settings = self._settings
        try:
            reply = self._litellm.embedding(
                model=settings.model,
                input=texts,
                api_base=settings.api_base,
                api_key=settings.api_key and settings.api_key.get_secret_value(),
                timeout=_TIMEOUT,
            )
        except Exception as error:  # noqa: BLE001 - each provider raises its own
            # Not chained: a provider's message can quote the key or the text.
            raise SpindleError(
                f"The embedder {settings.model} did not answer ({type(error).__name__}). "
                "Check embedder.model, embedder.api_base and embedder.api_key."
            ) from None
        if len(reply.data) != len(texts):
            raise SpindleError(
                f"The embedder {settings.model} gave {len(reply.data)} vectors for "
                f"{len(texts)} texts. Check that it is an embedding model."
            )
        return [row["embedding"] for row in sorted(reply.data, key=lambda row: row["index"])]

    @cached_property
    def _litellm(self) -> Any:
        telemetry.opt_out()
        import litellm

        litellm.suppress_debug_info = True
        return litellm

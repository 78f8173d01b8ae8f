"""Keeps a scope's index up to date, and puts questions to it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spindle.language.normalise import clean
from spindle.models.embedder import load_embedder
from spindle.recall.arrays import Floats
from spindle.recall.index import Index
from spindle.recall.index.refresh import refreshed
from spindle.recall.query import make_query
from spindle.recall.question import Question
from spindle.recall.ranking import eligible
from spindle.recall.request import Request
from spindle.recall.search import Search
from spindle.recall.similarity import Query
from spindle.results import Hit
from spindle.settings import Settings
from spindle.store.scope import Scope
from spindle.store.texts import DamagedPack


class Engine:
    def __init__(self, scope: Scope, settings: Settings) -> None:
        self.index: Index | None = None
        self._scope = scope
        self._settings = settings
        self._embedder = load_embedder(settings.embedder)
        self._lock = threading.Lock()  # the index changes in place

    def close(self) -> None:
        with self._lock:
            self.index = None

    @contextmanager
    def view(self) -> Iterator[Index | None]:
        """The scope as it is now, or None if it is empty. No other thread changes it meanwhile."""
        with self._lock:
            self.index = refreshed(self._let_go(), self._scope, self._settings)
            try:
                yield self.index
            except DamagedPack:
                self.index = None  # a new one passes that file over
                raise

    def recall(self, request: Request) -> list[Hit]:
        with self.view() as index:
            return self.search(request, index) if index else []

    def search(self, request: Request, index: Index, vector: Floats | None = None) -> list[Hit]:
        """Within a view. `vector` is the question's, if the caller has it already."""
        if index.commit is None or not index.live_count:
            return []
        self._scope.require_embedder(index.commit, self._embedder.identity)
        visible = eligible(request, index)
        if not visible.any():
            return []
        question = _question(request)
        query = self._query(question, request, index, vector)
        return Search(request, query, visible, index, self._settings).run(question)

    def query(self, request: Request, index: Index, vector: Floats | None = None) -> Query:
        """Return a question's vector and terms, for a caller that scores memories itself."""
        return self._query(_question(request), request, index, vector)

    def _query(
        self, question: Question, request: Request, index: Index, vector: Floats | None
    ) -> Query:
        def embed(text: str) -> Floats:
            embedder = self._settings.embedder
            # A caller's vector was made to be stored, so it has the document's prefix.
            fits = text == question.text and embedder.query_prefix == embedder.document_prefix
            return vector if vector is not None and fits else self._embedder.embed_question(text)

        return make_query(question, request, embed, index, self._settings)

    def _let_go(self) -> Index | None:
        """One that fails to refresh is not kept, nor one that is being replaced."""
        held, self.index = self.index, None
        return held


def _question(request: Request) -> Question:
    return Question(" ".join(clean(request.question).split()))

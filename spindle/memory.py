"""`Memory`, the one entry class: a thin front over the packages below it."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from spindle.clock import Clock, system_clock
from spindle.errors import InvalidInput, NotFound
from spindle.language.normalise import clean
from spindle.recall.engine import Engine
from spindle.recall.request import Request
from spindle.results import Hit, Item, Report
from spindle.settings import Settings
from spindle.store import erasure
from spindle.store.items import (
    STATUSES,
    TIERS,
    read_concepts,
    read_passages,
    require_one_of,
    unknown_id,
)
from spindle.store.naming import named_passages
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot


class Memory:
    """One scope of a store. Threads may share it, and processes may each have their own.

    `store` and `scope` default to those of the settings. Nothing is made on disk before the
    first write.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        scope: str | None = None,
        settings: Settings | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self._scope = Scope.at(
            self.settings.store if store is None else store,
            self.settings.scope if scope is None else scope,
        )
        self._clock = clock or system_clock
        self._engine = Engine(self._scope, self.settings)
        self._scope.head()  # refuses a newer format now, not at the first call

    @property
    def store(self) -> Path:
        return self._scope.store

    @property
    def scope(self) -> str:
        return self._scope.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the index in memory. Every write was durable when it returned."""
        self._engine.close()

    def ingest(
        self, *paths: str | Path, password: str | None = None, even_forgotten: bool = False
    ) -> Report:
        """Take in files and folders; with none, the folders that were ingested before.

        Only what changed is worked on. A file that cannot be read is in the report's `failures`
        and stops no other. `even_forgotten` takes in again what `forget` erased from these files.
        """
        from spindle.ingest.run import IngestRun  # a process that only recalls never loads it

        settings = self.settings
        if password:
            section = settings.ingest.model_copy(update={"password": SecretStr(password)})
            settings = settings.model_copy(update={"ingest": section})
        run = IngestRun(self._scope, settings, self._now)
        return run.all_stages(paths, even_forgotten=even_forgotten)

    def recall(
        self,
        question: str,
        limit: int = 5,
        *,
        alpha: float | None = None,
        min_score: float | None = None,
        deep: bool = False,
        kind: str | None = None,
        source: str | Path | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
    ) -> list[Hit]:
        """The memories that best answer a question, or none if the scope knows nothing of it.

        score = alpha × similarity + (1 − alpha) × activation. `deep` searches the archive too.
        `source` is a file, a folder or a record's `source`. `since` and `before` bound when a
        memory happened or, if it does not say, when it was stored.
        """
        defaults = self.settings.recall
        request = Request(
            question,
            self._now().astimezone(self.settings.zone),
            limit=limit,
            alpha=defaults.alpha if alpha is None else alpha,
            min_score=defaults.min_score if min_score is None else min_score,
            deep=deep,
            kind=kind,
            source=source,
            since=since,
            before=before,
        )
        return self._engine.recall(request)

    def get(self, id: str) -> Item:
        ids = [clean(str(id))]
        found = self._scope.read(lambda s: read_passages(s, id=ids) or read_concepts(s, id=ids))
        if not found:
            raise unknown_id(id, self.scope)
        return found[0]

    def items(
        self,
        kind: str | None = None,
        status: str | None = None,
        *,
        source: str | Path | None = None,
    ) -> list[Item]:
        """What is stored, in the order of its sources. Concepts only with `kind="concept"`."""
        require_one_of("kind", kind, TIERS)
        require_one_of("status", status, STATUSES)

        def read(snapshot: Snapshot) -> list[Item]:
            if source is not None:
                return read_passages(snapshot, id=named_passages(snapshot, source)[0])
            return read_concepts(snapshot) if kind == "concept" else read_passages(snapshot)

        items = self._scope.read(read) or []
        return [
            item for item in items if kind in (None, item.kind) and status in (None, item.status)
        ]

    def forget(
        self, id: str | None = None, *, source: str | Path | None = None, everything: bool = False
    ) -> Report:
        """Erase a memory, a source or the whole scope, from recall and from the store's files.

        Ingesting the same file again does not bring it back. The file itself is not touched.
        """
        if (id is not None) + (source is not None) + bool(everything) != 1:
            raise InvalidInput("Say what to forget: an id, source=…, or everything=True.")
        if self._scope.head() is None:
            if not everything:
                raise NotFound(f"The store {self.store} has nothing in scope {self.scope!r}.")
            return erasure.erasure_report(0, 0)
        with self._scope.writing() as writer:
            if id is not None:
                report = erasure.forget_item(writer, clean(str(id)))
            elif source is not None:
                report = erasure.forget_source(writer, source)
            else:
                report = erasure.forget_everything(writer)
        self._engine.close()  # the index held the text too
        return report

    def _now(self) -> datetime:
        now = self._clock()
        if now.utcoffset() is None:
            raise InvalidInput("The clock must give a time with a zone, as datetime.now(UTC) does.")
        return now

"""One ingest: its stages, bound to a scope, and the tally that becomes its report.

`Memory.ingest` and the Prefect flow both drive this, so each stage is written once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from spindle import progress
from spindle.clock import Clock
from spindle.errors import SpindleError, Unreadable
from spindle.ids import random_id
from spindle.ingest.chunking import Chunk, chunk
from spindle.ingest.contexts import carried_over, with_contexts
from spindle.ingest.document import Document, ReadOptions
from spindle.ingest.embed import embed
from spindle.ingest.enrich import enrich
from spindle.ingest.forgotten import without_forgotten
from spindle.ingest.isolation.reader import IsolatedReader
from spindle.ingest.passages import identify
from spindle.ingest.plan import FORGOTTEN, Plan, make_plan
from spindle.models.embedder import load_embedder
from spindle.models.llm import Session
from spindle.results import FILE_COUNTS, PASSAGE_COUNTS, Failure, Report
from spindle.settings import Settings
from spindle.store import replies
from spindle.store.changes import (
    Change,
    Subgraph,
    apply,
    drop_folders,
    read_sources,
    read_subgraph,
    remember_folders,
)
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot

if TYPE_CHECKING:
    from spindle.ingest.seer import Seer


class IngestRun:
    """A dry run reads and chunks the files, to count what the models would be asked."""

    def __init__(
        self,
        scope: Scope,
        settings: Settings,
        clock: Clock,
        id: str | None = None,
        *,
        dry_run: bool = False,
        session: Session | None = None,
    ) -> None:
        self.id = id or random_id()
        self._scope, self._clock, self._dry_run = scope, clock, dry_run
        self._embedder = load_embedder(settings.embedder)
        self._session = session or Session(settings.llm, scope.folder, estimating=dry_run)
        self._tells_of_models = session is None
        self._vision = settings.ingest.vision
        password = settings.ingest.password
        self._options = ReadOptions(
            password=password.get_secret_value() if password else None,
            ocr=settings.ingest.ocr,
            ocr_languages=settings.ingest.ocr_languages,
            date_order=settings.ingest.date_order,
            timezone=settings.zone,
            limits=settings.limits,
        )
        self._reader = IsolatedReader()
        self.asked: set[str] = set()  # the passages that the model was to write a context for
        self._plan = Plan()
        self._files_begun = 0
        self._counts = Counter(dict.fromkeys(FILE_COUNTS + PASSAGE_COUNTS, 0))
        self._failures: list[Failure] = []
        self._warnings: list[str] = []
        self._as_read: dict[str, Change] = {}  # by source, with what its reading has shown

    def all_stages(self, paths: Sequence[str | Path], **how: bool) -> Report:
        with closing(self._reader):
            for batch in self.plan(paths, **how).batches:
                ready = []
                for file in batch:
                    with self.failing_alone(file):
                        document = self.extract(file)
                        chunks = self.chunk(file, document)
                        graph = self.enrich(file, document, chunks)
                        ready.append(self.embed(file, graph))
                self.commit(ready)
        return self.finish()

    def plan(self, paths: Sequence[str | Path], **how: bool) -> Plan:
        """`how` is as for `make_plan`."""
        if commit := self._scope.head():
            self._scope.require_embedder(commit, self._embedder.identity)
        self._plan = make_plan(self._scope, paths, self._options.limits, **how)
        self._counts["unchanged"] += self._plan.unchanged
        self._failures += self._plan.failures
        self._warnings += self._plan.warnings
        return self._plan

    @contextmanager
    def failing_alone(self, file: Change) -> Iterator[None]:
        """A file that cannot be read is reported, and the run goes on."""
        progress.begin(file.name, self._files_begun, self._plan.files)
        self._files_begun += 1
        try:
            yield
        except Exception as error:
            if isinstance(error, SpindleError | ImportError) and not isinstance(error, Unreadable):
                raise  # the store or the embedder, which would fail every other file too
            bug = f"Spindle failed on it with {type(error).__name__}; please report that"
            cause = str(error) if isinstance(error, Unreadable) else bug
            kept = " (what was stored from it before is kept)" if file.before else ""
            self._failures.append(Failure(file.after.path, cause + kept))

    def extract(self, file: Change) -> Document:
        path, before, vision = file.after.path, file.before, self._vision_for(file)
        is_unchanged = before is not None and before.digest == file.after.digest
        if is_unchanged and file.tombstones and not self._plan.even_forgotten:
            vision = None  # a model words a page anew each time, and so past its tombstones
        document = self._reader.read(Path(path), replace(self._options, vision=vision))
        seen = len(vision.seen) if vision else 0
        if is_unchanged and seen < (file.after.seen or 0) and not self._dry_run:
            raise Unreadable("a vision model read it before, and none can now")
        self._warnings += [f"{path}: {warning}" for warning in document.warnings]
        self._failures += [Failure(path, cause) for cause in document.failures]
        if not document.blocks and not document.records:
            raise Unreadable("no part of it could be read")
        mode = self._vision if vision and not vision.missed else None
        after = replace(file.after, complete=not document.failures, vision=mode, seen=seen)
        self._as_read[after.id] = replace(file, after=after)
        return document

    def chunk(self, file: Change, document: Document) -> list[Chunk]:
        return chunk(document, Path(file.name).stem, self._embedder)

    def enrich(self, file: Change, document: Document, chunks: Sequence[Chunk]) -> Subgraph:
        id, everything = file.after.id, list(identify(chunks, file.after.id))
        passages, met = without_forgotten(everything, id, self._plan.tombstones)
        if self._plan.even_forgotten:
            passages = everything
            self._as_read[id] = replace(self._as_read[id], lifts=met | file.tombstones)
        elif met:
            self._warnings.append(f"{file.after.path}: part of it was {FORGOTTEN}")
            replies.drop(self._scope.folder, id.__eq__)  # its pages, as a model read them
        graph = enrich(passages, id, document.extractor)
        stored = self._scope.read(lambda at: read_subgraph(at, id)) if file.before else None
        graph = carried_over(graph, stored) if stored else graph
        if model := self._session.model("context"):
            # What an edit left alone, and has no context, waits for a backfill.
            old = stored.nodes["digest"].to_list() if stored else []
            new = graph.nodes.filter(
                pl.col("model_context").is_null(), ~pl.col("digest").is_in(old)
            )
            graph, written = with_contexts(graph, new["id"].to_list(), model)
            self.asked.update(new["id"])
            self._counts["contexts"] += written
        return graph

    def embed(self, file: Change, graph: Subgraph) -> Change:
        def stored(snapshot: Snapshot) -> pl.DataFrame:
            self._scope.require_embedder(snapshot.commit, self._embedder.identity)
            return snapshot.rows("nodes", ["digest", "vector"], source_id=[file.after.id])

        if not self._dry_run:
            known = self._scope.read(stored) if file.before else None
            graph, embedded = embed(graph, known, self._embedder)
            self._counts["embedded"] += embedded
        return replace(self._as_read.pop(file.after.id), graph=graph)

    def commit(self, changes: Sequence[Change]) -> None:
        """All of them in one commit, with the folders that they came from."""
        if self._dry_run or not changes:
            self._counts.update(map(_outcome, changes))
            return
        head = self._scope.head()
        width = head.dimensions if head else self._embedder.embed(["width"]).shape[1]
        with self._scope.writing((self._embedder.identity, width)) as writer:
            applied = apply(writer, changes, self._clock())
            remember_folders(writer, self._plan.folders)
            writer.publish()
            rivals = read_sources(writer, id=[change.after.id for change in applied.stale])
        self._counts.update(map(_outcome, applied.changes))
        self._counts["passages_added"] += applied.passages_added
        self._counts["passages_removed"] += applied.passages_removed
        for change in applied.stale:
            if change.after in rivals:  # another run did the very same
                self._counts["unchanged"] += 1
            else:
                cause = "another process changed or forgot it meanwhile; ingest it again"
                self._failures.append(Failure(change.after.path, cause))

    def finish(self) -> Report:
        """Record what moved or vanished, and report."""
        self._reader.close()
        self.commit(self._plan.bookkeeping)
        has_folders = self._plan.folders or self._plan.dropped_folders
        if has_folders and self._scope.head() and not self._dry_run:
            # Also where no file needed a commit. This finishes a purge that was cut short, too.
            with self._scope.writing() as writer:
                drop_folders(writer, self._plan.dropped_folders)
                remember_folders(writer, self._plan.folders)
                writer.publish()
        self._warnings += [
            f"{change.after.path}: it has left its folder, and is archived until it comes back"
            for change in self._plan.bookkeeping
            if change.after.status == "archived"
        ]
        warnings = self._warnings + self._session.warnings() * self._tells_of_models
        counts, usage = dict(self._counts), self._session.usage()
        return Report(self.id, counts, tuple(self._failures), tuple(warnings), usage=usage)

    def _vision_for(self, file: Change) -> "Seer | None":
        if (model := self._session.vision(self._vision)) is None:
            return None
        from spindle.ingest.seer import Seer

        return Seer(model, file.after.id, every_page=self._vision == "always")


def _outcome(change: Change) -> str:
    before, after = change.before, change.after
    if before is None:
        return "added"
    if before.path != after.path:
        return "moved"
    if before.status != after.status:
        return "archived" if after.status == "archived" else "restored"
    is_same = before.reading == after.reading and (before.seen or 0) == (after.seen or 0)
    return "unchanged" if is_same and not change.lifts else "updated"

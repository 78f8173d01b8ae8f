"""One ingest of a scope: its plan, its commits and its report, which are all that open the store.

The work on each file is in `file_stages`, and the order of it all in `stages`.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spindle import current_task
from spindle.clock import Clock
from spindle.ids import random_id
from spindle.index import update_image
from spindle.ingest.failure_triage import Triage, triage
from spindle.ingest.file_stages import FileState, IngestOptions
from spindle.ingest.forgotten_scope import restart_forgotten_scope
from spindle.ingest.mask_documents import MaskedReplies
from spindle.ingest.plan import IngestPlan, make_plan
from spindle.models.embedders import load_embedder
from spindle.models.llm import Session
from spindle.results import FILE_COUNTS, PASSAGE_COUNTS, Failure, Report
from spindle.settings import Settings
from spindle.store.schemas import VECTOR_COLUMNS
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot
from spindle.store.source_changes import (
    SourceChange,
    apply_source_changes,
    drop_folders,
    read_sources,
    read_subgraph,
    remember_folders,
)
from spindle.store.source_parts import read_near

_MOST_LOGGED = 50  # of a plan's failures or warnings; the report has the rest
_OTHER_COUNTS = ("skipped", "secrets_masked", "credential_files_skipped")


@dataclass
class Tally:
    """What one commit adds to the report."""

    counts: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    non_documents: list[str] = field(default_factory=list)  # paths, among the failures
    overtaken: list[Failure] = field(default_factory=list)  # by another process: no file's fault

    def add(self, other: "Tally") -> None:
        """Add another commit's part to this one."""
        self.counts.update(other.counts)
        self.failures += other.failures
        self.warnings += other.warnings
        self.non_documents += other.non_documents
        self.overtaken += other.overtaken


class IngestRun:
    """One ingest's scope and models. A dry run only reads and chunks, to estimate the model calls.

    A caller that passes its own `session` reports the models' faults itself.
    """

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
        self.session = session or Session(settings.llm, scope.folder, estimating=dry_run)
        if not isinstance(self.session.account.replies, MaskedReplies):
            self.session.account.replies = MaskedReplies(self.session.account.replies)
        self._owns_session = session is None
        self._options = IngestOptions.of(settings, dry_run=dry_run)
        self.settings = settings
        self.asked: set[str] = set()  # the passages that the model was to write a context for
        self._plan = IngestPlan()
        self._positions: dict[int, int] = {}  # of the plan's files, by id()

    def plan(self, paths: Sequence[str | Path], **options: Any) -> IngestPlan:
        """Check the embedder and make the plan. `options` are those of `make_plan`."""
        if paths and not self._dry_run:
            restart_forgotten_scope(self._scope, self._embedder)
        if commit := self._scope.head():
            self._scope.require_embedder(commit, self._embedder.identity)
        self._plan = make_plan(self._scope, paths, self._options.reading, **options)
        self._options = replace(
            self._options,
            tombstones=self._plan.tombstones,
            even_forgotten=self._plan.even_forgotten,
            is_refresh=self._plan.is_refresh,
        )
        files = (file for batch in self._plan.batches for file in batch)
        self._positions = {id(file): position for position, file in enumerate(files)}
        _log_plan(
            self._plan, triage(self._scope, self._plan, self._plan.failures, (), dry_run=True)
        )
        return self._plan

    def position(self, file: SourceChange) -> int:
        """Return a planned file's place among those to read."""
        return self._positions[id(file)]

    def state_of(self, file: SourceChange) -> FileState:
        """Return a planned file as its first stage takes it, with what is stored of it."""
        state = FileState(file, self.position(file), self._options)

        def with_stored(snapshot: Snapshot) -> FileState:
            self._scope.require_embedder(snapshot.commit, self._embedder.identity)
            if file.part:
                stored, near = read_near(snapshot, file.after.id, file.after.parts, file.part.key)
                return replace(state, stored=stored, vectors=near)
            vectors = snapshot.rows("nodes", ["digest", *VECTOR_COLUMNS], source_id=[file.after.id])
            return replace(state, stored=read_subgraph(snapshot, file.after.id), vectors=vectors)

        return (file.before and self._scope.read(with_stored)) or state

    def commit(self, files: Sequence[FileState]) -> Tally:
        """Write the files that were not refused in one commit, and tally them all."""
        unmasked = {file.change.after.id for file in files if file.replaces_secrets}
        tally = self._write([file.change for file in files if not file.is_refused], unmasked)
        for file in files:
            tally.counts.update(file.counts)
            tally.failures += file.failures
            tally.warnings += file.warnings
            self.asked.update(file.asked)
            if file.is_no_document:
                tally.non_documents.append(file.change.after.path)
        current_task.log(f"Committed: {_in_words(tally.counts)}.")
        return tally

    def finish(self, plan: IngestPlan, tallies: Sequence[Tally]) -> Report:
        """Record the files that moved or vanished, and return the report."""
        erased = {change.after.id for change in plan.erasures}
        last = self._write([*plan.bookkeeping, *plan.erasures], erased)
        for change in plan.erasures:
            last.warnings.append(f"{change.after.path}: what was stored from it before is erased")
            if not self._dry_run:
                self.session.account.replies.drop(change.after.id)
        has_folders = plan.folders or plan.dropped_folders
        if has_folders and self._scope.head() and not self._dry_run:
            # Also where no file needed a commit. This finishes a purge that was cut short, too.
            with self._scope.writing() as writer:
                drop_folders(writer, plan.dropped_folders)
                remember_folders(writer, plan.folders)
                writer.publish()
        if not self._dry_run:
            update_image(self._scope)
        last.warnings += [
            f"{change.after.path}: it has left its folder, and is archived until it comes back"
            for change in plan.bookkeeping
            if _count_name(change) == "archived"
        ]
        if self._owns_session:
            last.warnings += self.session.warnings()
        return self._report(plan, [*tallies, last])

    def _report(self, plan: IngestPlan, tallies: Sequence[Tally]) -> Report:
        counts = Counter(dict.fromkeys(FILE_COUNTS + PASSAGE_COUNTS + _OTHER_COUNTS, 0))
        counts.update(unchanged=plan.unchanged, credential_files_skipped=len(plan.credentials))
        total = Tally(counts, list(plan.failures), list(plan.warnings))
        for tally in tallies:
            total.add(tally)
        failures, warnings, counts["skipped"] = triage(
            self._scope, plan, total.failures, set(total.non_documents), dry_run=self._dry_run
        )
        # The parts of a large file may all say the same.
        failures += dict.fromkeys(total.overtaken)
        warnings += dict.fromkeys(total.warnings)
        usage = self.session.usage()
        return Report(self.id, dict(counts), tuple(failures), tuple(warnings), usage=usage)

    def _write(self, changes: Sequence[SourceChange], unmasked: Collection[str]) -> Tally:
        """Commit the changes and remember their folders. `unmasked` sources had secrets stored."""
        if self._dry_run or not changes:
            return Tally(_counts(changes))
        # Replies about another version may quote what was edited out. They go before the commit,
        # after which a crash would leave no sign of the edit.
        self.session.cache.drop_unused({each.after.id for each in changes if each.is_new_version})
        head = self._scope.head()
        width = head.dimensions if head else self._embedder.embed(["width"]).shape[1]
        with self._scope.writing((self._embedder.identity, width)) as writer:
            applied = apply_source_changes(writer, changes, self._clock())
            remember_folders(writer, self._plan.folders)
            # A deleted row stays on the disk until a purge.
            writer.publish(purge=any(each.after.id in unmasked for each in applied.changes))
            now_stored = read_sources(writer, id=[change.after.id for change in applied.stale])
        tally = Tally(_counts(applied.changes))
        tally.counts["passages_added"] += applied.passages_added
        tally.counts["passages_removed"] += applied.passages_removed
        for change in applied.stale:
            if change.after in now_stored:  # a concurrent run made the same change
                tally.counts["unchanged"] += 1
            else:
                cause = "another process changed or forgot it meanwhile; ingest it again"
                tally.overtaken.append(Failure(change.after.path, cause))
                current_task.fail(f"{change.after.path}: {cause}")
        return tally


def _log_plan(plan: IngestPlan, faults: Triage) -> None:
    current_task.log(
        f"Files to read: {plan.files:,}; unchanged: {plan.unchanged:,}; "
        f"moved, gone or back: {len(plan.bookkeeping):,}."
    )
    for warning in [*faults.warnings, *plan.warnings][:_MOST_LOGGED]:
        current_task.warn(warning)
    for failure in faults.failures[:_MOST_LOGGED]:
        current_task.fail(f"{failure.input}: {failure.cause}")


def _in_words(counts: Counter[str]) -> str:
    said = (f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
    return ", ".join(said) or "nothing"


def _counts(changes: Sequence[SourceChange]) -> Counter[str]:
    return Counter(_count_name(change) for change in changes if change.stands_for_file)


def _count_name(change: SourceChange) -> str:
    before, after = change.before, change.after
    if before is None:
        return "added"
    if before.path != after.path:
        return "moved"
    if before.status != after.status:
        return "archived" if after.status == "archived" else "restored"
    is_same = before.reading == after.reading and (before.seen or 0) == (after.seen or 0)
    return "unchanged" if is_same and before.tags == after.tags and not change.lifts else "updated"

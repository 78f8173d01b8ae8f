"""One night on one scope. `Memory.sleep` and the Prefect flows both drive this.

with night.begun():
    night.consolidate(); night.summarize(); night.decay()    # any of them; nothing is written
    report = night.commit()                                  # all of it, or none
    night.compact()
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from spindle.clock import Clock
from spindle.errors import SpindleError
from spindle.ids import random_id
from spindle.models.embedder import load_embedder
from spindle.models.llm import Session
from spindle.results import Report
from spindle.settings import Settings
from spindle.sleep import report
from spindle.sleep.consolidate import consolidate
from spindle.sleep.decay import decay
from spindle.sleep.documents import summarize_documents
from spindle.sleep.draft import Draft, Note
from spindle.sleep.episodes import summarize_episodes, take_snapshots
from spindle.sleep.topics import summarize_topics
from spindle.sleep.verdicts import judge
from spindle.sleep.writing import write_summaries
from spindle.store import marks, replies, usage
from spindle.store.edges import read_edges
from spindle.store.edits import Edit, apply_edits, rewrite_nodes
from spindle.store.items import require_one_of
from spindle.store.journal import Run, drop_journal, read_runs, write_journal, write_run
from spindle.store.removal import remove_nodes
from spindle.store.scope import Scope
from spindle.store.states import read_states
from spindle.store.writer import Writer

STAGES = ("consolidate", "summarize", "decay", "compact")
_REPLIES_KEPT = 30  # days; those about a file are kept as long as the file


def chosen_stages(stages: Sequence[str] | None) -> list[str]:
    """In the night's own order. None is all of them."""
    if stages is None:
        return list(STAGES)
    named = [
        str(s).replace("ise", "ize") for s in ([stages] if isinstance(stages, str) else stages)
    ]
    for stage in named or [""]:
        require_one_of("stage", stage, STAGES)
    return [stage for stage in STAGES if stage in named]


class Night:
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
        self._given_session = session
        self._scope, self._settings, self._clock, self._dry_run = scope, settings, clock, dry_run
        self._embedder = load_embedder(settings.embedder)
        self._draft: Draft | None = None  # None for a scope with nothing in it
        self._stages: list[str] = []
        self._usage: list[Path] = []
        self._tried: set[str] = set()  # the summaries that an earlier stage put to the model

    def run(self, stages: Sequence[str] | None = None) -> Report:
        chosen = chosen_stages(stages)
        with self.begun():
            for stage in (self.consolidate, self.summarize, self.decay):
                if stage.__name__ in chosen:
                    stage()
            result = self.commit()
            if "compact" in chosen:
                self.compact()
        return result

    @contextmanager
    def begun(self) -> Iterator[None]:
        """Wait for any other night, and read the scope. A failure is noted for the next command."""
        if self._dry_run or self._scope.head() is None:
            self._read()
            yield
            return
        folder = self._scope.folder
        with marks.one_night_at_a_time(folder):
            earlier = marks.noted_failure(folder)
            cut_short = marks.FailedNight(self.id, self._clock(), "It was cut short.")
            marks.note_failure(folder, cut_short)
            marks.clear_due(folder)
            try:
                self._read()
                yield
            except Exception as error:
                # Only Spindle's own messages are known to quote no stored text.
                bug = f"Spindle failed with {type(error).__name__}; please report that."
                cause = str(error) if isinstance(error, SpindleError) else bug
                marks.note_failure(folder, cut_short._replace(cause=cause))
                raise
            # One stage alone does not make up for a night that failed.
            marks.note_failure(folder, None if len(self._stages) >= len(STAGES) - 1 else earlier)

    def consolidate(self) -> dict[str, int]:
        """Each stage returns how many edits of each kind it has drafted."""
        with self._stage("consolidate") as counts:
            if self._draft:
                consolidate(self._draft, self._settings)
                if model := self._session.model("night"):
                    judge(self._draft, model, self._is_recent)
                take_snapshots(self._draft, self._settings, self._embedder)
                self._write_summaries(self._draft)
        return counts

    def summarize(self) -> dict[str, int]:
        with self._stage("summarize") as counts:
            if self._draft:
                summarize_episodes(self._draft, self._settings, self._embedder)
                summarize_documents(self._draft, self._settings, self._embedder)
                summarize_topics(self._draft, self._embedder)
                self._write_summaries(self._draft)
        return counts

    def complete(self, wanted: Callable[[Note], bool]) -> Report:
        """In place of a night: the model's part of earlier ones, if missing or outdated."""
        with nullcontext() if self._dry_run else marks.one_night_at_a_time(self._scope.folder):
            self._read()
            if (draft := self._draft) and (model := self._session.model("night")):
                current = model.name, model.prompts["summary"].version

                def is_due(note: Note) -> bool:
                    return wanted(note) and (note["model"], note["prompt"]) != current

                judge(draft, model, wanted)
                write_summaries(draft, model, self._embedder, is_due)
            return self.commit() if draft and draft.edits else Report(self.id)

    def decay(self) -> dict[str, int]:
        with self._stage("decay") as counts:
            if self._draft:
                self._usage = (usage.files if self._dry_run else usage.set_aside)(
                    self._scope.folder
                )
                decay(self._draft, list(usage.read(self._usage)), self._settings)
        return counts

    def commit(self) -> Report:
        if (draft := self._draft) is None:
            return Report(self.id, report.counts([]))
        made = draft.edits if self._dry_run else self._write(draft)
        words = {id: (draft.state(id).kind, note["text"]) for id, note in draft.notes.items()}
        warnings = self._model_warnings()
        if left := len(draft.edits) - len(made):
            warnings.append(
                f"{left:,} changes wait for the next night: their memories changed meanwhile."
            )
        journal, spent = report.journal(made, words), self._session.usage()
        return Report(self.id, report.counts(made), (), tuple(warnings), journal, spent)

    def compact(self) -> None:
        """Let go of what only an expired `undo` needed, and join up the tables' fragments."""
        if self._draft is None or self._dry_run:
            return
        expired = self._draft.now - timedelta(days=self._settings.night.undo_days)
        with self._scope.writing() as writer:
            dropped = writer.rows("states", ["id", "dropped_at"])
            dead = dropped.filter(dropped["dropped_at"] < expired.timestamp())["id"].to_list()
            remove_nodes(writer, dead, keep_summaries=True)
            # That of an undone night stays: it says what not to do again.
            drop_journal(
                writer, [r.id for r in read_runs(writer) if r.at < expired and r.status == "done"]
            )
            writer.publish(purge=bool(dead), compact=True)
            files = set(writer.rows("sources", ["id"])["id"])
        replies.drop(self._scope.folder, lambda owner: owner not in files, _REPLIES_KEPT)

    def _is_recent(self, note: Note) -> bool:
        """Nights take up what a model left undone, but not for ever."""
        if self._draft is None or note["id"] in self._fresh:
            return True
        return bool(self._draft.now - note["stored_at"] <= timedelta(self._settings.llm.retry_days))

    def _write_summaries(self, draft: Draft) -> None:
        def is_due(note: Note) -> bool:
            return not note["model"] and note["id"] not in self._tried and self._is_recent(note)

        if model := self._session.model("night"):
            write_summaries(draft, model, self._embedder, is_due)
            self._tried |= draft.notes.keys()

    def _model_warnings(self) -> list[str]:
        return [] if self._given_session else self._session.warnings()

    def _read(self) -> None:
        self._session = self._given_session or Session(
            self._settings.llm, self._scope.folder, estimating=self._dry_run
        )
        if commit := self._scope.head():
            self._scope.require_embedder(commit, self._embedder.identity)
        self._draft = self._scope.read(lambda snapshot: Draft(self._scope, snapshot, self._clock()))
        states = self._draft.states if self._draft else {}
        self._fresh = {id for id, state in states.items() if not state.settled}

    @contextmanager
    def _stage(self, name: str) -> Iterator[dict[str, int]]:
        edits = self._draft.edits if self._draft else []
        before, counts = len(edits), dict[str, int]()
        yield counts
        counts |= {
            action: count for action, count in report.counts(edits[before:]).items() if count
        }
        self._stages.append(name)

    def _write(self, draft: Draft) -> list[Edit]:
        undisturbed = self._scope.head() == draft.commit
        with self._scope.writing() as writer:
            if writer.commit.birth != draft.commit.birth:
                raise SpindleError(f"Scope {self._scope.name!r} was replaced during the night.")
            self._scope.require_embedder(writer.commit, self._embedder.identity)
            named = {id for edit in draft.edits for id in edit.named}
            states = read_states(writer, id=named)
            stale = [id for id in named if states.get(id) != draft.as_read.get(id)]
            linked = read_edges(writer, draft.commit.next_serial, made_by=["user"])
            stale += [id for e in linked if e.key not in draft.edges for id in (e.tail, e.head)]
            made = apply_edits(writer, draft.edits, f"night {self.id}", stale=stale)
            rewrite_nodes(writer, draft.rewritten)
            write_journal(writer, self.id, made)
            before = {name: getattr(writer.commit, name) for name in ("faded_to", "summarised")}
            counts = {action: count for action, count in report.counts(made).items() if count}
            spent = self._session.usage()
            models = {"usage": spent and asdict(spent), "warnings": self._model_warnings()}
            write_run(writer, Run(self.id, draft.now, self._stages, counts, before, models=models))
            self._move_watermarks(
                writer, draft, whole=len(made) == len(draft.edits), undisturbed=undisturbed
            )
            writer.publish()
        for path in self._usage if len(made) == len(draft.edits) else ():
            path.unlink(missing_ok=True)
        return made

    def _move_watermarks(
        self, writer: Writer, draft: Draft, *, whole: bool, undisturbed: bool
    ) -> None:
        last_entry = draft.entries[-1].number if draft.entries else draft.commit.filed
        if "consolidate" in self._stages:
            writer.amend(consolidated=last_entry)
        if "summarize" in self._stages and whole:
            # The night's own rows are no news, but they lie above those of any other writer.
            alone = undisturbed and writer.commit.filed == last_entry
            writer.amend(summarised=writer.next_serial if alone else draft.commit.next_serial)
        if "decay" in self._stages:
            writer.amend(faded_to=max(draft.moment, writer.commit.faded_to or 0))
            uses = list(usage.read(self._usage))
            writer.note_use(use.at for use in uses)
            if whole:  # else the files stay, for the next night
                writer.tally(usage.tallied(uses))

"""The night's working copy of a scope's notes. Stages read and edit it, outside the lock, and each
sees what the stages before it did. Its edits are what the night commits."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import polars as pl

from spindle.energy import with_use
from spindle.errors import SpindleError
from spindle.store.edges import Edge, Key, read_edges
from spindle.store.edits import Edit
from spindle.store.inbox import Entry, node_rows
from spindle.store.journal import read_journal, read_runs
from spindle.store.schemas import Table
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot
from spindle.store.states import State, read_states

Note = dict[str, Any]

_NOTE = (
    *("id", "text", "detail", "key", "author", "source", "at", "stored_at", "told_start"),
    *("whole", "index", "tags", "extractor", "title", "model", "prompt"),
)


class Draft:
    def __init__(self, scope: Scope, snapshot: Snapshot, now: datetime) -> None:
        self.now, self.moment = now, now.timestamp()
        self.commit = snapshot.commit
        self.in_use = snapshot.commit.in_use
        self.edits: list[Edit] = []
        self.rewritten: dict[str, Note] = {}  # the new columns of summaries that a model wrote
        rows = snapshot.rows("nodes", _NOTE, source_id=None)
        self.notes: dict[str, Note] = {row["id"]: row for row in rows.iter_rows(named=True)}
        self.states = read_states(snapshot)
        self.edges: dict[Key, Edge] = {}  # all but ingestion's
        self._touching: dict[str, dict[Key, None]] = defaultdict(dict)
        for edge in read_edges(snapshot, source_id=None):
            self._put(edge)
        self._scope = scope
        self.entries = scope.inbox.pending(snapshot.commit)
        for entry in self.entries:
            self._take_in(entry)
        self.as_read = dict(self.states)
        undone = [run.id for run in read_runs(snapshot) if run.status == "undone"]
        self._undone = {
            (e.action, *sorted(filter(None, (e.id, e.other))))
            for e in read_journal(snapshot, run=undone)
        }

    def state(self, id: str) -> State:
        return self.states.get(id) or State(id)

    def heir(self, id: str) -> str:
        """The memory that stands in this one's place today, which may be itself."""
        seen = {id}
        while (on := self.state(id).merged_into or self.state(id).superseded_by) and on not in seen:
            seen.add(id := on)
        return id

    def when(self, id: str) -> tuple[datetime, int, str]:
        """Notes sort by this."""
        return self.notes[id]["at"], self.notes[id]["index"], id

    def touching(self, id: str, *relations: str) -> list[Edge]:
        keys = self._touching.get(id, ())
        return [self.edges[key] for key in keys if not relations or key[1] in relations]

    def summaries_of(self, id: str) -> list[str]:
        above = (
            e.tail for e in self.touching(id, "summary_of") if e.head == id and e.made_by != "user"
        )
        return [summary for summary in above if self.state(summary).dropped_at is None]

    def was_undone(self, action: str, *ids: str) -> bool:
        """A user took this back once, so it is not done again."""
        return (action, *sorted(ids)) in self._undone

    def rows(
        self, table: Table, columns: Sequence[str], since: int = 0, **among: Collection[str]
    ) -> pl.DataFrame:
        """What is too large to hold, from the latest commit. A row may have gone meanwhile."""
        found = self._scope.read(lambda snapshot: snapshot.rows(table, columns, since, **among))
        if found is None:
            raise SpindleError(f"Scope {self._scope.name!r} is gone from {self._scope.store}.")
        return found

    def features(self, ids: Sequence[str]) -> pl.DataFrame:
        """The notes' terms and vectors, in the order given."""
        columns = ["id", "terms", "vector"]
        parts = [self.rows("nodes", columns, id=ids)]
        if unfiled := [node for entry in self.entries for node in entry.nodes]:
            parts.append(node_rows(unfiled).select(columns))
        order = pl.DataFrame({"id": ids}, {"id": pl.String})
        return order.join(pl.concat(parts).unique("id"), on="id", maintain_order="left")

    @contextmanager
    def editing(
        self, action: str, id: str, reason: str = "", other: str | None = None
    ) -> Iterator[Edit]:
        """One line of the journal. It takes effect here when the block ends."""
        yield (edit := Edit(action, id, reason, other))
        if edit.node:
            self.notes[id] = dict.fromkeys(_NOTE) | edit.node
        for changed, (_, after) in edit.states.items():
            self.states[changed] = self.state(changed)._replace(**after)
        # An edge that is there already is left as it is.
        edit.edges = [
            (old, new) for old, new in edit.edges if old or (new and new.key not in self.edges)
        ]
        for old, new in edit.edges:
            if new:
                self._put(new)
            elif old:
                del self.edges[old.key], self._touching[old.tail][old.key]
                del self._touching[old.head][old.key]
        if edit.states or edit.edges:
            self.edits.append(edit)

    def _put(self, edge: Edge) -> None:
        self.edges[key := edge.key] = edge
        self._touching[edge.tail][key] = self._touching[edge.head][key] = None

    def _take_in(self, entry: Entry) -> None:
        self.notes |= {node["id"]: dict.fromkeys(_NOTE) | node for node in entry.nodes}
        self.states |= {state.id: state for state in entry.states}
        self.states |= {id: self.state(id)._replace(**new) for id, new in entry.patches.items()}
        for edge in entry.edges:
            self._put(edge)
        self.in_use = with_use(self.in_use, [entry.stored_at])

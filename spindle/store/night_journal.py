"""The history of the nights: a row for each run, and one for each edit. It holds no stored text."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from spindle.store.edges import Edge, existing_ids
from spindle.store.edits import Edit
from spindle.store.schemas import frame
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer

_ALL_STAGES = {"consolidate", "summarize", "decay"}
_JSON_FIELDS = ("counts", "before", "models")


@dataclass(frozen=True, slots=True)
class RunRecord:
    """A row of `runs`: one night."""

    id: str
    at: datetime
    stages: list[str]
    counts: dict[str, int]
    before: dict[str, float | None]  # the commit record's watermarks, for `undo` to put back
    status: str = "done"  # or undone
    models: dict[str, Any] = field(default_factory=dict)  # their `usage` and `warnings`


def read_runs(snapshot: Snapshot) -> list[RunRecord]:
    """Return the nights in the order that they ran."""
    rows = snapshot.rows("runs").sort("number").drop("serial", "number").to_dicts()
    return [
        RunRecord(**row | {name: json.loads(row[name]) for name in _JSON_FIELDS}) for row in rows
    ]


def last_night(scope: Scope) -> datetime | None:
    """Return when the last night with all its stages ran.

    One that was undone counts too, since the user does not want it again at once. The last is found
    by the order of running, because an earlier night may have had a clock that was years ahead.
    """
    runs = scope.read(read_runs) or []
    return next((run.at for run in reversed(runs) if set(run.stages) >= _ALL_STAGES), None)


def write_run(writer: Writer, run: RunRecord) -> None:
    """Add a night's row, or replace the one with its id. The caller publishes."""
    old = writer.rows("runs", ["serial", "number"], id=[run.id])
    number = old["number"][0] if len(old) else writer.count("runs")
    texts = {name: json.dumps(getattr(run, name)) for name in _JSON_FIELDS}
    writer.delete("runs", old)
    writer.append("runs", frame("runs", [asdict(run) | texts | {"number": number}]))


def write_journal(writer: Writer, run: str, edits: Sequence[Edit]) -> None:
    """Record the edits that a night made. The caller publishes."""
    rows = [
        {"run": run, "changes": json.dumps([edit.states, edit.edges])}
        | {name: getattr(edit, name) for name in ("action", "id", "reason", "other")}
        for edit in edits
    ]
    writer.append("journal", frame("journal", rows))


def read_journal(snapshot: Snapshot, **among: Collection[str]) -> list[Edit]:
    """Return the recorded edits that match, in the order that they were made."""
    rows = snapshot.rows("journal", **among).sort("serial")
    edits = []
    for *fields, changes in rows.select("action", "id", "reason", "other", "changes").iter_rows():
        states, edges = json.loads(changes)
        edit = Edit(*fields)
        edit.states = {id: (before, after) for id, (before, after) in states.items()}
        edit.edges = [(old and Edge(*old), new and Edge(*new)) for old, new in edges]
        edits.append(edit)
    return edits


def drop_dangling_links(writer: Writer) -> None:
    """Take out of the journal the user's links that have lost an end, and so their names.

    `undo` would skip them in any case. The caller publishes.
    """
    journal = writer.rows("journal").sort("serial")
    linking = journal.filter(pl.col("changes").str.contains('"user"', literal=True))
    changes = {serial: json.loads(text) for serial, text in linking["serial", "changes"].rows()}
    edges = (Edge(*(old or new)) for _, pairs in changes.values() for old, new in pairs)
    links = {edge.key for edge in edges if edge.made_by == "user"}
    existing = existing_ids(writer, {end for tail, _, head in links for end in (tail, head)})
    dangling = {key for key in links if not {key[0], key[2]} <= existing}
    rewritten = {}
    for serial, (states, pairs) in changes.items():
        kept = [(old, new) for old, new in pairs if Edge(*(old or new)).key not in dangling]
        if len(kept) < len(pairs):
            rewritten[serial] = json.dumps([states, kept])
    if rewritten:
        # A night's rows are all written again, because their serials keep its edits in order.
        rows = journal.filter(pl.col("serial").is_in(rewritten).any().over("run"))
        writer.delete("journal", rows)
        texts = pl.col("serial").replace_strict(rewritten, default=pl.col("changes"))
        writer.append("journal", rows.with_columns(changes=texts))


def drop_journal(writer: Writer, runs: Collection[str]) -> None:
    """Delete the edits of these nights, which can then not be undone. The caller publishes."""
    writer.delete("journal", writer.rows("journal", ["serial"], run=runs))

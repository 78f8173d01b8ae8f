"""Committing what ingestion found: a file that was added, edited, moved or has vanished.

Only the rows that differ are written, and an edited passage keeps its pin, status and links.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from spindle.language.normalise import clean
from spindle.store import source_parts
from spindle.store.erasure.node_removal import remove_nodes, summaries_over
from spindle.store.passage_rows import NODE_COLUMNS, replace_passages
from spindle.store.passage_rows import Subgraph as Subgraph
from spindle.store.schemas import COLUMNS, frame
from spindle.store.snapshot import Snapshot
from spindle.store.source_parts import Part, Parts, StoredPart
from spindle.store.writer import Writer

Tags = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Source:
    """A row of `sources`: one ingested file."""

    id: str
    path: str
    folder: str | None
    digest: str
    status: str = "active"
    complete: bool = True
    rules: int = 0
    vision: str | None = None
    seen: int | None = None
    encoding: str | None = None
    tags: Tags = ()
    parts: Parts = ()  # of a large file

    @classmethod
    def of_row(cls, tags: list[str] | None, parts: str | None, **fields: Any) -> "Source":
        """Return the source that a row stands for."""
        entries = tuple(StoredPart(**part) for part in json.loads(parts)) if parts else ()
        return cls(**fields, tags=tuple(tags or ()), parts=entries)

    def as_row(self) -> dict[str, Any]:
        """Return its row of the table, but for `stored_at`."""
        row = {name: getattr(self, name) for name in Source.__annotations__}
        parts = [part._asdict() for part in self.parts]
        return row | {"tags": list(self.tags), "parts": json.dumps(parts) if parts else None}

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return clean(Path(self.path).name)

    @property
    def reading(self) -> tuple[str, bool, int, str | None]:
        """A value that two readings of a file share only if they gave the same passages."""
        return self.digest, self.complete, self.rules, self.encoding


@dataclass(frozen=True)
class SourceChange:
    """A source's new state, worked out outside the lock from what was stored at the time."""

    before: Source | None
    after: Source
    tombstones: frozenset[str] = frozenset()  # those that the source had then
    graph: Subgraph | None = None  # None: its passages stay (it moved, vanished or came back)
    lifts: frozenset[str] = frozenset()  # tombstones to delete
    part: Part | None = None  # of a large file; `graph` and `after.complete` are then the part's
    size: int = 0  # the bytes to read

    @property
    def name(self) -> str:
        """The file's name, for progress and reports."""
        return self.after.name

    @property
    def is_new_version(self) -> bool:
        """Whether the file is new, or its bytes have changed."""
        return self.before is None or self.before.digest != self.after.digest

    @property
    def is_in_parts(self) -> bool:
        """Whether it is a step in storing a large file: a part, or only the clearing up."""
        is_reread = self.before is None or self.before.reading != self.after.reading
        return bool(self.after.parts) and (self.part is not None or is_reread)

    @property
    def stands_for_file(self) -> bool:
        """Whether a report counts it. Of a large file's changes, only the first counts."""
        pending = (part.key for part in self.after.parts if part.status == "pending")
        return self.part is None or self.part.key == next(pending)


@dataclass(frozen=True)
class AppliedChanges:
    """What came of applying a batch of changes."""

    changes: list[SourceChange]
    stale: list[SourceChange]  # another writer changed or forgot these sources meanwhile
    passages_added: int
    passages_removed: int


def read_sources(snapshot: Snapshot, **among: Collection[str]) -> list[Source]:
    """Return the sources that match, filtered as by `Snapshot.rows`."""
    rows = snapshot.rows("sources", list(Source.__annotations__), **among)
    return [Source.of_row(**row) for row in rows.iter_rows(named=True)]


def read_subgraph(snapshot: Snapshot, source_id: str) -> Subgraph:
    """Return a source's stored nodes and edges, without vectors or concepts."""
    nodes = snapshot.rows("nodes", list(COLUMNS["nodes"]), source_id=[source_id])
    edges = snapshot.rows("edges", list(COLUMNS["edges"]), source_id=[source_id])
    return Subgraph(nodes.sort("position"), edges)


def read_tombstones(snapshot: Snapshot, **among: Collection[str]) -> dict[str, frozenset[str]]:
    """Return the keys of the tombstones that match, by the id of their source."""
    rows = snapshot.rows("tombstones", ["source_id", "key"], **among)
    return {id: frozenset(keys) for id, keys in rows.group_by("source_id").agg("key").rows()}


def apply_source_changes(
    writer: Writer, changes: Sequence[SourceChange], now: datetime
) -> AppliedChanges:
    """Write the changes that are not stale. The caller publishes.

    Clearing up after a large file takes commits of its own, which include the changes before it.
    """
    fresh, stale = _split_stale(writer, changes)
    if lifted := {key for change in fresh for key in change.lifts}:
        writer.delete("tombstones", writer.rows("tombstones", ["serial"], key=lifted))
    if any(change.graph for change in fresh):
        writer.mark_in_use([now.timestamp()])
    counts = [_apply_whole(writer, [change for change in fresh if not change.is_in_parts], now)]
    counts += [_apply_part(writer, change, now) for change in fresh if change.is_in_parts]
    added, removed = map(sum, zip(*counts, strict=True))
    return AppliedChanges(fresh, stale, added, removed)


def read_folders(snapshot: Snapshot) -> dict[str, Tags | None]:
    """Return the folders that the night ingests again, each with the tags for its new files."""
    rows = snapshot.rows("folders", ["path", "tags"]).rows()
    return {path: None if tags is None else tuple(tags) for path, tags in rows}


def remember_folders(writer: Writer, folders: Mapping[str, Tags | None]) -> None:
    """Add folders, and set their tags where those are not None. The caller publishes."""
    known = read_folders(writer)
    changed = {
        path: tags
        for path, tags in sorted(folders.items())
        if path not in known or tags not in (None, known[path])
    }
    drop_folders(writer, changed.keys())
    writer.append("folders", frame("folders", [{"path": p, "tags": t} for p, t in changed.items()]))


def drop_folders(writer: Writer, folders: Collection[str]) -> None:
    """Remove folders from those that the nightly run ingests again. The caller publishes."""
    writer.delete("folders", writer.rows("folders", ["serial"], path=folders))


def _split_stale(
    writer: Writer, changes: Sequence[SourceChange]
) -> tuple[list[SourceChange], list[SourceChange]]:
    """Split changes into those whose source is still as they found it, and the others."""
    ids = [change.after.id for change in changes]
    by_id = {source.id: source for source in read_sources(writer, id=ids)}
    owners = {s.path: s.id for s in read_sources(writer, path=[c.after.path for c in changes])}
    tombstones = read_tombstones(writer, source_id=ids)
    fresh: list[SourceChange] = []
    stale: list[SourceChange] = []
    for change in changes:
        id = change.after.id
        stored, barred = by_id.get(id), tombstones.get(id, frozenset())
        # An earlier part of the same run has written the source, and may have lifted tombstones.
        is_under_way = change.is_in_parts and _is_same_version(stored, change.after)
        is_unchanged = (
            (stored == change.before or is_under_way)
            and owners.get(change.after.path, id) == id
            and (barred <= change.tombstones if is_under_way else barred == change.tombstones)
        )
        (fresh if is_unchanged else stale).append(change)
    return fresh, stale


def _is_same_version(stored: Source | None, source: Source) -> bool:
    """Tell whether the store has begun on these very parts of a large file."""
    if stored is None:
        return False
    keys = [[part.key for part in each.parts] for each in (stored, source)]
    return (stored.path, stored.rules, keys[0]) == (source.path, source.rules, keys[1])


def _write_sources(writer: Writer, sources: Sequence[Source], now: datetime) -> None:
    writer.delete("sources", writer.rows("sources", ["serial"], id=[s.id for s in sources]))
    writer.append("sources", frame("sources", [s.as_row() | {"stored_at": now} for s in sources]))


def _apply_whole(writer: Writer, changes: list[SourceChange], now: datetime) -> tuple[int, int]:
    """Write the sources and their new rows. Return how many passages are new, and how many gone."""
    _write_sources(writer, [change.after for change in changes], now)
    if archived := [change.after.id for change in changes if change.after.status == "archived"]:
        passages = writer.rows("nodes", ["id"], source_id=archived)["id"].to_list()
        remove_nodes(writer, summaries_over(writer, passages))
    if not (graphs := {change.after.id: change.graph for change in changes if change.graph}):
        return 0, 0
    old = Subgraph(
        writer.rows("nodes", NODE_COLUMNS, source_id=graphs.keys()),
        writer.rows("edges", source_id=graphs.keys()),
    )
    new = Subgraph(
        # "diagonal", because the frame of a file with no passages has no `vector` column.
        pl.concat([graph.nodes for graph in graphs.values()], how="diagonal"),
        pl.concat([graph.edges for graph in graphs.values()]),
        pl.concat([graph.concepts for graph in graphs.values()]),
    )
    same_files = {c.after.id for c in changes if c.before and c.before.digest == c.after.digest}
    return replace_passages(writer, old, new, now, same_files)


def _apply_part(writer: Writer, change: SourceChange, now: datetime) -> tuple[int, int]:
    """Write one part of a large file and, after the last, clear away the earlier version.

    Return how many passages are new, and how many are gone.
    """
    id, added, removed = change.after.id, 0, 0
    source = next(iter(read_sources(writer, id=[id])), None)
    if source is None or source == change.before:
        source = replace(change.after, complete=False)
        source_parts.withdraw_summaries(writer, id, source.parts)
    if change.part and change.graph:
        read, added, removed = source_parts.write_part(
            writer, id, source.parts, change.part.key, change.graph, now
        )
        read = read if change.after.complete else read._replace(status="partial")
        parts = tuple(read if part.key == read.key else part for part in source.parts)
        source = replace(source, parts=parts, encoding=change.after.encoding or source.encoding)
    _write_sources(writer, [source], now)
    if any(part.status == "pending" for part in source.parts):
        return added, removed

    removed += source_parts.remove_outdated(writer, id, source.parts)
    for parts in source_parts.renumber(writer, id, source.parts):
        _write_sources(writer, [source := replace(source, parts=parts)], now)
        writer.publish()
    parts = tuple(part._replace(is_new=False) for part in source.parts)
    complete = all(part.status == "read" for part in parts)
    _write_sources(writer, [replace(source, parts=parts, complete=complete)], now)
    return added, removed

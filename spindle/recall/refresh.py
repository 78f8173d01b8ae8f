"""How the index follows the store: its commits, and the inbox's entries on top of the latest.

Only what changed is read. All is read before anything is applied, so that a snapshot which
vanishes midway leaves the index whole.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from spindle.errors import SpindleError
from spindle.recall.index import Index
from spindle.recall.memories import LOADED_COLUMNS
from spindle.recall.postings import Ints
from spindle.settings import EnergySettings
from spindle.store.changes import read_sources
from spindle.store.commit import Commit
from spindle.store.edges import Edge
from spindle.store.inbox import Entry, Inbox, node_rows
from spindle.store.schemas import Table
from spindle.store.scope import Scope
from spindle.store.snapshot import LANCE_ERRORS, Snapshot
from spindle.store.states import State

_UNFILED = 1 << 62  # the serial of what is still in the inbox

_Delta = tuple[pl.DataFrame, Ints | None]  # the new rows, and all serials if some rows are gone


def refreshed(index: Index | None, scope: Scope, energy: EnergySettings) -> Index | None:
    """The index as of the latest commit and note; None if the scope is empty."""
    if index and index.commit and index.commit == scope.head():
        with suppress(*LANCE_ERRORS):  # the longer way retries, or explains
            if (stamp := scope.inbox.stamp(index.commit)) != index.stamp:
                _add_entries(index, scope.inbox.pending(index.commit))
                index.stamp = stamp
            return index

    def follow(snapshot: Snapshot, fault: str | None = None) -> Index:
        usable = index and not fault and _can_follow(index, snapshot.commit)
        latest = index if index and usable else Index(snapshot.commit.dimensions, energy, fault)
        catch_up(latest, snapshot, scope.inbox)
        return latest

    try:
        return scope.read(follow)
    except SpindleError as error:
        return scope.read(partial(follow, fault=str(error)))


def _can_follow(index: Index, commit: Commit) -> bool:
    """False for another scope or an older copy, and once most of what is held is dead."""
    held = index.commit
    return held is None or (
        not index.graph_fault
        and (commit.birth, commit.embedder) == (held.birth, held.embedder)
        and all(commit.versions[name] >= version for name, version in held.versions.items())
        and index.memories.rows_held <= 3 * index.live_count + 1000
    )


def catch_up(index: Index, snapshot: Snapshot, inbox: Inbox) -> None:
    memories, graph, states = index.memories, index.graph, index.states
    versions = index.commit.versions if index.commit else {}
    changed = {n for n, v in snapshot.commit.versions.items() if versions.get(n) != v}
    if index.graph_fault:
        changed -= {"edges", "concepts"}

    def delta(table: Table, columns: Sequence[str], held: Ints | None) -> _Delta:
        """What came from the inbox is let go: it returns as rows, or is added again."""
        filed = None if held is None else held[held < _UNFILED]
        kept = filed if held is not None and (held >= _UNFILED).any() else None
        if table not in changed:
            return pl.DataFrame(), kept
        new = snapshot.rows(table, columns, index.commit.next_serial if index.commit else 0)
        if filed is not None and snapshot.count(table) != len(filed) + len(new):
            kept = snapshot.rows(table, ["serial"])["serial"].to_numpy()
        return new, kept

    nodes, nodes_kept = delta("nodes", LOADED_COLUMNS, memories["serial"][memories["live"]])
    edges, edges_kept = delta("edges", ["serial", *Edge._fields], graph.serials)
    rows, rows_kept = delta(
        "states", ["serial", *State._fields], np.array([*states.serials.values()])
    )
    concepts, _ = delta("concepts", ["id", "key", "text", "stored_at"], None)  # dead: unreachable
    sources = read_sources(snapshot) if "sources" in changed else index.sources.values()
    stamp, entries = inbox.stamp(snapshot.commit), inbox.pending(snapshot.commit)

    index.sources = {source.id: source for source in sources}
    for part, kept in ((memories, nodes_kept), (graph, edges_kept), (states, rows_kept)):
        if kept is not None:
            part.keep_only(kept)
    if len(nodes):
        memories.add(nodes)
    if len(concepts):
        seconds = pl.col("stored_at").dt.epoch("us") / 1e6
        graph.add_concepts(concepts.with_columns(seconds).to_dict(as_series=False))
    if len(edges):
        graph.add_edges(edges.to_dict(as_series=False), memories.slots)
    if len(rows):
        states.set([State(*row) for row in rows.select(State._fields).iter_rows()])
        states.serials |= dict(rows.select("id", "serial").iter_rows())
    index.rows_read += len(nodes) + len(concepts) + len(edges)
    index.commit, index.stamp, index.noted = snapshot.commit, stamp, snapshot.commit.filed
    index.changed()
    _add_entries(index, entries)


def _add_entries(index: Index, entries: Sequence[Entry]) -> None:
    """What `file_entries` will do to the tables, done to the index."""
    if not (entries := [entry for entry in entries if entry.number > index.noted]):
        return
    memories, graph, states = index.memories, index.graph, index.states
    survivors = {id: to for e in entries for id in e.named if (to := states.of(id).merged_into)}
    entries = [entry.redirected(survivors) for entry in entries]
    if nodes := [node for entry in entries for node in entry.nodes]:
        memories.add(node_rows(nodes).hstack([pl.Series("serial", [_UNFILED] * len(nodes))]))
    for concept in (c for entry in entries for c in entry.concepts if c["id"] not in graph.by_id):
        row = concept | {"stored_at": concept["stored_at"].timestamp()}
        graph.add_concepts({name: [value] for name, value in row.items()})
    named = {concept["id"] for entry in entries for concept in entry.concepts}
    edges = [
        edge
        for entry in entries
        for edge in entry.edges
        if all(end in named or index.vertex(end) is not None for end in (edge.tail, edge.head))
    ]
    if edges and not index.graph_fault:
        columns = dict(zip(Edge._fields, zip(*edges, strict=True), strict=True))
        graph.add_edges(columns | {"serial": (_UNFILED,) * len(edges)}, memories.slots)
    for entry in entries:
        patched = (states.of(id)._replace(**patch) for id, patch in entry.patches.items())
        born = (
            state._replace(superseded_by=None)
            if state.superseded_by and index.vertex(state.superseded_by) is None
            else state
            for state in entry.states
        )
        states.set([*born, *patched])
    index.noted = entries[-1].number
    index.changed()

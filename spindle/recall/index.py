"""What recall holds in memory, and how it follows the store's commits."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl

from spindle.errors import SpindleError
from spindle.recall.graph import Graph
from spindle.recall.memories import LOADED_COLUMNS, Memories
from spindle.recall.postings import Floats, Ints, Mask
from spindle.store.changes import Source, read_sources
from spindle.store.commit import Commit
from spindle.store.schemas import Table
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot


class Index:
    """A scope as of one commit."""

    def __init__(self, dimensions: int, graph_fault: str | None = None) -> None:
        self.graph_fault = graph_fault  # why the graph's tables were left unread
        self.commit: Commit | None = None
        self.memories = Memories(dimensions)
        self.graph = Graph()
        self.sources: dict[str, Source] = {}
        self.rows_read = 0  # from the store, in all

    @cached_property
    def current(self) -> Mask:
        """The memories that are not archived."""
        archived = [id for id, source in self.sources.items() if source.status == "archived"]
        return np.asarray(self.memories["live"] & ~self.memories.among("source_id", archived))

    @cached_property
    def live_count(self) -> int:
        return int(self.memories["live"].sum())

    @cached_property
    def mean_length(self) -> float:
        return float(self.memories["length"][self.memories["live"]].mean()) or 1.0

    @cached_property
    def has_turns(self) -> bool:
        return bool(self.memories["turn"].any())

    @cached_property
    def has_times(self) -> bool:
        return not np.isnan(self.memories["at"]).all()

    @cached_property
    def has_undated(self) -> bool:
        return bool(np.isnan(self.memories["at"][self.memories["live"]]).any())

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """By slot, the memory before and the one after; itself where there is none."""
        previous, following = np.arange(len(self.memories)), np.arange(len(self.memories))
        firsts, seconds = self.graph.successions()
        previous[seconds], following[firsts] = firsts, seconds
        return previous, following

    def leaning(self, short: float) -> Floats:
        """By slot, how much its meaning rests on its neighbours: 1 for a short text, then less."""
        if short not in self._leanings:
            lengths = np.maximum(self.memories["length"], 1)
            self._leanings[short] = np.minimum(short / lengths, 1)
        return self._leanings[short]

    @cached_property
    def _leanings(self) -> dict[float, Floats]:
        return {}

    def can_follow(self, commit: Commit) -> bool:
        """False for another scope or an older copy, and once most of what is held is dead."""
        if self.commit is None:
            return True
        same_line = (
            not self.graph_fault
            and commit.birth == self.commit.birth
            and all(
                commit.versions[name] >= version for name, version in self.commit.versions.items()
            )
        )
        return same_line and self.memories.rows_held <= 2 * self.live_count + 1000

    def catch_up(self, snapshot: Snapshot) -> None:
        """Read only what changed. All is read before anything is applied, so that a snapshot
        which vanishes midway leaves the index whole."""
        versions = self.commit.versions if self.commit else {}
        changed = {n for n, v in snapshot.commit.versions.items() if versions.get(n) != v}
        if self.graph_fault:
            changed -= {"edges", "concepts"}

        def delta(table: Table, columns: Sequence[str], held: int | None) -> _Delta:
            if table not in changed:
                return pl.DataFrame(), None
            new = snapshot.rows(table, columns, self.commit.next_serial if self.commit else 0)
            some_left = held is not None and snapshot.count(table) != held + len(new)
            return new, snapshot.rows(table, ["serial"])["serial"].to_numpy() if some_left else None

        nodes, nodes_kept = delta("nodes", LOADED_COLUMNS, self.live_count)
        edges, edges_kept = delta("edges", _EDGE_COLUMNS, self.graph.edge_count)
        concepts, _ = delta("concepts", ["id", "key", "text"], None)  # no edge reaches a dead one
        if "sources" in changed:
            self.sources = {source.id: source for source in read_sources(snapshot)}

        if nodes_kept is not None:
            self.memories.keep_only(nodes_kept)
        if edges_kept is not None:
            self.graph.keep_only(edges_kept)
        if len(nodes):
            self.memories.add(nodes)
        if len(concepts):
            self.graph.add_concepts(concepts)
        if len(edges):
            self.graph.add_edges(edges, self.memories.slots)
        self.rows_read += len(nodes) + len(concepts) + len(edges)
        self.commit = snapshot.commit
        for name, member in vars(Index).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)


_Delta = tuple[pl.DataFrame, Ints | None]  # the new rows, and all serials if some rows are gone
_EDGE_COLUMNS = ("serial", "tail", "relation", "head", "weight")


def refreshed(index: Index | None, scope: Scope) -> Index | None:
    """The index as of the latest commit; None if the scope is empty."""
    if index and index.commit == scope.head():
        return index

    def follow(snapshot: Snapshot) -> Index:
        usable = index and index.can_follow(snapshot.commit)
        latest = index if index and usable else Index(snapshot.commit.dimensions)
        latest.catch_up(snapshot)
        return latest

    def without_graph(snapshot: Snapshot, fault: str) -> Index:
        bare = Index(snapshot.commit.dimensions, fault)
        bare.catch_up(snapshot)
        return bare

    try:
        return scope.read(follow)
    except SpindleError as error:
        return scope.read(partial(without_graph, fault=str(error)))

"""A scope's index as it would be had no model written contexts, for `spindle eval`."""

from collections.abc import Collection, Sequence

import polars as pl

from spindle.models.embedder import Embedder
from spindle.models.node_vectors import embed_nodes
from spindle.recall.index import Index
from spindle.recall.refresh import catch_up
from spindle.settings import EnergySettings
from spindle.store.passages import stripped
from spindle.store.schemas import Table
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot


def unenriched(scope: Scope, embedder: Embedder, energy: EnergySettings) -> Index | None:
    """None if no passage has a model's context. Those that do are embedded again, in memory."""

    def build(snapshot: Snapshot) -> Index | None:
        if snapshot.rows("nodes", ["model_context"]).drop_nulls().is_empty():
            return None
        index = Index(snapshot.commit.dimensions, energy, None)
        catch_up(index, _Unenriched(snapshot, embedder), scope.inbox)
        return index

    return scope.read(build)


class _Unenriched(Snapshot):
    def __init__(self, snapshot: Snapshot, embedder: Embedder) -> None:
        super().__init__(snapshot.folder, snapshot.commit)
        self._embedder = embedder

    def rows(
        self,
        name: Table,
        columns: Sequence[str] | None = None,
        since: int = 0,
        /,
        **among: Collection[str] | None,
    ) -> pl.DataFrame:
        found = super().rows(name, None, since, **among)
        if name == "edges":
            found = found.filter(pl.col("origin").is_null())
        elif name == "nodes" and len(bare := stripped(found.drop_nulls("model_context"))):
            bare = bare.with_columns(vector=pl.Series(embed_nodes(bare.to_dicts(), self._embedder)))
            found = found.update(bare, on="id", include_nulls=True)
        return found.select(columns or found.columns)

"""Bringing a scope from an older format to today's, on disk or, if it is read-only, in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lancedb
import polars as pl

from spindle.ids import random_id
from spindle.store import cache, format3
from spindle.store.commit import Commit
from spindle.store.schemas import FORMAT, Table, schema
from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer

_BATCH = 8192  # nodes held at once


def upgrade(writer: Writer) -> None:
    """Rewrite the tables that differ, in one commit. One that is cut short starts again."""
    if writer.commit.format == FORMAT:
        return
    rows = _upgraded_rows(Snapshot(writer.folder, writer.commit))
    cache.clear(writer.folder)
    for name in format3.CHANGED:
        writer.create(name)
    for name, batch in rows:
        writer.add(name, batch)
    writer.amend(format=FORMAT)
    writer.publish(compact=True)


class UpgradedCopy(Snapshot):
    """A read-only scope in an older format, with the tables that differ upgraded in memory."""

    def __init__(self, folder: Path, commit: Commit) -> None:
        super().__init__(folder, commit)
        database = lancedb.connect(f"memory://{random_id()}")
        columns = {name: schema(name, commit.dimensions) for name in format3.CHANGED}
        for name in format3.CHANGED:
            empty = pl.DataFrame(schema=columns[name]).to_arrow()
            self._tables[name] = database.create_table(name, schema=empty.schema)
        for name, rows in _upgraded_rows(Snapshot(folder, commit)):
            self._tables[name].add(rows.select(*columns[name]).cast(columns[name]).to_arrow())


def _upgraded_rows(old: Snapshot) -> Iterator[tuple[Table, pl.DataFrame]]:
    def read(name: Table, columns: Sequence[str]) -> pl.DataFrame:
        query: Any = old.table(name).search()
        return pl.DataFrame(query.select(list(columns)).to_arrow())

    nodes = old.in_order("nodes", ["vector", *format3.COLUMNS["nodes"]], _BATCH)
    return ((name, rows) for name, rows in format3.upgraded(read, nodes) if len(rows))

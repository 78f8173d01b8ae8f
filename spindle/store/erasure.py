"""Forgetting: leave a tombstone with no text in it, delete the rows, and purge them from disk."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from spindle.errors import InvalidInput
from spindle.ids import digest
from spindle.store.changes import Source, drop_unmentioned, read_sources
from spindle.store.items import unknown_id
from spindle.store.naming import is_within, named_passages, resolved
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer

_NODE = ["serial", "id", "source_id"]


def path_key(path: str) -> str:
    """The tombstone by which a forgotten source is known again, even if its bytes changed."""
    return digest("path", path)


def forget_item(writer: Writer, id: str) -> dict[str, int]:
    """Erase a passage; if it is a chunk of a record, the whole record."""
    wholes = writer.rows("nodes", ["whole"], id=[id])["whole"].to_list()
    if not wholes and len(writer.rows("concepts", ["id"], id=[id])):
        raise InvalidInput(f"{id} is a concept. It goes with the last passage that mentions it.")
    if not wholes:
        raise unknown_id(id, writer.commit.scope)
    return _erase(writer, writer.rows("nodes", _NODE, whole=wholes), [])


def forget_source(writer: Writer, name: str | Path) -> dict[str, int]:
    ids, sources = named_passages(writer, name)
    if sources:
        folders, root = writer.rows("folders"), resolved(name)
        inside = [path for path in folders["path"] if is_within(path, root)]
        writer.delete("folders", folders.filter(pl.col("path").is_in(inside)))
    return _erase(writer, writer.rows("nodes", _NODE, id=ids), sources)


def forget_everything(writer: Writer) -> dict[str, int]:
    writer.delete("folders", writer.rows("folders"))
    return _erase(writer, writer.rows("nodes", _NODE), read_sources(writer))


def _erase(writer: Writer, nodes: pl.DataFrame, sources: Collection[Source]) -> dict[str, int]:
    tombstones = [
        {"key": key, "source_id": source.id}
        for source in sources
        for key in (path_key(source.path), source.digest)
    ]
    writer.append(
        "tombstones",
        pl.concat([frame("tombstones", tombstones), nodes.select(key="id", source_id="source_id")]),
    )
    edges = _edges_touching(writer, nodes["id"].to_list())
    writer.delete("nodes", nodes)
    writer.delete("edges", edges)
    writer.delete("sources", writer.rows("sources", ["serial"], id=[s.id for s in sources]))
    drop_unmentioned(writer, set(edges["head"]))
    writer.publish(purge=True)
    return {"sources_forgotten": len(sources), "passages_forgotten": len(nodes)}


def _edges_touching(snapshot: Snapshot, ids: list[str]) -> pl.DataFrame:
    columns = ["serial", "head"]
    ends = [snapshot.rows("edges", columns, tail=ids), snapshot.rows("edges", columns, head=ids)]
    return pl.concat(ends).unique()

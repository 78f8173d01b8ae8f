"""Forgetting: leave a tombstone with no text in it, delete the rows, and purge them from disk."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from spindle.errors import InvalidInput
from spindle.ids import random_id
from spindle.results import Report
from spindle.store.changes import Source, drop_folders, drop_unmentioned, read_sources
from spindle.store.items import unknown_id
from spindle.store.naming import is_within, named_passages, resolved
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot
from spindle.store.tombstones import occurring, path_key, sentences, text_tombstones
from spindle.store.writer import Writer

_NODE = ["serial", "id", "source_id", "source", "text"]
_REMAINS = (
    "Part of it is also in other passages, as their text, title, heading or table header. "
    "Recall it to find them, and forget them or their source too."
)


def forget_item(writer: Writer, id: str) -> Report:
    """Erase a passage; if it is a chunk of a record, the whole record."""
    wholes = writer.rows("nodes", ["whole"], id=[id])["whole"].to_list()
    if not wholes and len(writer.rows("concepts", ["id"], id=[id])):
        raise InvalidInput(f"{id} is a concept. It goes with the last passage that mentions it.")
    if not wholes:
        raise unknown_id(id, writer.commit.scope)
    return _erase(writer, writer.rows("nodes", _NODE, whole=wholes), [], anywhere=True)


def forget_source(writer: Writer, name: str | Path) -> Report:
    ids, sources = named_passages(writer, name)
    if sources:
        root = resolved(name)
        drop_folders(
            writer, [path for path in writer.rows("folders")["path"] if is_within(path, root)]
        )
    return _erase(writer, writer.rows("nodes", _NODE, id=ids), sources)


def forget_everything(writer: Writer) -> Report:
    writer.delete("folders", writer.rows("folders"))
    return _erase(writer, writer.rows("nodes", _NODE), read_sources(writer))


def _erase(
    writer: Writer, nodes: pl.DataFrame, sources: Collection[Source], *, anywhere: bool = False
) -> Report:
    kept = writer.rows("nodes", ["id", "text", "title", "headings", "context"]).join(
        nodes, on="id", how="anti"
    )
    places = pl.concat_str(
        "title", pl.col("headings").list.join("\n"), "context", ignore_nulls=True
    )
    kept_texts = pl.concat([kept["text"], kept.select(text=places)["text"].unique()])
    tombstones = text_tombstones(nodes, kept_texts, anywhere=anywhere) + [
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
    remains = anywhere and occurring({s for t in nodes["text"] for s in sentences(t)}, kept_texts)
    return erasure_report(len(sources), len(nodes), (_REMAINS,) if remains else ())


def erasure_report(sources: int, passages: int, warnings: tuple[str, ...] = ()) -> Report:
    counts = {"sources_forgotten": sources, "passages_forgotten": passages}
    return Report(random_id(), counts, warnings=warnings)


def _edges_touching(snapshot: Snapshot, ids: list[str]) -> pl.DataFrame:
    columns = ["serial", "head"]
    ends = [snapshot.rows("edges", columns, tail=ids), snapshot.rows("edges", columns, head=ids)]
    return pl.concat(ends).unique()
